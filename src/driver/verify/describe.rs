//! A made-up input, and places in it, in words.

use super::memory::Origin;
use super::world::{Invention, World};
use crate::ir::{Datum, Function, Module, Param, Type};

/// How many values of one object are shown.
const SHOWN: usize = 24;

pub(super) struct Names<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub world: &'a World<'a>,
}

impl Names<'_> {
    fn parameter(&self, index: usize) -> String {
        let name = &self.function[self.function.params[index].value].name;
        name.as_ref().map_or_else(|| format!("argument{index}"), |name| name.to_string())
    }

    fn object(&self, index: usize) -> String {
        match self.world.objects.all[index].origin {
            Origin::Argument(index) => self.parameter(index),
            Origin::Global(id) => self.module.globals[id].name.clone(),
            Origin::Local => format!("local{index}"),
            Origin::Reached => format!("object{index}"),
        }
    }

    /// As in `byte 8 of out`.
    pub fn place(&self, address: u64) -> String {
        let located = self.world.objects.locate(address);
        located.map_or_else(
            || format!("{address:#x}"),
            |(object, offset)| format!("byte {offset} of {}", self.object(object)),
        )
    }

    pub fn value(&self, ty: Type, datum: &Datum) -> String {
        let lane = |&bits: &u128| match ty {
            _ if ty.is_ptr() && bits == 0 => "null".into(),
            _ if ty.is_ptr() => self.place(bits as u64),
            _ if ty.is_float() => format!("{:?}", ty.decode_float(bits)),
            _ if ty.bits() <= 8 => bits.to_string(),
            _ => ty.signed(bits).to_string(),
        };
        let lanes = datum.lanes().iter().map(lane).collect::<Vec<_>>().join(", ");
        if ty.is_vector() { format!("<{lanes}>") } else { lanes }
    }

    /// The arguments, then what was read from each object, then what unknown functions returned.
    pub fn input(&self, args: &[Datum]) -> Vec<String> {
        let argument = |(index, datum)| {
            let param: &Param = &self.function.params[index];
            format!("{} = {}", self.parameter(index), self.value(self.function[param.value].ty, datum))
        };
        let mut lines: Vec<String> = args.iter().enumerate().map(argument).collect();
        let locate = |invention: &Invention| self.world.objects.locate(invention.address?);
        let mut read: Vec<_> = self.world.inventions.iter().filter_map(|value| Some((locate(value)?, value))).collect();
        read.sort_by_key(|(place, _)| *place);
        for values in read.chunk_by(|a, b| a.0.0 == b.0.0) {
            let shown = values
                .iter()
                .take(SHOWN)
                .map(|((_, offset), value)| format!("{offset}: {}", self.value(value.ty, &value.datum)));
            let more = (values.len() > SHOWN).then(|| format!("and {} more", values.len() - SHOWN));
            lines.push(format!(
                "{} holds, by byte, {}",
                self.object(values[0].0.0),
                shown.chain(more).collect::<Vec<_>>().join(", ")
            ));
        }
        let calls = self.world.calls.iter().take(SHOWN);
        lines.extend(calls.map(|call| format!("`{}` returns {:#x}", call.name, call.result.bits())));
        lines
    }
}
