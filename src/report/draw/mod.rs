//! Draws charts as SVG and PNG. They have no title, since a paper gives them a caption.

mod axis;
mod bars;
mod canvas;
mod matrix;
mod plane;

use std::io::{self, Write};

use plotters::prelude::*;

use super::chart::Chart;
use canvas::{Canvas, Drawn};

const WIDTH: u32 = 560;
/// Pixels of the PNG for each of the SVG: 480 dpi in a column 3.5 inches wide.
const PNG_ZOOM: u32 = 3;
const COLUMN_METRES: f64 = 3.5 * 0.0254;

pub fn svg(chart: &Chart) -> io::Result<String> {
    let mut text = String::new();
    draw(chart, SVGBackend::with_string(&mut text, size(chart)), 1).map_err(io::Error::other)?;
    Ok(text)
}

pub fn png(chart: &Chart, file: &mut dyn Write) -> io::Result<()> {
    let (width, height) = size(chart);
    let size = (width * PNG_ZOOM, height * PNG_ZOOM);
    let mut pixels = vec![0; size.0 as usize * size.1 as usize * 3];
    draw(chart, BitMapBackend::with_buffer(&mut pixels, size), PNG_ZOOM).map_err(io::Error::other)?;
    let mut encoder = png::Encoder::new(file, size.0, size.1);
    encoder.set_color(png::ColorType::Rgb);
    let per_metre = (f64::from(size.0) / COLUMN_METRES) as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit: png::Unit::Meter }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn size(chart: &Chart) -> (u32, u32) {
    let height = match chart {
        Chart::Plane { series, .. } => 330 + canvas::legend_height(series.iter().map(|series| &*series.name)),
        Chart::Bars { layers, bars, .. } => {
            64 + bars::row_height(bars.len()) * bars.len() as u32
                + canvas::legend_height(layers.iter().map(|layer| &*layer.0))
        }
        Chart::Matrix { names, .. } => 44 + bars::row_height(names.len()) * names.len() as u32,
    };
    (WIDTH, height)
}

fn draw<B: DrawingBackend>(chart: &Chart, backend: B, zoom: u32) -> Drawn<B> {
    let canvas = Canvas { area: backend.into_drawing_area(), zoom: zoom as i32 };
    canvas.area.fill(&WHITE)?;
    match chart {
        Chart::Plane { x, y, series } => plane::draw(&canvas, x, y, series)?,
        Chart::Bars { x, layers, bars } => bars::draw(&canvas, x, layers, bars)?,
        Chart::Matrix { names, cells } => matrix::draw(&canvas, names, cells)?,
    }
    canvas.area.present()
}
