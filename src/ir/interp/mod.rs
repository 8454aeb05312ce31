//! The reference interpreter: what a function means.

mod library;
mod memory;

use index_vec::IndexVec;
use smallvec::SmallVec;

pub use memory::Memory;

use super::{
    Access, BlockId, Callee, Datum, Function, FunctionId, GlobalId, Inst, Module, Op, Opcode, Terminator, Type, ValueId,
};

/// How deep calls may nest.
pub(crate) const MAX_CALL_DEPTH: u32 = 64;

/// How many instructions a call may run, unless its caller sets [`Activation::fuel`].
const DEFAULT_FUEL: u64 = 1 << 30;

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    /// An access that is not within one object.
    #[error("access of {bytes} bytes at {address:#x} is out of bounds")]
    OutOfBounds {
        /// Its first byte.
        address: u64,
        /// Its size.
        bytes: u64,
    },
    /// A zero divisor, or a quotient that does not fit.
    #[error("division by zero, or a quotient that does not fit")]
    Division,
    /// Control reached [`Terminator::Unreachable`].
    #[error("reached code that is marked unreachable")]
    Unreachable,
    /// The fuel, the memory or the call depth ran out.
    #[error("the run is too long, too deep or too large")]
    Exhausted,
    /// An unknown function or an unsupported construct.
    #[error("cannot run {0}")]
    Unsupported(String),
}

/// The memory and the outside world that a run sees. [`Memory`] is the plain one.
pub trait Environment {
    /// Reads a value.
    fn load(&mut self, address: u64, ty: Type, access: Access) -> Result<Datum, Trap>;

    /// Writes a value.
    fn store(&mut self, address: u64, ty: Type, value: &Datum, access: Access) -> Result<(), Trap>;

    /// Makes a new object and returns its address.
    fn allocate(&mut self, bytes: u64) -> Result<u64, Trap>;

    /// The address of a global.
    fn global_address(&mut self, global: GlobalId) -> u64;

    /// May run a function of the module in the interpreter's place, so as to watch it.
    fn call_defined(&mut self, _: FunctionId, _args: &[Datum]) -> Option<Result<Datum, Trap>> {
        None
    }

    /// Runs a function that neither the module nor the interpreter's small C library defines.
    fn call_unknown(&mut self, name: &str, _args: &[Datum], _result: Type) -> Result<Datum, Trap> {
        Err(Trap::Unsupported(format!("a call to `{name}`")))
    }
}

/// Where [`Activation::step`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Along an edge. The phis of `to` have their new values.
    Edge {
        /// The block that ran.
        from: BlockId,
        /// The block that runs next.
        to: BlockId,
    },
    /// Out of the function.
    Return(Option<Datum>),
}

#[derive(Clone, Debug, Default)]
struct Slot {
    datum: Datum,
    poison: bool,
}

/// One call in progress, which the caller drives a block at a time and may inspect or change in between.
#[derive(Clone, Debug)]
pub struct Activation<'a> {
    module: &'a Module,
    function: &'a Function,
    slots: IndexVec<ValueId, Slot>,
    block: BlockId,
    /// The position in `block` of the next instruction.
    position: usize,
    depth: u32,
    used_poison: bool,
    /// How many more instructions may run, in this call and those that it makes.
    pub fuel: u64,
}

impl<'a> Activation<'a> {
    /// Starts a call of `function`, which is in `module` or is a rewritten copy of one that is.
    pub fn new(module: &'a Module, function: &'a Function, args: &[Datum], env: &mut dyn Environment) -> Self {
        let slot = |inst: &Inst| {
            let datum = match &inst.op {
                Op::Const(datum) => datum.clone(),
                Op::Param(index) => args.get(*index as usize).cloned().unwrap_or_default(),
                Op::Global(global) => Datum::Scalar(env.global_address(*global).into()),
                _ => Datum::default(),
            };
            Slot { datum, poison: false }
        };
        let slots = function.values.iter().map(slot).collect();
        let block = Function::ENTRY;
        Activation { module, function, slots, block, position: 0, depth: 0, used_poison: false, fuel: DEFAULT_FUEL }
    }

    /// The block that runs next.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// The latest value of `value`.
    pub fn get(&self, value: ValueId) -> &Datum {
        &self.slots[value].datum
    }

    /// Overwrites `value`.
    pub fn set(&mut self, value: ValueId, datum: Datum) {
        self.slots[value] = Slot { datum, poison: false };
    }

    /// Whether the result of a broken promise ([`Opcode::breaks`]) has reached a branch, memory, a divisor, a call
    /// or the return. The run goes on with wrapped values, but the source does not define it.
    pub fn used_poison(&self) -> bool {
        self.used_poison
    }

    /// Continues at `to` as if control came from `from`, which sets its phis.
    pub fn jump(&mut self, from: BlockId, to: BlockId) {
        let phis = self.function.phis(to);
        let incoming = |&phi: &ValueId| self.slots[self.function[phi].incoming_from(from).unwrap_or(phi)].clone();
        let values: SmallVec<[Slot; 8]> = phis.iter().map(incoming).collect();
        phis.iter().zip(values).for_each(|(&phi, slot)| self.slots[phi] = slot);
        self.resume_at(to, phis.len());
    }

