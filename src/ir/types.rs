//! The types of values, and values as they are at run time.

use std::fmt;
use std::sync::Arc;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// No value: the type of a store.
    Void,
    /// An integer of 1 to 128 bits. Signedness belongs to the opcodes.
    Int(u8),
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// A byte address of the given width in bits.
    Ptr(u8),
    /// A type that is not modelled. No [`Opcode`](super::Opcode) computes with it.
    Opaque,
}

/// The type of a value: a scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    /// The type of each lane.
    pub scalar: Scalar,
    /// The number of lanes; 1 for a scalar.
    pub lanes: u16,
}

impl Type {
    /// No value.
    pub const VOID: Type = Type::of(Scalar::Void);
    /// A condition.
    pub const BOOL: Type = Type::int(1);
    /// An 8-bit integer.
    pub const I8: Type = Type::int(8);
    /// A 32-bit integer.
    pub const I32: Type = Type::int(32);
    /// A 64-bit integer.
    pub const I64: Type = Type::int(64);
    /// A single-precision number.
    pub const F32: Type = Type::of(Scalar::F32);
    /// A double-precision number.
    pub const F64: Type = Type::of(Scalar::F64);
    /// A type that is not modelled.
    pub const OPAQUE: Type = Type::of(Scalar::Opaque);

    /// The type with one lane of `scalar`.
    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// An integer of 1 to 128 bits.
    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Int(bits as u8))
    }

    /// A pointer of the given width.
    pub const fn ptr(bits: u32) -> Type {
        Type::of(Scalar::Ptr(bits as u8))
    }

    /// The same lane type with another number of lanes.
    pub const fn with_lanes(self, lanes: u16) -> Type {
        Type { scalar: self.scalar, lanes }
    }

    /// The width of one lane.
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void | Scalar::Opaque => 0,
            Scalar::Int(bits) | Scalar::Ptr(bits) => bits as u32,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
        }
    }

    /// The width of all the lanes together.
    pub const fn total_bits(self) -> u32 {
        self.bits() * self.lanes as u32
    }

    /// The bytes that a load or store of this type touches.
    pub const fn bytes(self) -> u64 {
        self.total_bits().div_ceil(8) as u64
    }

    /// Whether this is one integer.
    pub const fn is_scalar_int(self) -> bool {
        self.is_int() && !self.is_vector()
    }

    /// Whether the lanes are integers.
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    /// Whether the lanes are floating-point numbers.
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }

    /// Whether the lanes are pointers.
    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr(_))
    }

    /// Whether there are several lanes.
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The low bits of `value` that fit in one lane.
    pub const fn wrap(self, value: u128) -> u128 {
        if self.bits() == 0 { 0 } else { value & (u128::MAX >> (128 - self.bits())) }
    }

    /// One lane's bits read as a two's-complement number.
    pub const fn signed(self, value: u128) -> i128 {
        let unused = (128 - self.bits()) % 128;
        ((value << unused) as i128) >> unused
    }

    /// One floating-point lane's bits read as a number.
    pub fn decode_float(self, bits: u128) -> f64 {
        if self.scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }

    /// The bits of `value` rounded to this floating-point type. Every NaN becomes the same quiet NaN.
    pub fn encode_float(self, value: f64) -> u128 {
        match (self.scalar, value.is_nan()) {
            (Scalar::F32, true) => 0x7fc0_0000,
            (Scalar::F32, false) => (value as f32).to_bits().into(),
            (_, true) => 0x7ff8 << 48,
            (_, false) => value.to_bits().into(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Void => f.write_str("void")?,
            Scalar::Int(bits) => write!(f, "i{bits}")?,
            Scalar::F32 => f.write_str("f32")?,
            Scalar::F64 => f.write_str("f64")?,
            Scalar::Ptr(_) => f.write_str("ptr")?,
            Scalar::Opaque => f.write_str("opaque")?,
        }
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

/// A value at run time: the bits of each lane, zero-extended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    /// One lane.
    Scalar(u128),
    /// Two or more lanes.
    Vector(Arc<[u128]>),
}

impl Datum {
    /// The value of type `ty` whose lane `i` is `lane(i)`, wrapped to the lane's width.
    pub fn from_lanes(ty: Type, mut lane: impl FnMut(usize) -> u128) -> Datum {
        if ty.is_vector() {
            Datum::Vector((0..usize::from(ty.lanes)).map(|i| ty.wrap(lane(i))).collect())
        } else {
            Datum::Scalar(ty.wrap(lane(0)))
        }
    }

    /// The integer or pointer `value`, wrapped to `ty`, in every lane.
    pub fn int(ty: Type, value: i128) -> Datum {
        Datum::from_lanes(ty, |_| value as u128)
    }

    /// The number `value`, rounded to `ty`, in every lane.
    pub fn float(ty: Type, value: f64) -> Datum {
        Datum::from_lanes(ty, |_| ty.encode_float(value))
    }

    /// All the lanes.
    pub fn lanes(&self) -> &[u128] {
        match self {
            Datum::Scalar(bits) => std::slice::from_ref(bits),
            Datum::Vector(lanes) => lanes,
        }
    }

    /// Lane `index`. A scalar has the same value in every lane, and a vector is zero past its end.
    pub fn lane(&self, index: usize) -> u128 {
        match self {
            Datum::Scalar(bits) => *bits,
            Datum::Vector(lanes) => lanes.get(index).copied().unwrap_or(0),
        }
    }

    /// The bits of a scalar.
    pub fn bits(&self) -> u128 {
        self.lane(0)
    }

    /// Whether a condition holds.
    pub fn is_true(&self) -> bool {
        self.bits() != 0
    }
}

impl Default for Datum {
    fn default() -> Datum {
        Datum::Scalar(0)
    }
}
