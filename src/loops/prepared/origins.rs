//! The object that each pointer points into, and the accesses that therefore never meet.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::ir::{Callee, Flow, Function, Inst, Module, Op, Opcode, TypeTag, ValueId};

/// Library functions that return a new object, and those that keep no copy of a pointer.
const ALLOCATORS: [&str; 3] = ["malloc", "calloc", "aligned_alloc"];
const BORROWERS: [&str; 2] = ["memcmp", "free"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// Not worked out yet, or not a pointer.
    None,
    /// Derived from this pointer alone.
    Root(ValueId),
    /// Derived from several pointers, or from an integer.
    Any,
}

/// How much a root is known to be apart from others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Loaded from memory or returned by a call: it may be any pointer that has escaped.
    Found,
    Param,
    Global,
    /// A new object, or a `restrict` parameter.
    Private,
}

/// The root of each pointer of a function.
#[derive(Clone, Debug)]
pub struct Origins {
    of: IndexVec<ValueId, Origin>,
    /// The roots of which a copy may be in memory or with a callee.
    escaped: FxHashSet<ValueId>,
}

impl Origins {
    pub fn new(function: &Function, flow: &Flow) -> Origins {
        let mut origins =
            Origins { of: index_vec![Origin::None; function.values.len()], escaped: FxHashSet::default() };
        for (value, inst) in function.values.iter_enumerated().filter(|(_, inst)| inst.ty.is_ptr()) {
            if sources(inst).is_empty() {
                let is_made_up = matches!(inst.op, Op::Const(_) | Op::Pure(_) | Op::Unsupported(_));
                origins.of[value] = if is_made_up { Origin::Any } else { Origin::Root(value) };
            }
        }
        let insts = || flow.loops.order().iter().flat_map(|&block| &function[block].insts).copied();
        let derived: Vec<ValueId> = insts().filter(|&value| !sources(&function[value]).is_empty()).collect();
        while derived.iter().fold(false, |changed, &value| origins.update(function, value) | changed) {}
        for value in insts() {
            for &pointer in leaked(&function[value], origins.of[value]) {
                if let Origin::Root(root) = origins.of[pointer] {
                    origins.escaped.insert(root);
                }
            }
        }
        origins
    }

    fn update(&mut self, function: &Function, value: ValueId) -> bool {
        let met = sources(&function[value]).iter().fold(Origin::None, |met, &source| match (met, self.of[source]) {
            (Origin::None, other) | (other, Origin::None) => other,
            (a, b) if a == b => a,
            _ => Origin::Any,
        });
        std::mem::replace(&mut self.of[value], met) != met
    }

    fn root(&self, pointer: ValueId) -> Option<ValueId> {
        if let Some(&Origin::Root(root)) = self.of.get(pointer) { Some(root) } else { None }
    }

    /// The name of the parameter, global or variable that a load or store goes through.
    pub fn object_name(&self, module: &Module, function: &Function, access: ValueId) -> Option<Arc<str>> {
        let root = &function[self.root(function[access].args[0])?];
        if let Op::Global(id) = root.op { Some(module.globals[id].name.as_str().into()) } else { root.name.clone() }
    }

    /// All that [`Self::may_alias`] goes by of a load or store: its root and its type.
    pub fn alias_class(&self, function: &Function, access: ValueId) -> (Option<ValueId>, Option<TypeTag>) {
        let tag = match function[access].op {
            Op::Load(access) | Op::Store(access) => access.tag,
            _ => None,
        };
        (self.root(function[access].args[0]), tag)
    }

    /// Whether two loads or stores, one of which writes, may touch the same byte as far as objects and types tell.
    pub fn may_alias(&self, module: &Module, function: &Function, a: ValueId, b: ValueId) -> bool {
        let [(_, a_tag), (_, b_tag)] = [a, b].map(|access| self.alias_class(function, access));
        self.may_share_object(module, function, a, b) && module.tags_may_alias(a_tag, b_tag)
    }

    /// The same as far as objects alone tell.
    pub fn may_share_object(&self, module: &Module, function: &Function, a: ValueId, b: ValueId) -> bool {
        let roots = [a, b].map(|access| self.root(function[access].args[0]));
        let is_constant = |&root: &ValueId| matches!(function[root].op, Op::Global(id) if module.globals[id].constant);
        let distinct = match roots {
            [Some(a), Some(b)] if a != b => self.are_distinct(function, a, b),
            _ => false,
        };
        !distinct && !roots.iter().flatten().any(is_constant)
    }

    fn are_distinct(&self, function: &Function, a: ValueId, b: ValueId) -> bool {
        let [a, b] = [a, b].map(|root| (kind(function, root), root));
        match (a.min(b), a.max(b)) {
            ((Kind::Found, _), (Kind::Private, private)) => !self.escaped.contains(&private),
            (_, (Kind::Private, _)) | ((Kind::Global, _), _) => true,
            _ => false,
        }
    }
}

fn kind(function: &Function, root: ValueId) -> Kind {
    match &function[root].op {
        Op::Param(index) if function.params[*index as usize].noalias => Kind::Private,
        Op::Param(_) => Kind::Param,
        Op::Global(_) => Kind::Global,
        Op::Alloca => Kind::Private,
        Op::Call(Callee::External(name)) if ALLOCATORS.contains(&&**name) => Kind::Private,
        _ => Kind::Found,
    }
}

/// The pointers from which the result of `inst` is derived.
fn sources(inst: &Inst) -> &[ValueId] {
    match &inst.op {
        _ if !inst.ty.is_ptr() || inst.ty.is_vector() => &[],
        Op::Phi(_) => &inst.args,
        Op::Pure(Opcode::PtrAdd) => &inst.args[..1],
        Op::Pure(Opcode::Select) => &inst.args[1..],

        _ => &[],
    }
}

/// The operands of which `inst` may make a copy that is not tracked.
fn leaked(inst: &Inst, result: Origin) -> &[ValueId] {
    match &inst.op {
        Op::Load(_) | Op::Pure(Opcode::ICmp(_)) | Op::Call(Callee::Bulk(_)) => &[],
        Op::Store(_) => &inst.args[1..],
        Op::Call(Callee::External(name)) if BORROWERS.contains(&&**name) => &[],
        _ if matches!(result, Origin::Root(_)) && !sources(inst).is_empty() => &[],
        _ => &inst.args,
    }
}
