//! Opcodes as C expressions that are defined for every operand, but for a division that traps.
//!
//! An integer is held zero-extended in an unsigned type of at least 32 bits, so that C never promotes it to `int`.

use std::fmt;

use crate::ir::{Datum, FloatPredicate, IntPredicate, Opcode, Rounding, Scalar, Type};

/// A C expression that holds a value of an IR type.
#[derive(Clone)]
pub(super) struct Expr {
    /// The expression, as it may stand on the right of `=`.
    pub text: String,
    pub ty: Type,
    /// Whether it needs no parentheses as an operand.
    is_atom: bool,
    constant: Option<u128>,
}

/// As an operand.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_atom { f.write_str(&self.text) } else { write!(f, "({})", self.text) }
    }
}

fn container_bits(ty: Type) -> u32 {
    ty.bits().next_power_of_two().max(32)
}

/// The C type of a variable.
pub(super) fn variable_type(ty: Type) -> String {
    match ty.scalar {
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        Scalar::Ptr(_) => "@ptr".into(),
        _ => format!("@u{}", container_bits(ty)),
    }
}

/// The C type of an object in memory.
fn memory_type(ty: Type) -> String {
    if ty.is_int() { format!("@u{}", ty.bits().next_power_of_two().max(8)) } else { variable_type(ty) }
}

impl Expr {
    pub fn atom(text: String, ty: Type) -> Expr {
        Expr { text, ty, is_atom: true, constant: None }
    }

    fn compound(text: String, ty: Type) -> Expr {
        Expr { is_atom: false, ..Expr::atom(text, ty) }
    }

    pub fn constant(datum: &Datum, ty: Type) -> Expr {
        let bits = ty.wrap(datum.bits());
        let digits = |bits: u128| if bits < 1 << 16 { bits.to_string() } else { format!("{bits:#x}") };
        let text = match (ty.scalar, container_bits(ty)) {
            (Scalar::F32 | Scalar::F64, _) => float_literal(ty, bits),
            (_, 32) => format!("{}u", digits(bits)),
            (_, 64) => format!("{}ull", digits(bits)),
            _ => format!("((@u128){}ull << 64 | {}ull)", digits(bits >> 64), digits(Type::I64.wrap(bits))),
        };
        Expr { constant: Some(bits), ..Expr::atom(text, ty) }
    }

    pub fn int(ty: Type, value: i128) -> Expr {
        Expr::constant(&Datum::int(ty, value), ty)
    }

    /// A C expression of any scalar type of the width of `ty`.
    pub fn from_c(text: &str, ty: Type) -> Expr {
        let cast = if ty.is_float() { String::new() } else { format!("({})", memory_type(ty)) };
        let widened = if ty.bits() < 32 { "(@u32)" } else { "" };
        Expr::atom(format!("{widened}{cast}{text}"), ty)
    }

    /// As it is assigned to a C variable of its width.
    pub fn to_c(&self, signed: bool) -> String {
        match self.ty.scalar {
            Scalar::Ptr(_) => format!("(void *){}", self.as_cast_operand()),
            Scalar::Int(_) if signed => self.signed(),
            Scalar::Int(..32) => format!("({}){self}", memory_type(self.ty)),
            _ => self.text.clone(),
        }
    }

    fn as_cast_operand(&self) -> String {
        if self.constant.is_some() { format!("(@ptr){self}") } else { self.to_string() }
    }

    /// The statement that writes `value` at this address.
    pub fn store(&self, value: &Expr) -> String {
        let narrowed = if value.ty.bits() < 32 { value.to_c(false) } else { value.text.clone() };
        format!("{} = {narrowed};", self.object(value.ty))
    }

    fn object(&self, ty: Type) -> String {
        format!("@at({}, {})", memory_type(ty), self.text)
    }

    /// The value of type `ty` at this address.
    pub fn load(&self, ty: Type) -> Expr {
        Expr::atom(format!("{}{}", if ty.bits() < 32 { "(@u32)" } else { "" }, self.object(ty)), ty)
    }

