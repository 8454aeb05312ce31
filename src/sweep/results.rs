//! Reads a `results.csv` back, as we wrote it or as a spreadsheet saved it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take};
use std::path::Path;

use csv::StringRecord;

use crate::driver::Row;
use crate::input::InputError;

/// The length of the longest row.
const MAX_ROW_BYTES: u64 = 16 << 20;

/// Gives each row of a results file to `visit`. Columns may be reordered or left out, and others added.
pub fn read_results(path: &Path, mut visit: impl FnMut(Row)) -> Result<(), InputError> {
    let mut file = BufReader::new(File::open(path).map_err(|error| InputError::in_file(path, error))?);
    let start = file.fill_buf().map_err(|error| InputError::in_file(path, error))?;
    // No name of ours has any of these. Where commas mark fractions, spreadsheets part cells with semicolons.
    let delimiter = start.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let decimal_mark = if delimiter == b';' { ',' } else { '.' };
    let mut reader =
        csv::ReaderBuilder::new().flexible(true).has_headers(false).delimiter(delimiter).from_reader(file.take(0));
    let (mut header, mut record) = (StringRecord::new(), StringRecord::new());
    next(&mut reader, &mut header, path)?;
    let positions = positions(&header).map_err(|why| at(path, header.position(), why))?;
    let is_padded = header.iter().any(|name| name.starts_with(' '));
    while next(&mut reader, &mut record, path)? {
        let row = if record.len() == header.len() {
            let cells = positions.iter().map(|position| position.map_or("", |position| &record[position]));
            Row::from_cells(cells.map(|cell| if is_padded { cell.trim() } else { cell }), decimal_mark)
        } else {
            Err(format!("the row has {} cells for {} columns", record.len(), header.len()))
        };
        visit(row.map_err(|why| at(path, record.position(), why))?);
    }
    Ok(())
}

/// Reads the next record that is not blank, if there is one.
fn next(reader: &mut csv::Reader<Take<impl Read>>, record: &mut StringRecord, path: &Path) -> Result<bool, InputError> {
    loop {
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        let found = reader.read_record(record).map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { pos, .. } => {
                at(path, pos.as_ref(), "this is not UTF-8 text; save the file as UTF-8")
            }
            _ => at(path, error.position(), &error),
        })?;
        if reader.get_ref().limit() == 0 {
            return Err(at(path, record.position(), format!("the row is longer than {} MiB", MAX_ROW_BYTES >> 20)));
        }
        if !found || !record.as_slice().trim().is_empty() {
            return Ok(found);
        }
    }
}

/// Where each of our columns is.
fn positions(header: &StringRecord) -> Result<Vec<Option<usize>>, String> {
    let position = |&column: &&str| {
        let mut found = (0..header.len()).filter(|&position| header[position].trim().eq_ignore_ascii_case(column));
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(format!("two columns are named `{column}`")),
            (None, _) if ["name", "status", "ii"].contains(&column) => {
                Err(format!("the first row must name the columns, and has no `{column}`"))
            }
            (position, None) => Ok(position),
        }
    };
    Row::COLUMNS.iter().map(position).collect()
}

fn at(path: &Path, position: Option<&csv::Position>, message: impl ToString) -> InputError {
    InputError { line: position.map(|position| position.line() as u32), ..InputError::in_file(path, message) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "name,status,ops,ii,time_us\na,optimal,5,2,9.5\nb,failed,5,,1\n";

    fn read(text: &str) -> Result<Vec<Row>, String> {
        let (file, mut rows) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        std::fs::write(&file, text).unwrap();
        read_results(file.path(), |row| rows.push(row)).map_err(|error| error.to_string()).map(|()| rows)
    }

    #[test]
    fn results_read_alike_as_spreadsheets_save_them() {
        let expected = read(PLAIN).unwrap();
        assert_eq!((expected[0].time_us, expected[1].ii), (Some(9.5), None));
        for saved in [PLAIN.replace(',', ";").replace('.', ","), PLAIN.replace(',', "\t"), PLAIN.replace(',', ", ")] {
            assert_eq!(read(&format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap(), expected);
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (good, bad, said) in [("9.5", "inf", ":2: `inf` is not"), ("ops", "II", ":1: two columns are named `ii`")] {
            assert!(read(&PLAIN.replace(good, bad)).unwrap_err().contains(said), "{bad}");
        }
    }
}
