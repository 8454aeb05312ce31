//! Closed forms for what leaves an inner loop, so that a pointer which is bumped along each row no longer ties one
//! outer iteration to the inner loop of the one before.

use super::appender::Appender;
use crate::ir::{LoopId, ValueId, passes};
use crate::loops::Prepared;
use crate::scev::{Expander, Scev};

impl<'m> Prepared<'m> {
    /// A copy in which the recurrences of the innermost loop `id` are computed afresh after it, if it has any that
    /// are used there. Blocks keep their ids.
    pub fn with_exit_values(&self, id: LoopId) -> Option<Prepared<'m>> {
        let [(from, exit)] = self.flow.loops.exits(id, &self.function).collect::<Vec<_>>()[..] else { return None };
        let mut scev = Scev::new(&self.function, &self.flow, id, 1);
        let closed_form = |&phi: &ValueId| {
            let value = self.function[phi].incoming_from(from).filter(|_| Scev::models(self.function[phi].ty))?;
            Some((phi, scev.value_at_exit(value)?))
        };
        let closed: Vec<_> = self.function.phis(exit).iter().filter_map(closed_form).collect();
        let mut function = (!closed.is_empty()).then(|| self.function.clone())?;
        let block = self.flow.loops[id].preheader?;
        for (phi, poly) in closed {
            let mut out = Appender { function: &mut function, block };
            let value = Expander::new(&scev, &mut out).expand(&poly, self.function[phi].ty);
            function[phi].set_incoming(from, value);
        }
        passes::canonicalize(&mut function);
        Some(Prepared::new(self.module, function))
    }
}
