//! A square of percentages, shaded by size.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::WIDTH;
use super::bars::{row_height, widest};
use super::canvas::{Canvas, Drawn, rgb};
use crate::report::chart::PALETTE;

/// Columns carry the rows' names where those fit, and else their numbers.
pub fn draw<B: DrawingBackend>(canvas: &Canvas<B>, names: &[String], cells: &[Vec<Option<f64>>]) -> Drawn<B> {
    let column_width = |labels: &[String]| (WIDTH - 24 - widest(labels.iter())) / labels.len() as u32;
    let (rows, columns): (Vec<_>, Vec<_>) = if widest(names.iter()) + 8 <= column_width(names) {
        (names.to_vec(), names.to_vec())
    } else {
        names.iter().zip(1..).map(|(name, number)| (format!("{name} ({number})"), format!("{number}"))).unzip()
    };
    let (zoom, left) = (canvas.zoom, widest(rows.iter()) as i32 + 16);
    let (width, height) = (column_width(&rows) as i32, row_height(names.len()) as i32);
    let at = |column: usize, row: usize, (x, y): (i32, i32)| {
        ((left + column as i32 * width + x) * zoom, (34 + row as i32 * height + y) * zoom)
    };
    let most = cells.iter().flatten().flatten().fold(f64::MIN_POSITIVE, |most, &share| most.max(share));
    for (row, shares) in cells.iter().enumerate() {
        canvas.text(&rows[row], at(0, row, (-8, height / 2)), HPos::Right, &BLACK)?;
        canvas.text(&columns[row], at(row, 0, (width / 2, -14)), HPos::Center, &BLACK)?;
        for (column, share) in shares.iter().enumerate() {
            let Some(share) = *share else { continue };
            let (depth, corners) =
                (0.06 + 0.94 * share / most, [at(column, row, (1, 1)), at(column, row, (width - 1, height - 1))]);
            canvas.area.draw(&Rectangle::new(corners, rgb(PALETTE[0]).mix(depth).filled()))?;
            let text = match width {
                _ if share > 0.0 && share < 0.05 && width >= 34 => "<0.1".into(),
                50.. => format!("{share:.1}%"),
                34.. => format!("{share:.1}"),
                _ => format!("{share:.0}"),
            };
            canvas.text(
                &text,
                at(column, row, (width / 2, height / 2)),
                HPos::Center,
                if depth > 0.65 { &WHITE } else { &BLACK },
            )?;
        }
    }
    Ok(())
}
