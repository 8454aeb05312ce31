//! C's types, and its rules for converting between arithmetic ones.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Layout, Type};

/// The host's layout, which is the one that its headers describe.
pub(super) const LAYOUT: Layout = Layout { pointer_bits: usize::BITS, big_endian: cfg!(target_endian = "big") };

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(super) struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        /// Exempt from type-based aliasing: a member of a union, or marked `may_alias`.
        const MAY_ALIAS = 8;
        /// The value of a bit-field wider than `int`. GCC computes with it at that width, and clang at its type's.
        const WIDE_FIELD = 16;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CType {
    pub kind: Kind,
    /// Those of an array are on its elements.
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Void,
    Bool,
    Int(Int),
    Float(Type),
    Pointer(Rc<CType>),
    Array(Rc<CType>, Length),
    Record(Rc<Record>),
    Function(Rc<Signature>),
    /// A type that may be declared but not used, by name.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Int {
    pub bits: u32,
    pub signed: bool,
}

impl Int {
    pub const CHAR: Int = Int { bits: 8, signed: std::ffi::c_char::MIN != 0 };
    pub const INT: Int = Int { bits: 32, signed: true };
    pub const LONG: Int = Int { bits: std::ffi::c_long::BITS, signed: true };
    pub const SIZE: Int = Int { bits: LAYOUT.pointer_bits, signed: false };
    pub const PTRDIFF: Int = Int { bits: LAYOUT.pointer_bits, signed: true };

    pub fn holds(self, value: u128) -> bool {
        value.unbounded_shr(self.bits - u32::from(self.signed)) == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Fixed(u64),
    /// Known at run time: an index into the function's table of such lengths.
    Variable(usize),
    Unknown,
}

/// A structure or union. Two are the same type only if they are the same object.
#[derive(Debug, Default)]
pub(super) struct Record {
    pub is_union: bool,
    /// Set by its definition: its layout, or the unsupported type that it holds.
    pub body: OnceCell<Result<RecordBody, &'static str>>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Debug, Default)]
pub(super) struct RecordBody {
    pub fields: Vec<Field>,
    /// For each member, the index of its field, or of the anonymous one that holds it.
    pub members: FxHashMap<String, usize>,
    pub extent: Extent,
    /// See [`CType::depth`].
    pub depth: usize,
}

/// The room that an object takes, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// `None` for an anonymous structure or union.
    pub name: Option<String>,
    pub ty: CType,
    pub offset: u64,
    pub bits: Option<BitField>,
}

/// Some bits of an integer, counted from its low end.
#[derive(Clone, Copy, Debug)]
pub(super) struct BitField {
    pub shift: u32,
    pub width: u32,
}

/// The type of a function. Two are equal only if they are the same object.
#[derive(Debug)]
pub(super) struct Signature {
    pub result: CType,
    pub params: Vec<CType>,
    depth: usize,
}

impl Signature {
    pub fn new(result: CType, params: Vec<CType>) -> Rc<Signature> {
        let depth = 1 + params.iter().map(CType::depth).fold(result.depth(), usize::max);
        Rc::new(Signature { result, params, depth })
    }
}

impl PartialEq for Signature {
    fn eq(&self, other: &Signature) -> bool {
        std::ptr::eq(self, other)
    }
}

impl From<Kind> for CType {
    fn from(kind: Kind) -> CType {
        CType { kind, qualifiers: Qualifiers::empty() }
    }
}

impl From<Int> for CType {
    fn from(int: Int) -> CType {
        Kind::Int(int).into()
    }
}

impl CType {
    pub fn pointer_to(self) -> CType {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn qualified(mut self, qualifiers: Qualifiers) -> CType {
        match &mut self.kind {
            _ if qualifiers.is_empty() => {}
            Kind::Array(element, _) => *element = Rc::new(CType::clone(element).qualified(qualifiers)),
            _ => self.qualifiers |= qualifiers,
        }
        self
    }

    pub fn is(&self, qualifier: Qualifiers) -> bool {
        match &self.kind {
            Kind::Array(element, _) => element.is(qualifier),
            _ => self.qualifiers.contains(qualifier),
        }
    }

    pub fn pointee(&self) -> Option<&CType> {
        if let Kind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn as_int(&self) -> Option<Int> {
        match self.kind {
            Kind::Bool => Some(Int { bits: 8, signed: false }),
            Kind::Int(int) => Some(int),
            _ => None,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Record(_))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Int(_) | Kind::Float(_) | Kind::Pointer(_))
    }

    /// The IR type of a value. An aggregate is handled by its address.
    pub fn ir(&self) -> Type {
        match self.kind {
            Kind::Void => Type::VOID,
            Kind::Bool => Type::I8,
            Kind::Int(int) => Type::int(int.bits),
            Kind::Float(ty) => ty,
            Kind::Pointer(_) | Kind::Array(..) | Kind::Record(_) | Kind::Function(_) => LAYOUT.pointer(),
            Kind::Unsupported(_) => Type::OPAQUE,
        }
    }

    /// The size and alignment, or what keeps them from being constants.
    pub fn extent(&self) -> Result<Extent, &'static str> {
        match &self.kind {
            Kind::Void | Kind::Function(_) => Ok(Extent { size: 1, align: 1 }),
            Kind::Array(element, Length::Fixed(count)) => {
                let Extent { size, align } = element.extent()?;
                let size = size.checked_mul(*count).filter(|&size| size < 1 << 56).ok_or("an array this large")?;
                Ok(Extent { size, align })
            }
            Kind::Array(..) => Err("an array of unknown size"),
            Kind::Record(record) => record.body().map(|body| body.extent),
            Kind::Unsupported(name) => Err(name),
            _ => Ok(Extent { size: self.ir().bytes(), align: self.ir().bytes() }),
        }
    }

    /// How many pointers, arrays, functions and structures it is built of, one around the other.
    pub fn depth(&self) -> usize {
        match &self.kind {
            Kind::Pointer(inner) | Kind::Array(inner, _) => 1 + inner.depth(),
            Kind::Function(signature) => signature.depth,
            Kind::Record(record) => record.body().map_or(1, |body| body.depth),
            _ => 0,
        }
    }

    /// The integer promotions.
    pub fn promoted(&self) -> CType {
        match self.as_int() {
            Some(int) if int.bits < Int::INT.bits => Int::INT.into(),
            _ => self.kind.clone().into(),
        }
    }

    /// The usual arithmetic conversions; `None` unless both types are arithmetic.
    pub fn common(&self, other: &CType) -> Option<CType> {
        let rank = |ty: &CType| match ty.kind {
            Kind::Int(int) => Some((false, int.bits, !int.signed)),
            Kind::Float(float) => Some((true, float.bits(), false)),
            _ => None,
        };
        let (a, b) = (self.promoted(), other.promoted());
        Some(if rank(&a)? >= rank(&b)? { a } else { b })
    }
}

impl Record {
    pub fn body(&self) -> Result<&RecordBody, &'static str> {
        self.body.get().ok_or("an incomplete type")?.as_ref().map_err(|name| *name)
    }

    /// The indices of the fields that lead to the member `name`, through anonymous ones.
    pub fn path_to(&self, name: &str) -> Option<Vec<usize>> {
        let body = self.body().ok()?;
        let index = *body.members.get(name)?;
        match &body.fields[index] {
            Field { name: None, ty: CType { kind: Kind::Record(inner), .. }, .. } => {
                Some([vec![index], inner.path_to(name)?].concat())
            }
            _ => Some(vec![index]),
        }
    }
}
