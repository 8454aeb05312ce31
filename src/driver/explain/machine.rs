//! Changes to a source loop's machine.

use std::sync::Arc;

use itertools::Itertools;

use super::change::{MAX_OF_A_KIND, busy_resources};
use crate::driver::{Setting, Solved};
use crate::lower::Lowered;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::resources::machine::{MachineClass, Operation};
use crate::resources::{Machine, Override};

/// A change to the machine in the user's terms, and in those of `--set`.
type MachineChange = (String, Vec<Override>);

fn set(change: String, path: String, value: impl ToString) -> MachineChange {
    (change, vec![Override { path, value: value.to_string() }])
}

pub fn settings(setting: &Setting, solved: &Solved, lowered: &Lowered, plan: &Plan) -> Vec<(String, Setting)> {
    let machine = &setting.target.machine;
    let cmov = (!plan.selects.is_empty() && !machine.has(Operation::Select))
        .then(|| set("a conditional move".into(), "cmov".into(), true));
    let changes = more_units(machine, solved.problem()).into_iter().chain(less_latency(machine, solved, lowered));
    let settings = changes.chain(cmov).filter_map(|(change, overrides)| {
        let target = Arc::new(setting.target.with(&overrides).ok()?);
        let change = format!("{change} (--set {})", overrides.iter().format(" --set "));
        Some((change, Setting { target, ..setting.clone() }))
    });
    settings.collect()
}

/// One more of each busy unit, and of all of them.
fn more_units(machine: &Machine, problem: &Problem) -> Vec<MachineChange> {
    let groups = busy_resources(problem).into_iter().flat_map(|id| machine.groups_of(&problem.resources[id].name));
    let one_more = |(name, count)| set(format!("one more `{name}` unit"), format!("units.{name}"), count + 1);
    let mut changes: Vec<_> = groups.unique().map(one_more).collect();
    if changes.len() > 1 {
        let all = changes.iter().flat_map(|(_, overrides)| overrides.clone()).collect();
        changes.push(("one more of each busy unit".into(), all));
    }
    changes
}

/// Half the latency for each class on the critical cycle.
fn less_latency(machine: &Machine, solved: &Solved, lowered: &Lowered) -> Vec<MachineChange> {
    let classes = solved.critical_edges().map(|edge| lowered.ops[edge.from].class).unique();
    let slow = classes.map(|id| &machine.classes[id]).filter(|class| class.timing.result > 1);
    let halve = |MachineClass { name, timing, .. }: &MachineClass| {
        set(format!("`{name}` ops of half the latency"), format!("classes.{name}.latency"), timing.result / 2)
    };
    slow.take(MAX_OF_A_KIND).map(halve).collect()
}