    /// Continues at the instruction of `block` that has the position `position`. Phis keep their values.
    pub fn resume_at(&mut self, block: BlockId, position: usize) {
        (self.block, self.position) = (block, position);
    }

    /// Runs to the end of the function.
    pub fn run(&mut self, env: &mut dyn Environment) -> Result<Option<Datum>, Trap> {
        loop {
            if let Step::Return(result) = self.step(env)? {
                return Ok(result);
            }
        }
    }

    /// Runs the rest of the current block, and follows its terminator.
    pub fn step(&mut self, env: &mut dyn Environment) -> Result<Step, Trap> {
        let from = self.block;
        let block = &self.function[from];
        self.fuel = self.fuel.checked_sub(block.insts.len() as u64 + 1).ok_or(Trap::Exhausted)?;
        for &value in &block.insts[self.position..] {
            self.execute(value, env)?;
        }
        self.used_poison |= block.terminator.operand().is_some_and(|value| self.slots[value].poison);
        let to = match block.terminator {
            Terminator::Jump(to) => to,
            Terminator::Branch { condition, targets, .. } => targets[usize::from(!self.get(condition).is_true())],
            Terminator::Return(value) => return Ok(Step::Return(value.map(|value| self.get(value).clone()))),
            Terminator::Unreachable => return Err(Trap::Unreachable),
        };
        self.jump(from, to);
        Ok(Step::Edge { from, to })
    }

    /// Runs one instruction, wherever it is, on the latest values of its operands.
    pub fn execute(&mut self, value: ValueId, env: &mut dyn Environment) -> Result<(), Trap> {
        let inst = &self.function[value];
        let args: SmallVec<[Datum; 3]> = inst.args.iter().map(|&arg| self.get(arg).clone()).collect();
        let type_of = |arg: usize| self.function[inst.args[arg]].ty;
        let mut poison = false;
        let datum = match &inst.op {
            Op::Const(_) | Op::Param(_) | Op::Global(_) | Op::Phi(_) => return Ok(()),
            Op::Pure(opcode) if opcode.traps(inst.ty, &args) => return Err(Trap::Division),
            Op::Pure(opcode) => {
                self.used_poison |= opcode.may_trap() && self.slots[inst.args[1]].poison;
                poison = self.inherits_poison(inst) || opcode.breaks(inst.flags, inst.ty, type_of(0), &args);
                opcode.evaluate(inst.ty, type_of(0), &args)
            }
            Op::Load(access) => env.load(args[0].bits() as u64, inst.ty, *access)?,
            Op::Store(access) => {
                env.store(args[0].bits() as u64, type_of(1), &args[1], *access)?;
                Datum::default()
            }
            Op::Alloca => Datum::Scalar(env.allocate(args[0].bits() as u64)?.into()),
            Op::Call(callee) => self.call(callee, &args, inst.ty, env)?,
            Op::Unsupported(what) => return Err(Trap::Unsupported(what.to_string())),
        };
        self.used_poison |= inst.opcode().is_none() && self.inherits_poison(inst);
        self.slots[value] = Slot { datum, poison };
        Ok(())
    }

    /// Poison spreads through every operand but the arm that a select ignores, and one that `&&` or `||` would.
    fn inherits_poison(&self, inst: &Inst) -> bool {
        let slots = || inst.args.iter().map(|&arg| &self.slots[arg]);
        slots().any(|slot| slot.poison)
            && match inst.opcode() {
                Some(Opcode::Select) => {
                    let condition = &self.slots[inst.args[0]];
                    condition.poison || self.slots[inst.args[2 - usize::from(condition.datum.is_true())]].poison
                }
                Some(opcode @ (Opcode::And | Opcode::Or)) if inst.ty == Type::BOOL => {
                    !slots().any(|slot| !slot.poison && slot.datum.is_true() == (opcode == Opcode::Or))
                }
                _ => !inst.flags.contains(super::Flags::FROZEN),
            }
    }

    fn call(&mut self, callee: &Callee, args: &[Datum], ty: Type, env: &mut dyn Environment) -> Result<Datum, Trap> {
        match callee {
            Callee::External(name) => {
                library::math(name, args, ty).map_or_else(|| env.call_unknown(name, args, ty), Ok)
            }
            Callee::Bulk(op) => library::bulk(*op, args, env, &mut self.fuel).map(|()| Datum::default()),
            Callee::Opaque(_) | Callee::Marker(_) | Callee::Effect(_) => {
                env.call_unknown(&callee.to_string(), args, ty)
            }
            Callee::Defined(id) if let Some(result) = env.call_defined(*id, args) => result,
            Callee::Defined(_) if self.depth == MAX_CALL_DEPTH => Err(Trap::Exhausted),
            Callee::Defined(id) => {
                let mut inner = Activation::new(self.module, &self.module.functions[*id], args, env);
                (inner.depth, inner.fuel) = (self.depth + 1, self.fuel);
                let result = inner.run(env);
                self.fuel = inner.fuel;
                self.used_poison |= inner.used_poison;
                Ok(result?.unwrap_or_default())
            }
        }
    }
}
