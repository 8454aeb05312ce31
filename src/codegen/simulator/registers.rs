//! Physical registers. Each also remembers whose value it holds, so that a wrong read is caught where it happens.

use index_vec::{IndexVec, index_vec};

use super::Fault;
use crate::codegen::{Pipeline, Register};
use crate::ir::Datum;
use crate::lower::{File, Source};
use crate::problem::{OpId, Problem};

/// Whose value a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Nobody,
    Fixed(Source),
    Result { op: OpId, iteration: i64 },
}

impl Owner {
    /// Whose value an op of `iteration` means by `source`.
    pub fn of(source: Source, iteration: i64) -> Self {
        match source {
            Source::Result { op, distance } => Self::Result { op, iteration: iteration - i64::from(distance) },
            fixed => Self::Fixed(fixed),
        }
    }

    pub fn describe(self, problem: &Problem) -> String {
        match self {
            Self::Nobody => "nothing".into(),
            Self::Fixed(_) => "an invariant".into(),
            Self::Result { op, iteration } => format!("`{}` of iteration {iteration}", problem.ops[op].name),
        }
    }
}

#[derive(Clone)]
pub(super) struct Cell {
    pub datum: Datum,
    pub owner: Owner,
    /// When the latest write that has issued arrives.
    pub busy_until: u64,
}

/// A register as it is named in one pass, and the cell that it then is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Port {
    name: Register,
    pub cell: usize,
}

pub(super) struct Registers {
    pub cells: Vec<Cell>,
    /// For each file: its first cell, how many rotate, and by how much they have.
    files: [(usize, u32, u32); File::ALL.len()],
    /// The latest iteration whose result each op has delivered.
    delivered: IndexVec<OpId, i64>,
}

impl Registers {
    pub fn new(Pipeline { lowered, allocation, .. }: &Pipeline) -> Self {
        let mut size = 0;
        let files = File::ALL.map(|file| {
            let (first, used) = (size, allocation.usage(file));
            size += used.total() as usize;
            (first, if lowered.files.rotates(file) { used.for_results } else { 0 }, 0)
        });
        let cells = vec![Cell { datum: Datum::default(), owner: Owner::Nobody, busy_until: 0 }; size];
        Self { cells, files, delivered: index_vec![-1; lowered.ops.len()] }
    }

    pub fn rotate(&mut self) {
        for (_, size, turned) in self.files.iter_mut().filter(|(_, size, _)| *size > 0) {
            *turned = (*turned + 1) % *size;
        }
    }

    pub fn port(&self, name: Register) -> Port {
        let (first, size, turned) = self.files[name.file as usize];
        let index = if name.index < size { (name.index + size - turned) % size } else { name.index };
        Port { name, cell: first + index as usize }
    }

    pub fn write(&mut self, port: Port, datum: Datum, owner: Owner) {
        if let Owner::Result { op, iteration } = owner {
            self.delivered[op] = self.delivered[op].max(iteration);
        }
        (self.cells[port.cell].datum, self.cells[port.cell].owner) = (datum, owner);
    }

    /// Why a read that wants `wanted` does not find it.
    pub fn misread(&self, port: Port, wanted: Owner, reader: String, cycle: u64, problem: &Problem) -> Fault {
        let (register, early) = (
            port.name.to_string(),
            matches!(wanted, Owner::Result { op, iteration } if self.delivered[op] < iteration),
        );
        let (wanted, found) = (wanted.describe(problem), self.cells[port.cell].owner.describe(problem));
        match early {
            true => Fault::ReadTooEarly { reader, register, cycle, wanted },
            false => Fault::Overwritten { reader, register, cycle, wanted, found },
        }
    }
}
