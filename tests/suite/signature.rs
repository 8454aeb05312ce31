//! Reading from a function's IR how to call it from C.

use std::path::Path;

use modsched::ir::{Function, Module, Op, Opcode, Type, ValueId};

/// The function that a file is about: the one named after it, or else `kernel`.
pub fn entry_point<'a>(module: &'a Module, path: &Path) -> &'a Function {
    let named = module.function_named(path.file_stem().unwrap().to_str().unwrap());
    named.or_else(|| module.function_named("kernel")).unwrap()
}

/// The type of the widest load or store whose address is derived from `pointer`.
pub fn pointee(function: &Function, pointer: ValueId) -> Type {
    let is_derived = |address: ValueId| {
        let base = |&value: &ValueId| {
            let inst = &function[value];
            (inst.is_phi() || inst.opcode() == Some(Opcode::PtrAdd)).then(|| inst.args.clone())
        };
        let (mut seen, mut next) = (vec![address], 0);
        while let Some(value) = seen.get(next) {
            let new: Vec<_> = base(value).into_iter().flatten().filter(|value| !seen.contains(value)).collect();
            seen.extend(new);
            next += 1;
        }
        seen.contains(&pointer)
    };
    let insts = function.blocks.iter().flat_map(|block| &block.insts).map(|&value| &function[value]);
    let accessed = insts.filter_map(|inst| match inst.op {
        Op::Load(_) if is_derived(inst.args[0]) => Some(inst.ty),
        Op::Store(_) if is_derived(inst.args[0]) => Some(function[inst.args[1]].ty),
        _ => None,
    });
    accessed.max_by_key(|ty| ty.bits()).unwrap_or(Type::I64).with_lanes(1)
}

/// A C type that is passed as `ty` is.
pub fn c_type(ty: Type) -> String {
    match ty {
        Type::VOID => "void".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ if ty.is_ptr() => "void *".into(),
        _ => format!("uint{}_t", ty.bits()),
    }
}
