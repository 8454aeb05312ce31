//! Horizontal bars, with a row for each name.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::WIDTH;
use super::axis::Ruler;
use super::canvas::{Canvas, Drawn, Margins, SWATCH, legend_height, rgb, text_width};
use crate::report::chart::{self, Axis, Bar};

pub fn row_height(rows: usize) -> u32 {
    if rows > 8 { 24 } else { 32 }
}

pub fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> u32 {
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
