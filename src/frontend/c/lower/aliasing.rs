//! Which types may be used to access one another, and the functions that show that they do not keep to that.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{Lowerer, Value};
use crate::frontend::c::ctype::{CType, LAYOUT, Qualifiers};
use crate::ir::{Access, Op, Scalar, TypeTag, ValueId};

/// The types that may not be used to access one another, signedness apart. Tag 0 is their common parent.
const TAGGED: [Scalar; 7] = [
    Scalar::Int(16),
    Scalar::Int(32),
    Scalar::Int(64),
    Scalar::Int(128),
    Scalar::F32,
    Scalar::F64,
    Scalar::Ptr(LAYOUT.pointer_bits as u8),
];

pub(super) fn tag_parents() -> IndexVec<TypeTag, Option<TypeTag>> {
    std::iter::once(None).chain(TAGGED.map(|_| Some(TypeTag::new(0)))).collect()
}

fn tag(ty: &CType) -> Option<TypeTag> {
    let is_typed = ty.is_scalar() && !ty.is(Qualifiers::MAY_ALIAS);
    TAGGED.iter().position(|&scalar| is_typed && scalar == ty.ir().scalar).map(|index| TypeTag::new(index + 1))
}

/// The types as which a function sees memory.
#[derive(Default)]
pub(super) struct Views {
    /// For each variable that is a pointer to `void` or the like, by its address, the type that it was converted to.
    seen_as: FxHashMap<ValueId, TypeTag>,
    /// Whether the function sees some memory as two types. It may then mean to overwrite one with the other.
    pub are_mixed: bool,
}

impl Lowerer<'_> {
    pub(super) fn access(&self, ty: &CType) -> Access {
        Access { volatile: ty.is(Qualifiers::VOLATILE), tag: tag(ty).filter(|_| !self.dialect.puns) }
    }

    /// Takes in that `pointer` is converted to the pointer type `to`.
    pub(super) fn note_view(&mut self, pointer: &Value, to: &CType) {
        let Some(new) = to.pointee().and_then(tag) else { return };
        let (views, inst) = (&mut self.frame.views, &self.frame.code.function[pointer.id]);
        let old = match (pointer.ty.pointee().and_then(tag), &inst.op) {
            (Some(own), _) => own,
            (None, Op::Load(_)) => *views.seen_as.entry(inst.args[0]).or_insert(new),
            (None, _) => new,
        };
        views.are_mixed |= old != new;
    }
}
