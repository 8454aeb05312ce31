//! What all charts share: text, the legend and the frame, at any zoom.
//!
//! The legend is our own because plotters' covers the data, and cannot flow in rows above it.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::WIDTH;
use super::axis::Ruler;
use crate::report::chart;

const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const FONT_SIZE: i32 = 16;
/// Longer names lose their middle.
const MAX_LABEL_CHARS: usize = 32;
const LEGEND_ROW: u32 = 20;
/// The room for a legend entry's sample.
pub const SWATCH: i32 = 26;

pub type Drawn<B, T = ()> = Result<T, DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
pub type Point = (i32, i32);

pub struct Canvas<B: DrawingBackend> {
    pub area: DrawingArea<B, Shift>,
    /// Pixels for each unit of the layout.
    pub zoom: i32,
}

/// The space around the plotting area, in layout units.
pub struct Margins {
    pub top: u32,
    pub left: u32,
    pub right: u32,
}

impl<B: DrawingBackend> Canvas<B> {
    fn font(&self) -> TextStyle<'static> {
        font(self.zoom).into()
    }

    /// Writes a label, centred on the height of `at`.
    pub fn text(&self, text: &str, at: Point, side: HPos, color: &RGBColor) -> Drawn<B> {
        self.area.draw_text(&label(text), &self.font().color(color).pos(Pos::new(side, VPos::Center)), at)
    }

    /// Writes the legend's names. Gives the middle of each one's sample, or `None` for an empty name.
    pub fn legend<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Drawn<B, Vec<Option<Point>>> {
        let entries = names.clone().zip(legend_layout(names)).map(|(name, place)| {
            let Some((x, row)) = place else { return Ok(None) };
            let y = (14 + row * LEGEND_ROW) as i32 * self.zoom;
            self.text(name, ((x as i32 + SWATCH + 4) * self.zoom, y), HPos::Left, &BLACK)?;
            Ok(Some(((x as i32 + SWATCH / 2) * self.zoom, y)))
        });
        entries.collect()
    }

    /// Draws the axes and the grid. Gives the map from data to pixels.
    pub fn frame(
        &self,
        margins: &Margins,
        (x, x_title): (Ruler, &str),
        (y, y_title): (Ruler, &str),
    ) -> Drawn<B, impl Fn((f64, f64)) -> Point + use<B>> {
        let zoom = self.zoom as u32;
        let mut chart = ChartBuilder::on(&self.area)
            .margin_top((margins.top + 10) * zoom)
            .margin_right(margins.right * zoom)
            .margin_bottom(4 * zoom)
            .margin_left(4 * zoom)
            .x_label_area_size(44 * zoom)
            .y_label_area_size(margins.left * zoom)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(RGBColor(228, 228, 228).stroke_width(zoom))
            .axis_style(BLACK.stroke_width(zoom))
            .set_all_tick_mark_size(4 * zoom)
            .label_style(self.font())
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        let map = chart.as_coord_spec().clone();
        Ok(move |point| plotters::coord::CoordTranslate::translate(&map, &point))
    }
}

fn font(zoom: i32) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the bundled font is valid");
    });
    (FONT, FONT_SIZE * zoom).into()
}

pub fn rgb((red, green, blue): chart::Color) -> RGBColor {
    RGBColor(red, green, blue)
}

/// A user's text as it is drawn: on one line, and not too long.
fn label(text: &str) -> String {
    let is_drawable = |c: char| !c.is_control() && !('\u{fffe}'..='\u{ffff}').contains(&c);
    let mut chars: Vec<_> = text.chars().map(|c| if is_drawable(c) { c } else { ' ' }).collect();
    if chars.len() > MAX_LABEL_CHARS {
        chars.splice(MAX_LABEL_CHARS / 3..chars.len() - MAX_LABEL_CHARS * 2 / 3, ['…']);
    }
    chars.into_iter().collect()
}

/// The width of a label in layout units.
pub fn text_width(text: &str) -> u32 {
    font(1).box_size(&label(text)).map_or(0, |size| size.0)
}

/// The left edge and row of each legend entry.
fn legend_layout<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Option<(u32, u32)>> {
    const LEFT: u32 = 12;
    names.scan((LEFT, 0), |(x, row), name| {
        let width = if name.is_empty() { 0 } else { SWATCH as u32 + 4 + text_width(name) + 14 };
        if *x + width > WIDTH {
            (*x, *row) = (LEFT, *row + 1);
        }
        *x += width;
        Some((width > 0).then_some((*x - width, *row)))
    })
}

pub fn legend_height<'a>(names: impl Iterator<Item = &'a str>) -> u32 {
    legend_layout(names).flatten().last().map_or(0, |(_, row)| (row + 1) * LEGEND_ROW + 4)
}
