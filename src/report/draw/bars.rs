//! Charts with a row for each name: bars, and the matrix of pairs.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::WIDTH;
use super::axis::Ruler;
use super::canvas::{Canvas, Drawn, Margins, SWATCH, legend_height, rgb, text_width};
use crate::report::chart::{self, Axis, Bar, PALETTE};

pub fn row_height(rows: usize) -> u32 {
    if rows > 8 { 24 } else { 32 }
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> u32 {
    texts.map(|text| text_width(text)).max().unwrap_or(0).min(WIDTH / 2)
}

pub fn draw<B: DrawingBackend>(
    canvas: &Canvas<B>,
    x: &Axis,
    layers: &[(String, chart::Color)],
    bars: &[Bar],
) -> Drawn<B> {
    let (zoom, names) = (canvas.zoom, layers.iter().map(|layer| &*layer.0));
    let margins = Margins {
        top: legend_height(names.clone()),
        left: widest(bars.iter().map(|bar| &bar.name)) + 16,
        right: widest(bars.iter().map(|bar| &bar.remark)) + 16,
    };
    let ruler = Ruler::around(x.scale, bars.iter().map(|bar| bar.values.iter().sum()));
    let place = canvas.frame(&margins, (ruler, x.title), (Ruler::items(bars.len()), ""))?;
    for (row, bar) in bars.iter().enumerate() {
        let (row, mut end) = (row as f64, 0.0);
        for (&value, (_, color)) in bar.values.iter().zip(layers).filter(|(value, _)| **value > 0.0) {
            let corners = [place((end, row + 0.16)), place((end + value, row + 0.84))];
            canvas.area.draw(&Rectangle::new(corners, rgb(*color).filled()))?;
            end += value;
        }
        let ((left, y), (right, _)) = (place((0.0, row + 0.5)), place((end, row + 0.5)));
        canvas.text(&bar.name, (left - 8 * zoom, y), HPos::Right, &BLACK)?;
        canvas.text(&bar.remark, (right + 6 * zoom, y), HPos::Left, &BLACK)?;
    }
    for (swatch, (_, color)) in canvas.legend(names)?.into_iter().zip(layers) {
        if let Some((x, y)) = swatch {
            let corners = [(x, y - 6 * zoom), (x + SWATCH / 2 * zoom, y + 6 * zoom)];
            canvas.area.draw(&Rectangle::new(corners, rgb(*color).filled()))?;
        }
    }
    Ok(())
}

/// Columns carry the rows' names where those fit, and else their numbers.
pub fn matrix<B: DrawingBackend>(canvas: &Canvas<B>, names: &[String], cells: &[Vec<Option<f64>>]) -> Drawn<B> {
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
