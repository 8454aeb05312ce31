//! Reads a `results.csv` back.

use std::path::Path;

use crate::driver::Row;
use crate::input::InputError;

/// Gives each row of a results file to `visit`. Columns may be reordered or left out, and others added.
pub fn read_results(path: &Path, mut visit: impl FnMut(Row)) -> Result<(), InputError> {
    let fault = |error: csv::Error| InputError { line: line(error.position()), ..InputError::in_file(path, error) };
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_path(path).map_err(fault)?;
    let header = reader.headers().map_err(fault)?;
    let position = |column: &str| header.iter().position(|name| name.trim().eq_ignore_ascii_case(column));
    if let Some(missing) = ["name", "status", "ii"].into_iter().find(|column| position(column).is_none()) {
        let message = format!("the first line names no column `{missing}`; results are separated by commas");
        return Err(InputError::at_line(path, 1, message));
    }
    let positions: Vec<_> = Row::COLUMNS.iter().map(|column| position(column)).collect();
    let (columns, mut record) = (header.len(), csv::StringRecord::new());
    while reader.read_record(&mut record).map_err(fault)? {
        if record.as_slice().trim().is_empty() {
            continue;
        }
        let row = if record.len() == columns {
            Row::from_cells(positions.iter().map(|position| position.map_or("", |position| &record[position])))
        } else {
            Err(format!("the row has {} cells for {columns} columns", record.len()))
        };
        visit(row.map_err(|why| InputError { line: line(record.position()), ..InputError::in_file(path, why) })?);
    }
    Ok(())
}

fn line(position: Option<&csv::Position>) -> Option<u32> {
    position.map(|position| position.line() as u32)
}
