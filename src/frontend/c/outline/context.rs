//! Carrying what a function knows about its variables into a loop that has been taken out of it.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Callee, Function, GlobalId, Inst, Op, Opcode, ValueId};

/// How many operations deep a variable's definition is followed.
const MAX_DEPTH: u32 = 12;

fn instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.iter().flat_map(|block| &block.insts).map(|&value| &function[value])
}

/// The arguments of the only call to `marker`.
pub(super) fn marked_values(owner: &Function, marker: &str) -> Option<Vec<ValueId>> {
    let mut calls =
        instructions(owner).filter(|inst| matches!(&inst.op, Op::Call(Callee::External(name)) if &**name == marker));
    calls.next().filter(|_| calls.next().is_none()).map(|call| call.args.to_vec())
}

/// Replaces each parameter of `nest` by its definition, where that needs only constants and other parameters.
/// `values` are the parameters' values in `owner`. This is how a loop learns that `bytes` is `(char *)words`.
pub(super) fn link(
    nest: &mut Function,
    owner: &Function,
    values: &[ValueId],
    can_name: impl Fn(GlobalId) -> bool,
    has_name: impl Fn(usize) -> bool,
) {
    let params: Vec<ValueId> = nest.params.iter().map(|param| param.value).collect();
    let variables =
        (0..params.len()).rev().filter(|&index| has_name(index)).map(|index| (values[index], params[index])).collect();
    let first_new = nest.values.len();
    let mut linker = Linker { nest, owner, variables, can_name: &can_name, copies: FxHashMap::default() };
    let definitions: FxHashMap<ValueId, ValueId> =
        params.iter().zip(values).filter_map(|(&param, &value)| Some((param, linker.copy(value, 0)?))).collect();
    for inst in &mut nest.values.raw[..first_new] {
        inst.args.iter_mut().for_each(|arg| *arg = definitions.get(arg).copied().unwrap_or(*arg));
    }
}

struct Linker<'a> {
    nest: &'a mut Function,
    owner: &'a Function,
    /// The first parameter that holds each of the owner's values.
    variables: FxHashMap<ValueId, ValueId>,
    can_name: &'a dyn Fn(GlobalId) -> bool,
    copies: FxHashMap<ValueId, Option<ValueId>>,
}

impl Linker<'_> {
    fn copy(&mut self, value: ValueId, depth: u32) -> Option<ValueId> {
        if let Some(&known) = self.copies.get(&value) {
            return known;
        }
        let inst = &self.owner[value];
        let recomputed = match inst.op {
            Op::Const(ref datum) => Some(self.nest.constant(inst.ty, datum.clone())),
            Op::Global(global) if (self.can_name)(global) => Some(self.nest.global(inst.ty, global)),
            Op::Pure(opcode) if !opcode.may_trap() && !inst.ty.is_float() && depth < MAX_DEPTH => {
                let args: Option<_> = inst.args.iter().map(|&arg| self.copy(arg, depth + 1)).collect();
                args.map(|args| self.nest.append(Function::ENTRY, Inst { args, ..inst.clone() }))
            }
            _ => None,
        };
        *self.copies.entry(value).or_insert(recomputed.or(self.variables.get(&value).copied()))
    }
}

/// For each parameter of `nest`, whether it points into objects that nothing else in the nest can reach:
/// `restrict` parameters and locals of `owner` whose addresses go nowhere else.
pub(super) fn distinct_pointers(nest: &Function, owner: &Function, values: &[ValueId]) -> Vec<bool> {
    let used: FxHashSet<ValueId> = nest.blocks.indices().flat_map(|block| nest.operands_in(block)).collect();
    let is_used_pointer = |value: ValueId| nest[value].ty.is_ptr() && used.contains(&value);
    let bases: Vec<BTreeSet<ValueId>> = nest
        .params
        .iter()
        .zip(values)
        .map(|(param, &value)| bases(owner, is_used_pointer(param.value).then_some(value)))
        .collect();
    let escaped = self::bases(owner, instructions(owner).flat_map(escaping).copied());
    let is_own = |base: &ValueId| {
        let is_object = match owner[*base].op {
            Op::Param(index) => owner.params[index as usize].noalias,
            ref op => *op == Op::Alloca,
        };
        is_object && !escaped.contains(base) && bases.iter().filter(|others| others.contains(base)).count() == 1
    };
    bases.iter().map(|own| !own.is_empty() && own.iter().all(is_own)).collect()
}

/// The operands of `inst` that it may turn into something which [`bases`] does not see through.
fn escaping(inst: &Inst) -> &[ValueId] {
    match &inst.op {
        Op::Load(_) | Op::Phi(_) | Op::Pure(Opcode::PtrAdd | Opcode::Select | Opcode::ICmp(_)) => &[],
        Op::Call(Callee::External(name))
            if name.starts_with("(loop ") || matches!(&**name, "memset" | "memcpy" | "memmove") =>
        {
            &[]
        }
        Op::Store(_) => &inst.args[1..],
        _ => &inst.args,
    }
}

/// The pointers from which `pointers` are derived.
fn bases(function: &Function, pointers: impl IntoIterator<Item = ValueId>) -> BTreeSet<ValueId> {
    let (mut work, mut seen, mut bases) = (Vec::from_iter(pointers), FxHashSet::default(), BTreeSet::new());
    while let Some(value) = work.pop() {
        match function[value].op {
            _ if !function[value].ty.is_ptr() || !seen.insert(value) => {}
            Op::Phi(_) | Op::Pure(Opcode::PtrAdd | Opcode::Select) => work.extend_from_slice(&function[value].args),
            _ => bases.extend([value]),
        }
    }
    bases
}