    /// Truncated or extended with zeros, if it is an integer or a pointer.
    pub fn resized(self, ty: Type) -> Expr {
        let text = match self.constant {
            _ if ty.bits() == self.ty.bits() => return Expr { ty, ..self },
            Some(bits) => return Expr::int(ty, bits as i128),
            None if container_bits(ty) == container_bits(self.ty) => self.to_string(),
            None => format!("({}){self}", variable_type(ty)),
        };
        if ty.bits() > self.ty.bits() { Expr::atom(text, ty) } else { Expr::atom(text, ty).wrapped() }
    }

    /// With any bits above its width cleared.
    fn wrapped(self) -> Expr {
        if self.ty.bits() == container_bits(self.ty) {
            return self;
        }
        Expr::compound(format!("{self} & {}", Expr::int(self.ty, -1)), self.ty)
    }

    /// As a signed integer.
    fn signed(&self) -> String {
        let (bits, container) = (self.ty.bits(), container_bits(self.ty));
        match self.constant.map(|constant| self.ty.signed(constant)) {
            Some(small) if small.unsigned_abs() < 1 << 31 => format!("(@i{container}){small}"),
            _ if bits >= 8 && bits.is_power_of_two() => format!("(@i{bits}){self}"),
            _ => format!("((@i{container})({self} << {0}) >> {0})", container - bits),
        }
    }

    /// The result of `opcode`, of type `ty`.
    pub fn apply(opcode: Opcode, ty: Type, args: &[Expr]) -> Expr {
        match (opcode, args) {
            (Opcode::Add | Opcode::PtrAdd, [zero, b]) if zero.constant == Some(0) => Expr { ty, ..b.clone() },
            (Opcode::Select, [condition, a, b]) => Expr::compound(format!("{condition} ? {a} : {b}"), ty),
            (_, [a]) if opcode.is_conversion() => conversion(opcode, ty, a),
            (Opcode::ICmp(predicate), [a, b]) => compare(predicate, a, b),
            _ if args[0].ty.is_float() => float(opcode, ty, args),
            (_, [a]) => unary(opcode, a),
            (_, [a, b]) => binary(opcode, a, b),
            (Opcode::FunnelLeft | Opcode::FunnelRight, _) => funnel(opcode, args),
            _ => unreachable!("C has no vectors, so no `{opcode}`"),
        }
    }

    /// `self opcode other`, in the type of `self`.
    pub fn with(&self, opcode: Opcode, other: &Expr) -> Expr {
        Expr::apply(opcode, self.ty, &[self.clone(), other.clone()])
    }

    /// `self opcode constant`, in the type of `self`.
    pub fn with_int(&self, opcode: Opcode, constant: i128) -> Expr {
        self.with(opcode, &Expr::int(self.ty, constant))
    }
}

fn float_literal(ty: Type, bits: u128) -> String {
    let value = ty.decode_float(bits);
    let text = match ty {
        _ if !value.is_finite() => return format!("@cast(@u{}, {}, {bits:#x}u)", ty.bits(), variable_type(ty)),
        Type::F32 => format!("{:?}f", value as f32),
        _ => format!("{value:?}"),
    };
    if value.is_sign_negative() { format!("({text})") } else { text }
}

fn truth(text: String) -> Expr {
    Expr::atom(format!("(@u32)({text})"), Type::BOOL)
}

fn compare(predicate: IntPredicate, a: &Expr, b: &Expr) -> Expr {
    use IntPredicate::*;
    let (ty, sign) = (a.ty, 1 << (a.ty.bits() - 1));
    // Compilers warn of a comparison whose outcome is plain, as `x >= 0u` is.
    let ends = if predicate.is_signed() { [sign, sign - 1] } else { [0, ty.wrap(u128::MAX)] };
    let [low, high] = ends.map(|end| predicate.holds(ty, a.constant.unwrap_or(end), b.constant.unwrap_or(end)));
    let has_constant = a.constant.is_some() || b.constant.is_some();
    if a.text == b.text || has_constant && low == high && !matches!(predicate, Eq | Ne) {
        return truth(format!("(void){a}, (void){b}, {}", u8::from(low)));
    }
    let operator = predicate.symbol();
    truth(if predicate.is_signed() {
        format!("{} {operator} {}", a.signed(), b.signed())
    } else {
        format!("{a} {operator} {b}")
    })
}

