//! What each name means, block by block.

use rustc_hash::FxHashMap;

use super::Place;
use crate::frontend::c::ctype::{CType, Int};
use crate::ir::GlobalId;

/// The meaning of a name. The tag of a structure, union or enumeration is the type named `tag NAME`.
#[derive(Clone)]
pub(super) enum Symbol {
    Type(CType),
    Enumerator(i128, Int),
    Local(Place),
    Global(GlobalId, CType),
    Function(CType),
}

/// The nested scopes that are open.
#[derive(Default)]
pub(super) struct Scopes {
    /// Each name's meanings from the outside in, with the depth of each.
    meanings: FxHashMap<String, Vec<(usize, Symbol)>>,
    /// The names that each block scope declares.
    blocks: Vec<Vec<String>>,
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
        for name in self.blocks.drain(depth..).flatten() {
            self.meanings.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub fn declare(&mut self, name: &str, symbol: Symbol) {
        self.meanings.entry(name.into()).or_default().push((self.blocks.len(), symbol));
        self.blocks.last_mut().into_iter().for_each(|names| names.push(name.into()));
    }

    pub fn get(&self, name: &str) -> Option<&Symbol> {
        self.meanings.get(name)?.last().map(|(_, symbol)| symbol)
    }

    /// The names that the open block scopes declare, from the outside in. A name may come more than once.
    pub fn local_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flatten().map(String::as_str)
    }

    /// The latest meaning that the scope at `depth` gives to `name`.
    pub fn get_at(&self, name: &str, depth: usize) -> Option<&Symbol> {
        self.meanings.get(name)?.iter().rfind(|&&(own, _)| own == depth).map(|(_, symbol)| symbol)
    }
}
