//! What each name means, block by block.

use rustc_hash::FxHashMap;

use super::Place;
use crate::frontend::c::ctype::{CType, Int};
use crate::ir::GlobalId;

/// The meaning of a name.
#[derive(Clone)]
pub(super) enum Symbol {
    Type(CType),
    Enumerator(i128, Int),
    Local(Place),
    Global(GlobalId, CType),
    Function(CType),
}

/// The name under which the tag of a structure, union or enumeration is declared as a type.
pub(super) fn tag_name(tag: &str) -> String {
    format!("tag {tag}")
}

/// The nested scopes that are open.
#[derive(Default)]
pub(super) struct Scopes {
    /// Each name's meanings from the outside in, with the depth of each.
    meanings: FxHashMap<String, Vec<(usize, Symbol)>>,
    /// The names that each block scope declares.
    blocks: Vec<Vec<String>>,
    /// The names with which a block scope hides a global or declares one, each with its depth.
    rebound: Vec<(usize, String)>,
}

impl Scopes {
    /// 0 at file scope.
    pub fn depth(&self) -> usize {
        self.blocks.len()
    }

    /// Opens a scope, and returns the depth to close back to.
    pub fn open(&mut self) -> usize {
        self.blocks.push(Vec::new());
        self.blocks.len() - 1
    }

    pub fn close_to(&mut self, depth: usize) {
        self.rebound.truncate(self.rebound.partition_point(|&(own, _)| own <= depth));
        for name in self.blocks.drain(depth..).flatten() {
            self.meanings.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub fn declare(&mut self, name: &str, symbol: Symbol) {
        let (depth, meanings) = (self.blocks.len(), self.meanings.entry(name.into()).or_default());
        if let Some(names) = self.blocks.last_mut() {
            names.push(name.into());
            if matches!(symbol, Symbol::Global(..)) || matches!(meanings.last(), Some((_, Symbol::Global(..)))) {
                self.rebound.push((depth, name.into()));
            }
        }
        meanings.push((depth, symbol));
    }

    pub fn get(&self, name: &str) -> Option<&Symbol> {
        self.meanings.get(name)?.last().map(|(_, symbol)| symbol)
    }

    /// The names that the open block scopes declare, from the outside in. A name may come more than once.
    pub fn local_names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.blocks.iter().flatten().map(String::as_str)
    }

    /// The names that stand for another global here than at file scope, or for none.
    pub fn rebound_globals(&self) -> FxHashMap<String, Option<GlobalId>> {
        let global = |name: &str| if let Some(&Symbol::Global(id, _)) = self.get(name) { Some(id) } else { None };
        self.rebound.iter().map(|(_, name)| (name.clone(), global(name))).collect()
    }

    /// The latest meaning that the scope at `depth` gives to `name`.
    pub fn get_at(&self, name: &str, depth: usize) -> Option<&Symbol> {
        self.meanings
            .get(name)?
            .iter()
            .rfind(|&&(own, _)| own <= depth)
            .filter(|&&(own, _)| own == depth)
            .map(|(_, symbol)| symbol)
    }
}
