//! The text form of functions and modules, for people to read.

use std::fmt;

use itertools::Itertools;

use super::{BlockId, Cfg, Datum, Function, Module, Odds, Op, Terminator, Type, ValueId};

impl Datum {
    /// How a value of type `ty` prints. Integers are read as signed.
    pub fn display(&self, ty: Type) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match ty.is_vector() {
            true => write!(f, "<{}>", self.lanes().iter().map(|&bits| lane(ty, bits)).format(", ")),
            false => f.write_str(&lane(ty, self.bits())),
        })
    }
}

impl Function {
    /// How `value` prints as an operand: a constant's value, or else its id and source name.
    pub fn operand(&self, value: ValueId) -> impl fmt::Display + '_ {
        let inst = &self[value];
        fmt::from_fn(move |f| match (&inst.op, &inst.name) {
            (Op::Const(datum), _) => write!(f, "{}", datum.display(inst.ty)),
            (Op::Global(_), Some(name)) => write!(f, "@{name}"),
            (Op::Global(global), None) => write!(f, "@{}", global.index()),
            (_, Some(name)) => write!(f, "{name}.{}", value.index()),
            (_, None) => write!(f, "{value}"),
        })
    }

    /// How the definition of `value` prints.
    pub fn definition(&self, value: ValueId) -> impl fmt::Display + '_ {
        let inst = &self[value];
        fmt::from_fn(move |f| {
            if inst.ty != Type::VOID {
                write!(f, "{}: {} = ", self.operand(value), inst.ty)?;
            }
            match &inst.op {
                Op::Const(_) | Op::Param(_) | Op::Global(_) => return write!(f, "{}", self.operand(value)),
                Op::Phi(_) => {
                    let incoming = inst.incoming().map(|(from, arg)| format!("[{from}: {}]", self.operand(arg)));
                    return write!(f, "phi {}", incoming.format(", "));
                }
                Op::Pure(opcode) => write!(f, "{opcode}")?,
                Op::Load(access) => f.write_str(if access.volatile { "load volatile" } else { "load" })?,
                Op::Store(access) => f.write_str(if access.volatile { "store volatile" } else { "store" })?,
                Op::Alloca => f.write_str("alloca")?,
                Op::Call(callee) => write!(f, "call {callee}")?,
                Op::Unsupported(what) => write!(f, "unsupported {:?}", what.lines().next().unwrap_or_default())?,
            }
            for (flag, _) in inst.flags.iter_names() {
                write!(f, " {}", flag.to_lowercase())?;
            }
            write!(f, " {}{}", inst.args.iter().map(|&arg| self.operand(arg)).format(", "), odds(inst.odds))
        })
    }

    fn write_block(&self, f: &mut fmt::Formatter<'_>, block: BlockId) -> fmt::Result {
        match &self[block].source_loop {
            Some(source) => writeln!(f, "{block}:  ; loop at line {}", source.line)?,
            None => writeln!(f, "{block}:")?,
        }
        for &value in &self[block].insts {
            writeln!(f, "    {}", self.definition(value))?;
        }
        match self[block].terminator {
            Terminator::Jump(target) => writeln!(f, "    jump {target}"),
            Terminator::Branch { condition, targets: [a, b], odds: known, .. } => {
                writeln!(f, "    branch {}, {a}, {b}{}", self.operand(condition), odds(known))
            }
            Terminator::Return(Some(value)) => writeln!(f, "    return {}", self.operand(value)),
            Terminator::Return(None) => writeln!(f, "    return"),
            Terminator::Unreachable => writeln!(f, "    unreachable"),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params.iter().map(|param| {
            let noalias = if param.noalias { " noalias" } else { "" };
            format!("{}: {}{noalias}", self.operand(param.value), self[param.value].ty)
        });
        writeln!(f, "function {}({}) -> {} {{", self.name, params.format(", "), self.result)?;
        for &block in Cfg::new(self).reverse_postorder() {
            self.write_block(f, block)?;
        }
        writeln!(f, "}}")
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, global) in self.globals.iter_enumerated() {
            let kind = if global.constant { "constant" } else { "global" };
            let size = global.size.map_or("unknown size".into(), |bytes| format!("{bytes} bytes"));
            writeln!(f, "@{} {kind} {}, {size}", id.index(), global.name)?;
        }
        self.functions.iter_enumerated().try_for_each(|(id, function)| write!(f, "\n#{} {function}", id.index()))
    }
}

fn lane(ty: Type, bits: u128) -> String {
    match ty.with_lanes(1) {
        Type::BOOL => (bits != 0).to_string(),
        Type::F32 => format!("{:?}", ty.decode_float(bits) as f32),
        Type::F64 => format!("{:?}", ty.decode_float(bits)),
        _ => ty.signed(bits).to_string(),
    }
}

fn odds(odds: Odds) -> String {
    match odds {
        Odds::Unknown => String::new(),
        Odds::Probability(p) => format!("  ; true with probability {p}"),
        Odds::Unpredictable => "  ; unpredictable".into(),
    }
}