fn binary(opcode: Opcode, a: &Expr, b: &Expr) -> Expr {
    use Opcode::*;
    let (ty, bits) = (a.ty, a.ty.bits());
    let infix = |operator: &str| Expr::compound(format!("{a} {operator} {b}"), ty);
    let from_signed = |text: String| Expr::atom(format!("({})({text})", variable_type(ty)), ty).wrapped();
    let amount = || b.constant.map_or_else(|| format!("({b} % {bits})"), |amount| (amount as u32 % bits).to_string());
    let choose = |predicate| Expr::apply(Select, ty, &[compare(predicate, a, b), a.clone(), b.clone()]);
    match (opcode, b.constant.map(|constant| ty.signed(constant))) {
        (Add | PtrAdd | Shl, Some(0)) | (Mul, Some(1)) => a.clone(),
        (Add | PtrAdd, Some(negative @ -0xffff..0)) => a.with_int(Sub, -negative),
        (Add | PtrAdd, _) => infix("+").wrapped(),
        (Sub, _) => infix("-").wrapped(),
        (Mul, _) => infix("*").wrapped(),
        (UDiv, _) => infix("/"),
        (URem, _) => infix("%"),
        (And, _) => infix("&"),
        (Or, _) => infix("|"),
        (Xor, _) => infix("^"),
        (SDiv, _) => from_signed(format!("{} / {}", a.signed(), b.signed())),
        (SRem, _) => from_signed(format!("{} % {}", a.signed(), b.signed())),
        (Shl, _) => Expr::compound(format!("{a} << {}", amount()), ty).wrapped(),
        (LShr, _) => Expr::compound(format!("{a} >> {}", amount()), ty),
        (AShr, _) => from_signed(format!("{} >> {}", a.signed(), amount())),
        (SMin, _) => choose(IntPredicate::Slt),
        (SMax, _) => choose(IntPredicate::Sgt),
        (UMin, _) => choose(IntPredicate::Ult),
        (UMax, _) => choose(IntPredicate::Ugt),
        (USubSat, _) => a.with(UMax, b).with(Sub, b),
        (UAddSat, _) => a.with(UMin, &b.with_int(Xor, -1)).with(Add, b),
        (UMulHigh | SMulHigh | SAddSat | SSubSat, _) => at_double_width(opcode, a, b),
        _ => unreachable!("`{opcode}` does not take two integers"),
    }
}

/// The high half of a product, or a signed saturating sum or difference.
fn at_double_width(opcode: Opcode, a: &Expr, b: &Expr) -> Expr {
    use Opcode::*;
    let (ty, bits) = (a.ty, a.ty.bits());
    if bits > 64 {
        return wide_high_product(opcode, a, b);
    }
    let [a, b] = [a, b].map(|half| conversion(if opcode == UMulHigh { ZExt } else { SExt }, Type::int(2 * bits), half));
    let limit = 1 << (bits - 1);
    let exact = match opcode {
        SAddSat | SSubSat => {
            a.with(if opcode == SAddSat { Add } else { Sub }, &b).with_int(SMin, limit - 1).with_int(SMax, -limit)
        }
        _ => a.with(Mul, &b).with_int(LShr, bits.into()),
    };
    exact.resized(ty)
}

