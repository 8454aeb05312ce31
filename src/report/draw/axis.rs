//! An axis with round ticks. In plotters, linear and log axes are different types, and the ticks depend on the size in
//! pixels; one type with fixed ticks lets every chart share a frame, and makes the SVG and the PNG agree.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::report::chart::Scale;

#[derive(Clone)]
pub struct Ruler {
    is_log: bool,
    pub range: Range<f64>,
    ticks: Vec<f64>,
}

impl Ruler {
    /// An axis that holds all the values.
    pub fn around(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let usable = values.filter(|value| value.is_finite() && (scale != Scale::Log || *value > 0.0));
        let (least, most) = usable
            .fold(None, |ends, value| {
                Some(ends.map_or((value, value), |(a, b): (f64, f64)| (a.min(value), b.max(value))))
            })
            .unwrap_or((1.0, 1.0));
        let margin = if most > least { (most - least) * 0.12 } else { most.abs().max(1.0) * 0.1 };
        match scale {
            Scale::Percent => Self::linear(0.0..100.0),
            Scale::Linear => Self::linear(0.0..if most > 0.0 { most * 1.05 } else { 1.0 }),
            Scale::Fitted => Self::linear(least - margin..most + margin),
            Scale::Log => {
                let margin = (most / least).max(1.5).powf(0.03);
                Self::log(least / margin..most.max(least * 1.5) * margin)
            }
        }
    }

    /// An axis with no ticks, on which item `i` is centred at `i + 0.5`, counting from the top if it is upright.
    pub fn items(count: usize) -> Self {
        Self { is_log: false, range: count as f64..0.0, ticks: Vec::new() }
    }

    /// Leaves room at the top, so that a curve at the end of the range is not cut.
    pub fn with_headroom(mut self) -> Self {
        self.range.end += (self.range.end - self.range.start) * 0.02;
        self
    }

    fn linear(range: Range<f64>) -> Self {
        let rough = (range.end - range.start) / 7.0;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade >= rough).unwrap_or(10.0) * decade;
        let ticks =
            (0..8).map(|n| ((range.start / step).ceil() + f64::from(n)) * step).filter(|&tick| tick <= range.end);
        Self { is_log: false, ticks: ticks.collect(), range }
    }

    fn log(range: Range<f64>) -> Self {
        let factors: &[f64] = match (range.end / range.start).log10() {
            ..0.7 => return Self { is_log: true, ..Self::linear(range) },
            ..1.2 => &[1.0, 2.0, 3.0, 5.0],
            ..3.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let decades = (range.start.log10().floor() as i32..=range.end.log10() as i32).map(|power| 10f64.powi(power));
        let ticks = decades.flat_map(|decade| factors.iter().map(move |factor| factor * decade));
        Self { is_log: true, ticks: ticks.filter(|tick| range.contains(tick)).collect(), range }
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (first, last): (i32, i32)) -> i32 {
        let [value, start, end] =
            [value, self.range.start, self.range.end].map(|x| if self.is_log { x.ln() } else { x });
        first + (((value - start) / (end - start)).clamp(0.0, 1.0) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format(&value: &f64) -> String {
        let (value, suffix) = match value {
            1e6.. => (value / 1e6, "M"),
            1e4.. => (value / 1e3, "k"),
            _ => (value, ""),
        };
        format!("{}{suffix}", (value * 1e6).round() / 1e6 + 0.0)
    }
}
