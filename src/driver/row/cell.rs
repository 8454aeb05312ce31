//! How each type of a row's field is spelt in CSV.

use std::fmt::Write;

use itertools::Itertools;

use super::{Select, Status};

/// A value with a spelling in CSV. JSON leaves out those whose spelling is empty.
pub trait Cell: Sized {
    fn write(&self, cell: &mut String);

    fn read(cell: &str) -> Option<Self>;

    fn is_blank(&self) -> bool {
        false
    }
}

/// Appends a value and a comma to a record. A `csv::Writer` for each row would cost more than scheduling it.
pub fn append(value: &impl Cell, record: &mut String) {
    let start = record.len();
    value.write(record);
    // Some spreadsheets split on semicolons and tabs too, which must not lay a formula bare.
    if record[start..].contains([',', '"', '\r', '\n', ';', '\t']) {
        let quoted = format!("\"{}\"", record[start..].replace('"', "\"\""));
        record.replace_range(start.., &quoted);
    }
    record.push(',');
}

macro_rules! plain_cells {
    ($($type:ty),*) => {$(
        impl Cell for $type {
            fn write(&self, cell: &mut String) {
                let _ = write!(cell, "{self}");
            }

            fn read(cell: &str) -> Option<Self> {
                // A data frame with gaps in a column of whole numbers writes them as `3.0`.
                let cell = cell.trim().trim_end_matches(".0");
                cell.parse().or_else(|_| cell.to_ascii_lowercase().parse()).ok()
            }
        }
    )*};
}

plain_cells!(bool, u32, u64, Status);

impl Cell for f64 {
    fn write(&self, cell: &mut String) {
        let _ = write!(cell, "{self}");
    }

    /// The report computes in single precision.
    fn read(cell: &str) -> Option<Self> {
        cell.trim().parse().ok().filter(|&value| (value as f32).is_finite())
    }
}

impl<T: Cell> Cell for Option<T> {
    fn write(&self, cell: &mut String) {
        if let Some(value) = self {
            value.write(cell);
        }
    }

    fn read(cell: &str) -> Option<Self> {
        // R and pandas write a missing number so.
        let missing = || ["NA", "NaN", "nan"].contains(&cell.trim()).then_some(None);
        if cell.trim().is_empty() { Some(None) } else { T::read(cell).map(Some).or_else(missing) }
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

/// As in `7:cmov 9:branch`.
impl Cell for Vec<Select> {
    fn write(&self, cell: &mut String) {
        *cell += &self.iter().map(|Select { line, form }| format!("{line}:{form}")).join(" ");
    }

    fn read(cell: &str) -> Option<Self> {
        let select = |(line, form): (&str, &str)| Some(Select { line: line.parse().ok()?, form: form.into() });
        cell.split_whitespace().map(|word| word.split_once(':').and_then(select)).collect()
    }
}

/// Text that starts with one of these gets an apostrophe in front, so that no spreadsheet runs it as a formula.
const GUARDED: [char; 8] = ['=', '+', '-', '@', '\t', '\r', '\n', '\''];

impl Cell for String {
    fn write(&self, cell: &mut String) {
        if self.starts_with(GUARDED) {
            cell.push('\'');
        }
        cell.push_str(self);
    }

    fn read(cell: &str) -> Option<Self> {
        Some(cell.strip_prefix('\'').filter(|rest| rest.starts_with(GUARDED)).unwrap_or(cell).into())
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}
