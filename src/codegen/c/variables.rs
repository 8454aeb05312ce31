//! The variables of a block of C, which are all declared at its start.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::expression::{Expr, variable_type};
use super::statements::Statements;
use crate::ir::Type;

/// The variables that have been used, by their C type.
#[derive(Default)]
pub(super) struct Variables(BTreeMap<String, IndexSet<String>>);

/// The part of a source name that may stand in a C identifier.
pub(super) fn stem(name: Option<&str>) -> &str {
    name.and_then(|name| name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').find(|word| !word.is_empty()))
        .unwrap_or("t")
}

impl Variables {
    /// The variable `@NAME`.
    pub fn get(&mut self, name: &str, ty: Type) -> Expr {
        let name = format!("@{name}");
        self.0.entry(variable_type(ty)).or_default().insert(name.clone());
        Expr::atom(name, ty)
    }

    /// Each starts at zero, so that no path reads one that is indeterminate.
    pub fn declare(&self, out: &mut Statements) {
        for (ty, names) in &self.0 {
            let declarators: Vec<String> = names.iter().map(|name| format!("{name} = 0")).collect();
            declarators.chunks(6).for_each(|some| out.line(format!("{ty} {};", some.join(", "))));
        }
    }
}
