//! Plots as SVG. This is the only module that knows `plotters`.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::short;
use crate::table::printable;

const SIZE: (u32, u32) = (420, 310);
const LINE_HEIGHT: i32 = 18;
/// An estimate, since fonts are the viewer's.
const LETTER_WIDTH: i32 = 6;
const INK: RGBColor = RGBColor(28, 36, 48);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(130, 130, 130),
];

/// One panel.
#[derive(Clone, Debug, Default)]
pub struct Plot {
    /// Its title.
    pub title: String,
    /// Its horizontal axis.
    pub x: Axis,
    /// Its vertical axis.
    pub y: Axis,
    /// What it shows.
    pub series: Vec<Series>,
}

/// An axis.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    /// Its label.
    pub label: String,
    /// Its ends; by default those of the data.
    pub range: Option<Range<f64>>,
    /// How values are spaced along it.
    pub spacing: Spacing,
    /// Names for the positions 0, 1, 2 and so on, in place of numbers.
    pub names: Vec<String>,
}

/// How values are spaced along an [`Axis`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spacing {
    /// By equal steps.
    #[default]
    Linear,
    /// By equal factors, with ticks at powers of 2.
    Octaves,
    /// By equal factors, with ticks at powers of 10.
    Decades,
}

impl Axis {
    /// An axis in powers of 10 that spans the data.
    pub fn decades(label: impl Into<String>) -> Self {
        Self { spacing: Spacing::Decades, ..Self::new(label) }
    }

    /// A linear axis that spans the data.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// An axis from 0 to 1.
    pub fn share(label: impl Into<String>) -> Self {
        Self { range: Some(0.0..1.0), ..Self::new(label) }
    }

    fn place(&self, value: f64) -> f64 {
        match self.spacing {
            Spacing::Linear => value,
            Spacing::Octaves => value.log2(),
            Spacing::Decades => value.log10(),
        }
    }

    /// The most ticks.
    fn ticks(&self, span: &Range<f64>) -> usize {
        match (self.names.len(), span.end - span.start) {
            // Any more would put some at 3.16.
            (0, decades @ 2.0..6.0) if self.spacing == Spacing::Decades => decades as usize + 1,
            (0, _) => 7,
            (names, _) => names + 1,
        }
    }

    fn tick(&self, place: f64, span: &Range<f64>) -> String {
        match self.names.get(place.round() as usize) {
            Some(name) if (place - place.round()).abs() < 0.01 => clipped(name, 24),
            _ if !self.names.is_empty() => String::new(),
            _ if self.spacing == Spacing::Octaves
                && (-7.5..-0.5).contains(&place)
                && (place - place.round()).abs() < 1e-9 =>
            {
                format!("1/{}", (-place).exp2().round())
            }
            _ if self.spacing == Spacing::Octaves => short(place.exp2()),
            _ if self.spacing == Spacing::Decades => short(10f64.powf(place)),
            _ => {
                // Ticks are round but for the last bits.
                let decimals = (3.0 - (span.end - span.start).log10()).clamp(0.0, 30.0) as usize;
                let round = format!("{place:.decimals$}").parse().unwrap_or(place) + 0.0;
                if round.to_string().len() <= 8 { round.to_string() } else { format!("{round:e}") }
            }
        }
    }

    fn span(&self, values: impl Iterator<Item = f64>) -> Range<f64> {
        if let Some(range) = &self.range {
            return self.place(range.start)..self.place(range.end);
        }
        if !self.names.is_empty() {
            return -0.49..self.names.len() as f64 - 0.51;
        }
        let places: Vec<f64> =
            values.map(|value| self.place(value)).filter(|place| place.is_finite()).collect();
        let [low, high] = [f64::min, f64::max]
            .map(|extreme| places.iter().copied().reduce(extreme).unwrap_or(0.0));
        let margin = if high - low > 1e-9 * high.abs() {
            (high - low) / 20.0
        } else {
            (high.abs() / 20.0).max(0.5)
        };
        low - margin..high + margin
    }
}

