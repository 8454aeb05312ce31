//! The few C library functions that kernels call outside their inner loops.

use super::{Environment, Trap};
use crate::ir::{Access, BulkOp, Datum, Type};

/// Runs an operation on a run of bytes.
pub(super) fn bulk(op: BulkOp, args: &[Datum], env: &mut dyn Environment, fuel: &mut u64) -> Result<(), Trap> {
    let [to, from, count] = [0, 1, 2].map(|index| args[index].bits() as u64);
    *fuel = fuel.checked_sub(count).ok_or(Trap::Exhausted)?;
    for step in 0..count {
        // Overlapping bytes are read before they are overwritten.
        let offset = if to > from { count - 1 - step } else { step };
        let byte = match op {
            BulkOp::Set => Datum::int(Type::I8, from.into()),
            BulkOp::Copy | BulkOp::Move => env.load(from.wrapping_add(offset), Type::I8, Access::default())?,
        };
        env.store(to.wrapping_add(offset), Type::I8, &byte, Access::default())?;
    }
    Ok(())
}

/// The result of a function of `math.h`, if it is one of these.
pub(super) fn math(name: &str, args: &[Datum], ty: Type) -> Option<Datum> {
    let x = ty.decode_float(args.first()?.bits());
    let y = args.get(1).map_or(0.0, |datum| ty.decode_float(datum.bits()));
    macro_rules! functions {
        ($x:expr, $y:expr, $name:expr) => {
            f64::from(match $name {
                "sin" => $x.sin(),
                "cos" => $x.cos(),
                "tan" => $x.tan(),
                "atan" => $x.atan(),
                "tanh" => $x.tanh(),
                "exp" => $x.exp(),
                "exp2" => $x.exp2(),
                "log" => $x.ln(),
                "log2" => $x.log2(),
                "log10" => $x.log10(),
                "pow" => $x.powf($y),
                "atan2" => $x.atan2($y),
                "fmod" => $x % $y,
                _ => return None,
            })
        };
    }
    let value = match ty {
        Type::F32 => functions!(x as f32, y as f32, name.strip_suffix('f')?),
        Type::F64 => functions!(x, y, name),
        _ => return None,
    };
    Some(Datum::float(ty, value))
}