/// The high half of a 128-bit product, from the products of 64-bit halves.
fn wide_high_product(opcode: Opcode, a: &Expr, b: &Expr) -> Expr {
    use Opcode::*;
    let (high, low) = (|x: &Expr| x.with_int(LShr, 64), |x: &Expr| x.with_int(And, u64::MAX.into()));
    let middle = high(a).with(Mul, &low(b)).with(Add, &high(&low(a).with(Mul, &low(b))));
    let carry = high(&low(a).with(Mul, &high(b)).with(Add, &low(&middle)));
    let unsigned = high(a).with(Mul, &high(b)).with(Add, &high(&middle)).with(Add, &carry);
    let if_negative = |x: &Expr, other: &Expr| x.with_int(AShr, 127).with(And, other);
    if opcode == SMulHigh { unsigned.with(Sub, &if_negative(a, b)).with(Sub, &if_negative(b, a)) } else { unsigned }
}

fn funnel(opcode: Opcode, args: &[Expr]) -> Expr {
    use Opcode::*;
    let (ty, bits) = (args[0].ty, i128::from(args[0].ty.bits()));
    let (main, other, (along, against)) =
        if opcode == FunnelLeft { (&args[0], &args[1], (Shl, LShr)) } else { (&args[1], &args[0], (LShr, Shl)) };
    let filled = match args[2].constant.map(|amount| (amount % bits as u128) as i128) {
        Some(0) => other.with_int(And, 0),
        Some(amount) => other.with_int(against, bits - amount),
        None => {
            other.with_int(against, 1).with(against, &Expr::int(ty, bits - 1).with(Sub, &args[2].with_int(URem, bits)))
        }
    };
    main.with(along, &args[2]).with(Or, &filled)
}