/// Some points and how they are drawn.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend; none if empty.
    pub label: String,
    /// Its place in the palette; black if it has none.
    pub colour: Option<usize>,
    /// How it is drawn.
    pub mark: Mark,
}

/// A way to draw.
#[derive(Clone, Debug)]
pub enum Mark {
    /// A line through points `(x, y, reach)`, in a band of that reach above and below.
    Line(Vec<(f64, f64, f64)>),
    /// A line through points `(x, y, ends)`, in a band between those ends.
    Band(Vec<(f64, f64, [f64; 2])>),
    /// Points `(x, y, reach)`, with whiskers of that reach to the left and right.
    Dots(Vec<(f64, f64, f64)>),
    /// A dashed line across the plot at this height.
    Level(f64),
    /// A dashed line between two points.
    Dashed([(f64, f64); 2]),
}

impl Series {
    /// A series in a colour of the palette, or in black.
    pub fn new(label: impl Into<String>, colour: impl Into<Option<usize>>, mark: Mark) -> Self {
        Self { label: label.into(), colour: colour.into(), mark }
    }

    fn ink(&self) -> RGBColor {
        self.colour.map_or(INK, |colour| COLOURS[colour % COLOURS.len()])
    }

    /// For each point of a line, its x and the heights of the line and of its band's ends.
    fn ribbon(&self) -> Vec<(f64, [f64; 3])> {
        match &self.mark {
            Mark::Line(points) => {
                points.iter().map(|&(x, y, reach)| (x, [y, y - reach, y + reach])).collect()
            }
            Mark::Band(points) => {
                points.iter().map(|&(x, y, [low, high])| (x, [y, low, high])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn corners(&self) -> Vec<(f64, f64)> {
        match &self.mark {
            Mark::Line(_) | Mark::Band(_) => {
                self.ribbon().into_iter().flat_map(|(x, heights)| heights.map(|y| (x, y))).collect()
            }
            Mark::Dots(points) => {
                points.iter().flat_map(|&(x, y, reach)| [(x - reach, y), (x + reach, y)]).collect()
            }
            Mark::Level(y) => vec![(f64::NAN, *y)],
            Mark::Dashed(ends) => ends.to_vec(),
        }
    }
}

fn clipped(text: &str, letters: usize) -> String {
    match text.char_indices().nth(letters) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T> = Result<T, Box<dyn std::error::Error>>;

impl Plot {
    /// The plot as an SVG element, which is also a whole SVG file.
    pub fn to_svg(&self) -> String {
        // Less than two powers of 10 would leave an axis too few ticks.
        let (mut plot, spans) = (self.clone(), self.spans());
        for (axis, span) in [&mut plot.x, &mut plot.y].into_iter().zip(spans) {
            if axis.spacing == Spacing::Decades && span.end - span.start < 2.0 {
                axis.spacing = Spacing::Octaves;
            }
        }
        let mut svg = String::new();
        let drawn = plot.draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area());
        // Drawing to a string has nothing to fail on.
        drawn.map_or_else(|_| String::new(), |()| svg)
    }

    fn spans(&self) -> [Range<f64>; 2] {
        let corners: Vec<(f64, f64)> = self.series.iter().flat_map(Series::corners).collect();
        [
            self.x.span(corners.iter().map(|corner| corner.0)),
            self.y.span(corners.iter().map(|corner| corner.1)),
        ]
    }

    fn draw(&self, canvas: &Canvas) -> Drawn<()> {
        canvas.fill(&WHITE)?;
        canvas.draw_text(&clipped(&self.title, 54), &font(18), (10, 6))?;
        let top = self.draw_legend(canvas)?;

        let [xs, ys] = self.spans();
        let longest_name =
            self.y.names.iter().map(|name| name.chars().count().min(25) as i32).max();
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(top)
            .margin_right(18)
            .x_label_area_size(44)
            .y_label_area_size(longest_name.map_or(62, |letters| letters * (LETTER_WIDTH + 1) + 16))
            .build_cartesian_2d(xs.clone(), ys.clone())?;
        chart
            .configure_mesh()
            .x_labels(self.x.ticks(&xs))
            .y_labels(self.y.ticks(&ys))
            .max_light_lines(0)
            .bold_line_style(RGBColor(232, 235, 239))
            .axis_style(RGBColor(150, 158, 168))
            .label_style(font(15))
            .x_label_formatter(&|place| self.x.tick(*place, &xs))
            .y_label_formatter(&|place| self.y.tick(*place, &ys))
            .x_desc(clipped(&self.x.label, 56))
            .y_desc(clipped(&self.y.label, 36))
            .draw()?;

        let at = |x: f64, y: f64| {
            (self.x.place(x).clamp(xs.start, xs.end), self.y.place(y).clamp(ys.start, ys.end))
        };
        for series in &self.series {
            let ink = series.ink();
            let dashed =
                |ends: [(f64, f64); 2]| DashedLineSeries::new(ends, 6, 5, ink.stroke_width(1));
            match &series.mark {
                Mark::Line(_) | Mark::Band(_) => {
                    let points = series.ribbon();
                    let edge =
                        |side: usize| points.iter().map(move |&(x, heights)| at(x, heights[side]));
                    chart.draw_series([Polygon::new(
                        edge(2).chain(edge(1).rev()).collect::<Vec<_>>(),
                        ink.mix(0.18),
                    )])?;
                    chart.draw_series(LineSeries::new(edge(0), ink.stroke_width(2)))?;
                    chart.draw_series(
                        edge(0)
                            .filter(|_| points.len() <= 12)
                            .map(|point| Circle::new(point, 2, ink.filled())),
                    )?
                }
                Mark::Dots(points) => {
                    let whiskers = points.iter().filter(|point| point.2 > 0.0);
                    chart.draw_series(whiskers.map(|&(x, y, reach)| {
                        PathElement::new([at(x - reach, y), at(x + reach, y)], ink)
                    }))?;
                    let radius = if points.len() > 40 { 3 } else { 4 };
                    chart.draw_series(
                        points
                            .iter()
                            .map(|&(x, y, _)| Circle::new(at(x, y), radius, ink.mix(0.8).filled())),
                    )?
                }
                &Mark::Level(y) => {
                    chart.draw_series(dashed([xs.start, xs.end].map(|x| (x, at(1.0, y).1))))?
                }
                Mark::Dashed(ends) => chart.draw_series(dashed(ends.map(|(x, y)| at(x, y))))?,
            };
        }
        Ok(canvas.present()?)
    }

    /// Draws the legend under the title, clear of the data, and gives the height used.
    fn draw_legend(&self, canvas: &Canvas) -> Drawn<i32> {
        let (mut x, mut y) = (12, 38);
        for series in self.series.iter().filter(|series| !series.label.is_empty()) {
            let (label, ink) = (clipped(&series.label, 40), series.ink());
            let width = 36 + LETTER_WIDTH * label.chars().count() as i32;
            if x > 12 && x + width > SIZE.0 as i32 {
                (x, y) = (12, y + LINE_HEIGHT);
            }
            let stroke = |from: i32, to: i32, width| {
                PathElement::new([(x + from, y), (x + to, y)], ink.stroke_width(width))
            };
            match series.mark {
                Mark::Line(_) | Mark::Band(_) => canvas.draw(&stroke(0, 18, 2))?,
                Mark::Dots(_) => canvas.draw(&Circle::new((x + 12, y), 4, ink.filled()))?,
                Mark::Level(_) | Mark::Dashed(_) => {
                    canvas.draw(&stroke(0, 7, 1)).and_then(|()| canvas.draw(&stroke(11, 18, 1)))?
                }
            }
            canvas.draw_text(
                &label,
                &font(15).pos(Pos::new(HPos::Left, VPos::Center)),
                (x + 23, y),
            )?;
            x += width;
        }
        Ok(y + LINE_HEIGHT)
    }
}
