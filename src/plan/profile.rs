//! How often each condition holds, counted by running the program in the interpreter.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ir::interp::{Activation, Environment, MAX_CALL_DEPTH, Step, Trap};
use crate::ir::{Access, BlockId, Datum, Flow, FunctionId, GlobalId, Module, Odds, Opcode, Terminator, Type, ValueId};

/// How many instructions one run may take.
const FUEL: u64 = 1 << 30;
/// A loop with this many different outcomes keeps only the odds of each condition alone.
const MAX_OUTCOMES: usize = 4096;
/// Output has no bearing on a profile, so calls of these do nothing.
const PRINTERS: [&str; 3] = ["printf", "puts", "putchar"];

/// For each condition of a module, how often it was false and how often true.
#[derive(Clone, Debug)]
pub struct Profile {
    module: Module,
    flows: IndexVec<FunctionId, Flow>,
    counts: Counts,
}

/// The conditions that one iteration tested, with their values.
type Outcome = Vec<(ValueId, bool)>;

#[derive(Clone, Debug, Default)]
struct Counts {
    by_condition: FxHashMap<(FunctionId, ValueId), [u64; 2]>,
    /// For the header of each innermost loop, how often each outcome occurred.
    by_loop: FxHashMap<(FunctionId, BlockId), BTreeMap<Outcome, u64>>,
}

impl Profile {
    /// An empty profile of `module`.
    pub fn new(module: &Module) -> Profile {
        Profile {
            module: module.clone(),
            flows: module.functions.iter().map(Flow::new).collect(),
            counts: Counts::default(),
        }
    }

    /// Calls the function `name`, and counts the conditions in it and in all that it calls.
    pub fn run(&mut self, name: &str, args: &[Datum], env: &mut dyn Environment) -> Result<(), Trap> {
        let id = self.module.functions.position(|function| function.name == name);
        let id = id.ok_or_else(|| Trap::Unsupported(format!("a call to `{name}`")))?;
        let mut counter =
            Counter { module: &self.module, flows: &self.flows, counts: &mut self.counts, env, depth: 0, fuel: FUEL };
        counter.watch(id, args).map(drop)
    }

    /// Gives each branch and select that ran its measured odds, unless it is marked unpredictable.
    pub fn apply(&self, module: &mut Module) {
        for (id, function) in module.functions.iter_mut_enumerated() {
            let set = |condition: ValueId, odds: &mut Odds| {
                if let Some(&[no, yes]) =
                    self.counts.by_condition.get(&(id, condition)).filter(|_| *odds != Odds::Unpredictable)
                {
                    *odds = Odds::Probability((yes as f64 / (no + yes) as f64) as f32);
                }
            };
            for select in function.values.iter_mut().filter(|inst| inst.opcode() == Some(Opcode::Select)) {
                set(select.args[0], &mut select.odds);
            }
            for (header, block) in function.blocks.iter_mut_enumerated() {
                if let Some(outcomes) = self.counts.by_loop.get(&(id, header)).filter(|it| it.len() < MAX_OUTCOMES) {
                    block.source_loop.get_or_insert_default().outcomes = outcomes.clone().into_iter().collect();
                }
                if let Terminator::Branch { condition, odds, .. } = &mut block.terminator {
                    set(*condition, odds);
                }
            }
        }
    }
}

/// An environment that runs the module's own functions, watching them, and leaves all else to another.
struct Counter<'a> {
    module: &'a Module,
    flows: &'a IndexVec<FunctionId, Flow>,
    counts: &'a mut Counts,
    env: &'a mut dyn Environment,
    depth: u32,
    fuel: u64,
}

impl Counter<'_> {
    fn watch(&mut self, id: FunctionId, args: &[Datum]) -> Result<Datum, Trap> {
        let (module, function) = (self.module, &self.module.functions[id]);
        let mut activation = Activation::new(module, function, args, self);
        let (loops, mut outcome) = (&self.flows[id].loops, Outcome::new());
        loop {
            let (block, inside) = (&function[activation.block()], loops.loop_of(activation.block()));
            self.fuel = self.fuel.checked_sub(block.insts.len() as u64 + 1).ok_or(Trap::Exhausted)?;
            let step = activation.step(self)?;
            let selects =
                block.insts.iter().map(|&value| &function[value]).filter(|inst| inst.opcode() == Some(Opcode::Select));
            let branch = block.terminator.operand().filter(|_| matches!(step, Step::Edge { .. }));
            for condition in selects.map(|select| select.args[0]).chain(branch) {
                let value = activation.get(condition).is_true();
                self.counts.by_condition.entry((id, condition)).or_default()[usize::from(value)] += 1;
                outcome.push((condition, value));
            }
            match (step, inside.filter(|&inside| loops[inside].children.is_empty())) {
                (Step::Return(result), _) => return Ok(result.unwrap_or_default()),
                (Step::Edge { to, .. }, Some(inside)) if to != loops[inside].header && loops.contains(inside, to) => {}
                (_, Some(inside)) => {
                    let outcomes = self.counts.by_loop.entry((id, loops[inside].header)).or_default();
                    if outcomes.len() < MAX_OUTCOMES {
                        *outcomes.entry(outcome.clone()).or_default() += 1;
                    }
                    outcome.clear();
                }
                (_, None) => outcome.clear(),
            }
        }
    }
}

impl Environment for Counter<'_> {
    fn load(&mut self, address: u64, ty: Type, access: Access) -> Result<Datum, Trap> {
        self.env.load(address, ty, access)
    }

    fn store(&mut self, address: u64, ty: Type, value: &Datum, access: Access) -> Result<(), Trap> {
        self.env.store(address, ty, value, access)
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64, Trap> {
        self.env.allocate(bytes)
    }

    fn global_address(&mut self, global: GlobalId) -> u64 {
        self.env.global_address(global)
    }

    fn call_defined(&mut self, id: FunctionId, args: &[Datum]) -> Option<Result<Datum, Trap>> {
        self.depth += 1;
        let result = if self.depth > MAX_CALL_DEPTH { Err(Trap::Exhausted) } else { self.watch(id, args) };
        self.depth -= 1;
        Some(result)
    }

    fn call_unknown(&mut self, name: &str, args: &[Datum], result: Type) -> Result<Datum, Trap> {
        if PRINTERS.contains(&name) { Ok(Datum::default()) } else { self.env.call_unknown(name, args, result) }
    }
}
