//! The selects that LLVM's x86 cmov conversion turns into branches.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Function, Odds, Op, Opcode, ValueId};
use crate::loops::{Choice, ChoiceId, Survey};
use crate::lower::{load_operation, operation_of};
use crate::resources::Machine;

/// The least gain in cycles over two iterations for which a loop is worth converting.
const GAIN_THRESHOLD: i64 = 4;

/// Which choices become branches. Those that are branches in the input stay so.
#[derive(Debug, Default)]
pub struct Conversion {
    pub branches: Vec<ChoiceId>,
    seen: usize,
    skipped: usize,
    converted: usize,
}

impl Conversion {
    pub fn remark(&self) -> Option<String> {
        let Conversion { seen, skipped, converted, .. } = self;
        (*seen > 0).then(|| {
            format!("groups of selects by LLVM's rules: {seen} seen, {skipped} skipped, {converted} converted")
        })
    }
}

pub fn convert_selects(survey: &Survey, machine: &Machine) -> Conversion {
    let (function, loops) = (&survey.prepared().function, &survey.prepared().flow.loops);
    let insts: Vec<ValueId> =
        loops.blocks(survey.id()).iter().flat_map(|&block| &function[block].insts).copied().collect();
    let mut users: FxHashMap<ValueId, Vec<ValueId>> = insts.iter().map(|&value| (value, Vec::new())).collect();
    let exit_phis = loops.exits(survey.id(), function).flat_map(|(_, to)| function.phis(to));
    for &user in insts.iter().chain(exit_phis) {
        function[user].args.iter().for_each(|arg| users.get_mut(arg).into_iter().for_each(|users| users.push(user)));
    }
    let graph = Graph { function, machine, insts, users };
    let (mut conversion, mut open) = (Conversion::default(), Vec::new());
    for (id, choice) in survey.choices().iter_enumerated() {
        conversion.seen += usize::from(choice.branches.is_empty());
        match choice {
            _ if choice.odds == Odds::Unpredictable => conversion.skipped += usize::from(choice.branches.is_empty()),
            _ if !choice.branches.is_empty() => conversion.branches.push(id),
            _ if graph.folds_load(choice) => conversion.convert(id),
            _ => open.push((id, choice)),
        }
    }
    let candidates = open.iter().flat_map(|(_, choice)| &choice.selects).copied().collect();
    let (as_is, converted) = (graph.depths(&FxHashSet::default()), graph.depths(&candidates));
    if is_worth_converting(as_is.longest, converted.longest) {
        let pays = |choice: &Choice| choice.selects.iter().all(|&select| graph.pays(select, &as_is));
        open.iter().filter(|(_, choice)| pays(choice)).for_each(|&(id, _)| conversion.convert(id));
    }
    conversion
}

impl Conversion {
    fn convert(&mut self, id: ChoiceId) {
        self.branches.push(id);
        self.converted += 1;
    }
}

/// The test on the critical paths of one and of two iterations, as they are and with branches.
fn is_worth_converting([d1, d2]: [i64; 2], converted: [i64; 2]) -> bool {
    let (g1, g2) = (d1 - converted[0], d2 - converted[1]);
    g2 >= GAIN_THRESHOLD && (g2 == g1 && 8 * g1 >= d1 || g2 > g1 && 2 * (g2 - g1) >= d2 - d1 && 8 * g2 >= d2)
}

/// The depth of a branch's result, if it goes three times in four the slower way.
fn weighted(if_true: i64, if_false: i64) -> i64 {
    ((3 * if_true + if_false).max(3 * if_false + if_true) + 3) / 4
}

struct Graph<'a> {
    function: &'a Function,
    machine: &'a Machine,
    insts: Vec<ValueId>,
    users: FxHashMap<ValueId, Vec<ValueId>>,
}

#[derive(Default)]
struct Depths {
    /// When each value is ready in the second iteration.
    of: FxHashMap<ValueId, i64>,
    /// The critical path after each iteration.
    longest: [i64; 2],
}

impl Depths {
    fn get(&self, value: ValueId) -> i64 {
        self.of.get(&value).copied().unwrap_or(0)
    }
}

impl Graph<'_> {
    /// Whether an arm is a load that x86 would fold into the cmov.
    fn folds_load(&self, choice: &Choice) -> bool {
        choice.selects.iter().flat_map(|&select| &self.function[select].args[1..]).any(|arm| {
            let inst = &self.function[*arm];
            let is_word = !inst.ty.is_float() && !inst.ty.is_vector() && matches!(inst.ty.bits(), 32 | 64);
            matches!(inst.op, Op::Load(_)) && is_word && self.users.get(arm).is_some_and(|users| users.len() == 1)
        })
    }

    fn latency(&self, value: ValueId) -> i64 {
        let inst = &self.function[value];
        let operation = match inst.op {
            Op::Pure(Opcode::Trunc | Opcode::Bitcast | Opcode::PtrAdd) | Op::Phi(_) => return 0,
            Op::Pure(opcode) => operation_of(opcode, inst.ty, self.function[inst.args[0]].ty),
            Op::Load(_) => load_operation(inst.ty),
            _ => return 1,
        };
        let timing = self.machine.class_of(operation).map(|class| &self.machine.classes[class].timing);
        timing.map_or(1, |timing| (timing.result - timing.operand(0)).into())
    }

    fn depths(&self, branches: &FxHashSet<ValueId>) -> Depths {
        let mut depths = Depths::default();
        for iteration in 0..2 {
            for &value in &self.insts {
                let args = &self.function[value].args;
                let inputs = match branches.contains(&value) {
                    true => weighted(depths.get(args[1]), depths.get(args[2])),
                    false => args.iter().map(|&arg| depths.get(arg)).max().unwrap_or(0),
                };
                depths.of.insert(value, inputs + self.latency(value));
                depths.longest[iteration] = depths.longest[iteration].max(depths.get(value));
            }
        }
        depths
    }

    /// Whether the condition is late enough to be worth a quarter of a misprediction, and this is no tree search.
    fn pays(&self, select: ValueId, depths: &Depths) -> bool {
        let [condition, if_true, if_false] = [0, 1, 2].map(|arg| depths.get(self.function[select].args[arg]));
        let is_address = matches!(self.users[&select][..], [user] if matches!(self.function[user].op, Op::Load(_)));
        !is_address && 4 * (condition - weighted(if_true, if_false)) >= self.machine.mispredict_penalty.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_qualifies_by_its_gain_or_by_the_gradient_of_its_gain() {
        assert!(is_worth_converting([32, 32], [28, 28]));
        assert!(!is_worth_converting([33, 33], [29, 29]), "under an eighth of the path");
        assert!(!is_worth_converting([8, 8], [5, 5]), "under four cycles");
        assert!(is_worth_converting([10, 20], [8, 13]));
        assert!(!is_worth_converting([10, 20], [8, 14]), "the gain grows at under half the pace of the path");
    }

    #[test]
    fn the_slower_arm_weighs_three_quarters() {
        assert_eq!([weighted(8, 0), weighted(0, 5), weighted(3, 3)], [6, 4, 3]);
    }
}