/// The operations on one integer. C reaches those that count or reorder bits only at 64 bits or fewer.
fn unary(opcode: Opcode, a: &Expr) -> Expr {
    let (ty, bits) = (a.ty, a.ty.bits());
    let builtin = |name: &str| Expr::atom(format!("(@u64)__builtin_{name}({})", a.text), Type::I64);
    let unless_zero = |count: Expr| {
        Expr::apply(
            Opcode::Select,
            ty,
            &[compare(IntPredicate::Ne, a, &Expr::int(ty, 0)), count.resized(ty), Expr::int(ty, bits.into())],
        )
    };
    let reversed_bytes = || builtin("bswap64");
    match opcode {
        Opcode::Clz => unless_zero(builtin("clzll").with_int(Opcode::Sub, (64 - bits).into())),
        Opcode::Ctz => unless_zero(builtin("ctzll")),
        Opcode::Popcount => builtin("popcountll").resized(ty),
        Opcode::ByteSwap => reversed_bytes().with_int(Opcode::LShr, (64 - bits).into()).resized(ty),
        Opcode::BitReverse => {
            let swap = |x: Expr, (distance, byte): (i128, i128)| {
                let mask = byte * 0x0101_0101_0101_0101;
                let down = x.with_int(Opcode::LShr, distance).with_int(Opcode::And, mask);
                down.with(Opcode::Or, &x.with_int(Opcode::And, mask).with_int(Opcode::Shl, distance))
            };
            let reversed = [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().fold(reversed_bytes(), swap);
            reversed.with_int(Opcode::LShr, (64 - bits).into()).resized(ty)
        }
        Opcode::Abs => a.with(Opcode::SMax, &Expr::int(ty, 0).with(Opcode::Sub, a)),
        _ => unreachable!("`{opcode}` does not take one integer"),
    }
}

fn float(opcode: Opcode, ty: Type, args: &[Expr]) -> Expr {
    use Opcode::*;
    let (a, b) = (&args[0], &args[args.len().min(2) - 1]);
    let infix = |operator: &str| Expr::compound(format!("{a} {operator} {b}"), ty);
    let function = match opcode {
        FAdd => return infix("+"),
        FSub => return infix("-"),
        FMul => return infix("*"),
        FDiv => return infix("/"),
        FMulAdd => return infix("*").with(FAdd, &args[2]),
        FNeg => return Expr::compound(format!("-{a}"), ty),
        FCmp(predicate) => return float_compare(predicate, a, b),
        FAbs => "fabs",
        CopySign => "copysign",
        FMin => "fmin",
        FMax => "fmax",
        Fma => "fma",
        FRound(Rounding::Down) => "floor",
        FRound(Rounding::Up) => "ceil",
        FRound(Rounding::ToZero) => "trunc",
        FRound(Rounding::HalfAway) => "round",
        FRound(Rounding::HalfEven) => "rint",
        FSqrt => "sqrt",
        _ => unreachable!("`{opcode}` does not take floating-point numbers"),
    };
    let args: Vec<&str> = args.iter().map(|arg| &*arg.text).collect();
    Expr::atom(format!("__builtin_{function}{}({})", if ty == Type::F32 { "f" } else { "" }, args.join(", ")), ty)
}

/// C's operators are false for a NaN, so a predicate that is true for one is the negation of its complement.
fn float_compare(predicate: FloatPredicate, a: &Expr, b: &Expr) -> Expr {
    let is_negated = predicate.contains(FloatPredicate::UNORDERED);
    let ordered = if is_negated { !predicate } else { predicate };
    let [less, equal, greater] =
        [FloatPredicate::LESS, FloatPredicate::EQUAL, FloatPredicate::GREATER].map(|it| ordered.contains(it));
    let test = match (less, equal, greater) {
        (false, false, false) => format!("(void){a}, (void){b}, 0"),
        (true, false, false) => format!("{a} < {b}"),
        (true, true, false) => format!("{a} <= {b}"),
        (false, true, false) => format!("{a} == {b}"),
        (false, true, true) => format!("{a} >= {b}"),
        (false, false, true) => format!("{a} > {b}"),
        (true, false, true) => format!("{a} < {b} || {a} > {b}"),
        (true, true, true) => format!("!__builtin_isunordered({a}, {b})"),
    };
    truth(if is_negated { format!("!({test})") } else { test })
}

fn conversion(opcode: Opcode, ty: Type, a: &Expr) -> Expr {
    let cast = |operand: String| Expr::atom(format!("({}){operand}", variable_type(ty)), ty);
    match opcode {
        Opcode::SExt => cast(a.signed()).wrapped(),
        Opcode::SIntToFloat => cast(a.signed()),
        Opcode::FResize | Opcode::UIntToFloat => cast(a.to_string()),
        Opcode::FloatToSInt | Opcode::FloatToUInt => saturate(opcode == Opcode::FloatToSInt, ty, a),
        Opcode::Bitcast if ty.is_float() != a.ty.is_float() => {
            Expr::atom(format!("@cast({}, {}, {a})", variable_type(a.ty), variable_type(ty)), ty)
        }
        Opcode::Bitcast | Opcode::Trunc | Opcode::ZExt => a.clone().resized(ty),
        _ => unreachable!("`{opcode}` is not a conversion"),
    }
}

/// A conversion to an integer, which C leaves undefined out of range.
fn saturate(signed: bool, ty: Type, a: &Expr) -> Expr {
    let magnitude = ty.bits() - u32::from(signed);
    let bound = |value: f64| Expr::constant(&Datum::float(a.ty, value), a.ty);
    let (above, greatest) = (2_f64.powi(magnitude as i32), (u128::MAX >> (128 - magnitude)) as i128);
    let (below, least) = if signed { (-above, !greatest) } else { (0.0, 0) };
    let via = if signed { format!("(@i{})", container_bits(ty)) } else { String::new() };
    let converted = Expr::atom(format!("({}){via}{a}", variable_type(ty)), ty).wrapped();
    let [above, below] = [above, below].map(bound);
    let [greatest, least, zero] = [greatest, least, 0].map(|value| Expr::int(ty, value));
    let outside = format!("{a} >= {above} ? {greatest} : {a} < {below} ? {least} : {zero}");
    Expr::compound(format!("{a} >= {below} && {a} < {above} ? {converted} : {outside}"), ty)
}
