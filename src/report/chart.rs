//! Charts as plain data, between the figures that fill them and the code that draws them.

/// A chart and the words that go with it.
pub struct Figure {
    pub title: &'static str,
    pub caption: String,
    pub chart: Chart,
}

pub enum Chart {
    /// Series against two axes.
    Plane { x: Axis, y: Axis, series: Vec<Series> },
    /// Horizontal bars, each stacked from one value of each layer and ending in a remark.
    Bars { x: Axis, layers: Vec<(String, Color)>, bars: Vec<Bar> },
    /// A square of percentages, with the same names on both sides.
    Matrix { names: Vec<String>, cells: Vec<Vec<Option<f64>>> },
}

pub struct Bar {
    pub name: String,
    pub values: Vec<f64>,
    pub remark: String,
}

pub struct Axis {
    pub title: &'static str,
    pub scale: Scale,
}

/// The range is that of the data, unless the scale fixes an end.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// From 0.
    Linear,
    /// Around the data.
    Fitted,
    Log,
    /// From 0 to 100.
    Percent,
}

impl Axis {
    pub fn new(title: &'static str, scale: Scale) -> Self {
        Self { title, scale }
    }
}

pub struct Series {
    /// For the legend, which leaves out a series with no name.
    pub name: String,
    pub mark: Mark,
    pub points: Vec<(f64, f64)>,
    /// A text for each point, or none.
    pub labels: Vec<String>,
}

impl Series {
    pub fn new(name: impl Into<String>, mark: Mark, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.into(), mark, points, labels: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// A cumulative curve, which holds its last value to the right edge.
    Steps,
    /// Markers joined by a line.
    Line,
    Dots,
    /// A thin grey line for reference.
    Guide,
}

pub type Color = (u8, u8, u8);

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
pub const PALETTE: [Color; 7] =
    [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233), (0, 0, 0)];
