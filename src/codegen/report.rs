//! What a user wants to know of a pipeline's code.

use itertools::Itertools;

use super::{Form, Pipeline};
use crate::lower::File;

impl Pipeline {
    /// Its registers, form, size and cycles, as headings and their texts.
    pub fn report(&self) -> Vec<(&'static str, String)> {
        let Self { lowered, shape, allocation, cost, .. } = self;
        let file = |(file, live): (File, u64)| {
            let (used, limit) = (allocation.usage(file), lowered.files.count(file));
            let limit = limit.map(|count| format!(" of {count}")).unwrap_or_default();
            (used.total() > 0).then(|| format!("{file} {}{limit} (MaxLive {live}, {} fixed)", used.total(), used.fixed))
        };
        let form = match shape.form {
            Form::KernelOnly => "kernel only",
            Form::Explicit if shape.stages == 1 => "no prologue or epilogue",
            Form::Explicit => "prologue and epilogue",
        };
        let mut rows = vec![
            ("registers", self.max_live().into_iter().filter_map(file).join(", ")),
            ("code", format!("{form}, stages {}, kernel unroll {}", shape.stages, allocation.kernel_unroll)),
            ("code size", format!("{} instructions", cost.instructions)),
        ];
        if lowered.spill_ops() > 0 {
            let slots = allocation.usage(File::Stack).total();
            rows.push(("spills", format!("{} ops in each pass, {slots} stack slots", lowered.spill_ops())));
        }
        if lowered.finish.is_some() {
            let break_even =
                cost.break_even().map_or("never breaks even".into(), |n| format!("breaks even at n = {n}"));
            rows.push(("cycles", format!("{cost} for n passes; entered from n = {}; {break_even}", cost.min_passes)));
        }
        if !cost.exits.is_empty() {
            let exits: Vec<String> = cost.exits.iter().map(|cycles| format!("{}k + {cycles}", cost.ii)).collect();
            rows.push(("side exits", format!("{} cycles when taken after k passes", exits.join(", "))));
        }
        rows
    }
}
