//! What the simulator reads off the machine for a loop's ops, once, and its checks that need no run.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Fault;
use crate::codegen::{Code, Pipeline};
use crate::lower::{Action, MachineOp};
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::{UnitId, UnitSet};

/// The cycles, from an op's issue, in which it does each thing.
pub(super) struct Times {
    pub reads: SmallVec<[u32; 3]>,
    pub executes: u32,
    pub delivers: u32,
    pub interlocks: bool,
}

impl Times {
    fn new(op: &MachineOp, machine: &Machine) -> Self {
        let class = &machine.classes[op.class];
        let (timing, skew) =
            (&class.timing, class.variants[op.variant].slot.map_or(0, |slot| machine.slots[slot].skew));
        let read = |index| skew + if op.action == Action::Reload { timing.load_access } else { timing.operand(index) };
        let reads: SmallVec<[u32; 3]> = (0..op.inputs.len()).map(read).collect();
        let last_read = reads.iter().copied().max().unwrap_or(0);
        let (executes, delivers) = match op.action {
            Action::Load { .. } => (skew + timing.load_access, skew + timing.result),
            Action::Store(_) | Action::Spill => (last_read, skew + timing.store_available),
            _ => (last_read, skew + timing.result),
        };
        Self { reads, executes, delivers, interlocks: timing.write_interlock }
    }
}

/// What is the same in every run of a loop's code.
pub(super) struct Timings {
    pub times: IndexVec<OpId, Times>,
    /// A power of two above the cycles for which any op is in flight.
    pub horizon: usize,
}

impl Timings {
    /// Also checks that the code asks only for units and registers that the machine has.
    pub fn new(Pipeline { lowered, allocation, .. }: &Pipeline, code: &Code, machine: &Machine) -> Result<Self, Fault> {
        for (id, op) in lowered.ops.iter_enumerated() {
            if !are_enough(&code.units[id], op, machine) {
                return Err(Fault::WrongUnits { op: lowered.problem.ops[id].name.clone() });
            }
        }
        for (file, available) in lowered.files.iter().filter_map(|file| Some((file, lowered.files.count(file)?))) {
            let (used, rotatable) = (allocation.usage(file), lowered.files.room(file, 0).unwrap_or(available));
            for (used, available) in [(used.total(), available), (used.for_results + used.for_stages, rotatable)] {
                if used > available {
                    return Err(Fault::TooManyRegisters { file: file.to_string(), used, available });
                }
            }
        }
        if let Some(register) = code.registers().find(|it| it.index >= allocation.usage(it.file).total()) {
            return Err(Fault::NoSuchRegister { register: register.to_string() });
        }
        let times: IndexVec<OpId, Times> = lowered.ops.iter().map(|op| Times::new(op, machine)).collect();
        let held = code.units.iter().flatten().map(|&(cycle, _)| cycle);
        let longest = times.iter().map(|times| times.delivers).chain(held).max().unwrap_or(0);
        Ok(Self { times, horizon: (longest as usize + 1).next_power_of_two() })
    }
}

fn are_enough(given: &[(u32, UnitId)], op: &MachineOp, machine: &Machine) -> bool {
    let needs = &machine.classes[op.class].variants[op.variant].units;
    let serving = |cycle, choice: UnitSet| {
        given.iter().filter(|&&(at, unit)| at == cycle && choice.contains(unit)).count() as u32
    };
    given.len() as u32 == needs.iter().map(|need| need.cycles * need.count).sum::<u32>()
        && needs
            .iter()
            .all(|need| (need.start..need.start + need.cycles).all(|cycle| serving(cycle, need.choice) >= need.count))
}
