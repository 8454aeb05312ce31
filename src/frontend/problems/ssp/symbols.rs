//! A file's names and nested symbols, each stored once and known by its number.

use index_vec::define_index_type;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

define_index_type! {
    /// Names a text.
    pub struct Name = u32;
}
define_index_type! {
    /// Names a nested symbol such as `@a::@b`: an item's whole path, or a reference that is relative to some scope.
    pub struct Symbol = u32;
}

/// The last part of a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Named(Name),
    /// The item at this offset, to which nothing can refer.
    Anonymous(u32),
}

#[derive(Default)]
pub struct Symbols {
    names: IndexSet<Box<str>, FxBuildHasher>,
    /// Each symbol's parent and last part.
    symbols: IndexSet<(Option<Symbol>, Part), FxBuildHasher>,
}

impl Symbols {
    pub fn name(&mut self, text: &str) -> Name {
        self.names.get_index_of(text).unwrap_or_else(|| self.names.insert_full(text.into()).0).into()
    }

    pub fn text(&self, name: Name) -> &str {
        &self.names[name.index()]
    }

    pub fn child(&mut self, parent: Option<Symbol>, part: Part) -> Symbol {
        self.symbols.insert_full((parent, part)).0.into()
    }

    pub fn parent(&self, symbol: Symbol) -> Option<Symbol> {
        self.symbols[symbol.index()].0
    }

    /// The symbol, and each scope around it.
    pub fn outwards(&self, symbol: Symbol) -> impl Iterator<Item = Symbol> {
        std::iter::successors(Some(symbol), |&symbol| self.parent(symbol))
    }

    /// What `reference` means from inside `scope`, if that was ever declared.
    pub fn within(&self, scope: Symbol, reference: Symbol) -> Option<Symbol> {
        let (parent, part) = self.symbols[reference.index()];
        let scope = parent.map_or(Some(scope), |parent| self.within(scope, parent))?;
        self.symbols.get_index_of(&(Some(scope), part)).map(Symbol::new)
    }

    /// The text of a symbol's last part.
    pub fn last(&self, symbol: Symbol) -> &str {
        match self.symbols[symbol.index()].1 {
            Part::Named(name) => self.text(name),
            Part::Anonymous(_) => "",
        }
    }

    /// A reference as it was written.
    pub fn spell(&self, reference: Symbol) -> String {
        let outer = self.parent(reference).map(|parent| self.spell(parent) + "::");
        format!("{}@{}", outer.unwrap_or_default(), self.last(reference))
    }
}
