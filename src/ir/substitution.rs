//! Replacing many values at once.

use super::{Function, ValueId};

/// Values that are to be replaced by others, which may be replaced in their turn.
#[derive(Default)]
pub(crate) struct Substitution(Vec<Option<ValueId>>);

impl Substitution {
    /// Replaces `old` by `new`, which must not itself become `old`.
    pub fn set(&mut self, old: ValueId, new: ValueId) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        self.0[old.index()] = Some(new);
    }

    /// What `value` finally becomes.
    pub fn get(&mut self, value: ValueId) -> ValueId {
        let mut last = value;
        while let Some(&Some(next)) = self.0.get(last.index()) {
            last = next;
        }
        let mut step = value;
        while step != last {
            step = self.0[step.index()].replace(last).unwrap_or(last);
        }
        last
    }

    /// Rewrites every use, and drops the replaced instructions.
    pub fn apply(mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.blocks.iter_mut().for_each(|block| block.insts.retain(|&value| self.get(value) == value));
            function.replace_uses(|value| self.get(value));
        }
    }
}
