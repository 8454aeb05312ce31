//! What decides the problem that a loop becomes.

use std::sync::Arc;

use crate::input::InputError;
use crate::plan::Policy;
use crate::resources::{Machine, Override};

/// The machine, transformations and limits under which loops are scheduled.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The machine for source loops.
    pub target: Arc<Target>,
    /// The transformations for source loops. Its limits on registers and stages apply to problem files too.
    pub policy: Policy,
    /// Whether a problem file's loop is unrolled to reach a fractional II.
    pub rational: bool,
}

/// A machine, and how it was made, so that it can be changed further.
#[derive(Debug)]
pub struct Target {
    /// The machine, whose name lists the changes.
    pub machine: Machine,
    base: String,
    changes: Vec<Override>,
}

impl Target {
    /// Loads a built-in machine or a file, with changes.
    pub fn load(base: &str, changes: Vec<Override>) -> Result<Self, InputError> {
        let mut machine = Machine::load_with(base, &changes)?;
        machine.name.extend(changes.iter().map(|change| format!(" {change}")));
        Ok(Self { machine, base: base.into(), changes })
    }

    pub(in crate::driver) fn with(&self, more: &[Override]) -> Result<Self, InputError> {
        Self::load(&self.base, [&self.changes, more].concat())
    }
}
