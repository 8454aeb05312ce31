//! Curves and points against two axes. Series differ in marker as well as colour, for printing in grey.

use std::f64::consts::TAU;

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::Ruler;
use super::canvas::{Canvas, Drawn, Margins, Point, SWATCH, legend_height, rgb, text_width};
use crate::report::chart::{Axis, Mark, PALETTE, Series};

#[derive(Clone, Copy)]
enum Marker {
    Circle,
    /// A regular polygon, turned by a share of a whole turn.
    Polygon {
        corners: u32,
        turn: f64,
    },
}

const MARKERS: [Marker; 5] = [
    Marker::Circle,
    Marker::Polygon { corners: 4, turn: 0.125 },
    Marker::Polygon { corners: 3, turn: 0.75 },
    Marker::Polygon { corners: 4, turn: 0.0 },
    Marker::Polygon { corners: 3, turn: 0.25 },
];
const MARKERS_ON_STEPS: i32 = 5;
/// The room for the upright axis's ticks and title.
const LEFT: u32 = 66;

pub fn draw<B: DrawingBackend>(canvas: &Canvas<B>, x: &Axis, y: &Axis, series: &[Series]) -> Drawn<B> {
    let points = series.iter().flat_map(|series| &series.points);
    let x_ruler = Ruler::around(x.scale, points.clone().map(|point| point.0));
    let y_ruler = Ruler::around(y.scale, points.map(|point| point.1)).with_headroom();
    let names = series.iter().map(|series| &*series.name);
    let (margins, edge) = (Margins { top: legend_height(names.clone()), left: LEFT, right: 22 }, x_ruler.range.end);
    let place = canvas.frame(&margins, (x_ruler, x.title), (y_ruler, y.title))?;
    // The first series, usually the one of interest, is drawn last, on top.
    for (number, (one, swatch)) in series.iter().zip(canvas.legend(names)?).enumerate().rev() {
        let pen = Pen { canvas, number, color: rgb(PALETTE[number % PALETTE.len()]) };
        let points: Vec<_> = one.points.iter().copied().map(&place).collect();
        match one.mark {
            Mark::Steps => pen.steps(&points, place((edge, 0.0)), number as f64 / series.len() as f64)?,
            Mark::Guide => canvas
                .area
                .draw(&PathElement::new(&*points, RGBColor(130, 130, 130).stroke_width(canvas.zoom as u32)))?,
            Mark::Dots => pen.markers(&points)?,
            Mark::Line => pen.line(&points).and_then(|()| pen.markers(&points))?,
        }
        pen.labels(&points, &one.labels)?;
        if let Some((x, y)) = swatch {
            let half = SWATCH / 2 * canvas.zoom;
            if one.mark != Mark::Dots {
                pen.line(&[(x - half, y), (x + half, y)])?;
            }
            pen.markers(&[(x, y)])?;
        }
    }
    Ok(())
}

struct Pen<'a, B: DrawingBackend> {
    canvas: &'a Canvas<B>,
    number: usize,
    color: RGBColor,
}

impl<B: DrawingBackend> Pen<'_, B> {
    fn line(&self, points: &[Point]) -> Drawn<B> {
        let (Canvas { area, zoom }, mut points) = (self.canvas, points.to_vec());
        points.dedup();
        let style = self.color.stroke_width(2 * *zoom as u32);
        if *zoom == 1 {
            return area.draw(&PathElement::new(points, style));
        }
        // The bitmap back end draws spikes at the sharp joins of a thick path.
        points.windows(2).try_for_each(|ends| area.draw(&PathElement::new(ends, style)))?;
        points.iter().try_for_each(|&join| area.draw(&Circle::new(join, *zoom - 1, self.color.filled())))
    }

    fn markers(&self, points: &[Point]) -> Drawn<B> {
        let Canvas { area, zoom } = self.canvas;
        let radius = 5.0 * f64::from(*zoom);
        points.iter().unique().try_for_each(|&(x, y)| {
            let Marker::Polygon { corners, turn } = MARKERS[self.number % MARKERS.len()] else {
                return area.draw(&Circle::new((x, y), 3 * zoom, self.color.filled()));
            };
            let angles = (0..corners).map(|corner| TAU * (f64::from(corner) / f64::from(corners) + turn));
            let outline = angles
                .map(|angle| (x + (radius * angle.cos()).round() as i32, y + (radius * angle.sin()).round() as i32));
            area.draw(&Polygon::new(outline.collect::<Vec<_>>(), self.color.mix(0.85)))
        })
    }

    /// A staircase from the floor to the right edge, with a few markers, which `stagger` keeps clear of other curves'.
    fn steps(&self, corners: &[Point], (edge, floor): Point, stagger: f64) -> Drawn<B> {
        let Some(&(start, _)) = corners.first() else { return Ok(()) };
        let mut path = vec![(start, floor)];
        for &(x, y) in corners.iter().chain(&[(edge, corners[corners.len() - 1].1)]) {
            path.extend([(x, path[path.len() - 1].1), (x, y)]);
        }
        self.line(&path)?;
        let marks = (0..MARKERS_ON_STEPS).map(|mark| {
            let x =
                start + (f64::from(edge - start) * (f64::from(mark) + stagger) / f64::from(MARKERS_ON_STEPS)) as i32;
            (x, corners[corners.partition_point(|corner| corner.0 <= x) - 1].1)
        });
        self.markers(&marks.collect::<Vec<_>>())
    }

    /// Labels to the lower left, where a Pareto front leaves room, or to the upper right if the last is in the way.
    fn labels(&self, points: &[Point], labels: &[String]) -> Drawn<B> {
        let (zoom, mut last) = (self.canvas.zoom, None::<Point>);
        for (&(x, y), label) in points.iter().zip(labels) {
            let (below, width) = ((x - 3 * zoom, y + 11 * zoom), text_width(label) as i32 * zoom);
            let is_clear = last.is_none_or(|last| below.0 - width > last.0 + 4 * zoom || below.1 > last.1 + 13 * zoom);
            if is_clear && below.0 - width > (LEFT as i32 + 6) * zoom {
                self.canvas.text(label, below, HPos::Right, &BLACK)?;
                last = Some(below);
            } else {
                self.canvas.text(label, (x + 5 * zoom, y - 9 * zoom), HPos::Left, &BLACK)?;
            }
        }
        Ok(())
    }
}
