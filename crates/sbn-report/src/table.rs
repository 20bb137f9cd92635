//! A table for a terminal, a page or a spreadsheet.

use std::fmt;
use std::path::Path;

use comfy_table::{CellAlignment, ContentArrangement, presets};
use maud::{Markup, html};
use sbn_files::FileError;

/// The width at which text for a terminal wraps.
pub(crate) const WIDTH: u16 = 120;

/// A longer word may be broken to keep to that.
const LONGEST_WORD: usize = 24;

/// A cell of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Text, which stays text in every output.
    Text(String),
    /// A number, with how many decimals people are shown. A CSV file gets them all.
    Number(f64, usize),
    /// No value.
    Empty,
}

impl Cell {
    /// A number, or an empty cell if there is none.
    pub fn number(value: impl Into<Option<f64>>, decimals: usize) -> Self {
        value.into().map_or(Self::Empty, |value| Self::Number(value, decimals))
    }

    /// A count.
    pub fn count(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => formatter.write_str(text),
            Self::Number(value, decimals) => {
                // What rounds to 0 has no sign.
                let is_zero = value.abs() < 0.5 * 0.1f64.powi(*decimals as i32);
                write!(formatter, "{:.decimals$}", if is_zero { 0.0 } else { *value })
            }
            Self::Empty => Ok(()),
        }
    }
}

/// A number to three significant digits, with no trailing zeros.
pub fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Named columns and rows of cells.
#[derive(Clone, Debug, Default)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new<S: Into<String>>(header: impl IntoIterator<Item = S>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row, padded with empty cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(
            cells
                .into_iter()
                .chain(std::iter::repeat(Cell::Empty))
                .take(self.header.len())
                .collect(),
        );
    }

    /// Adds a column, whose cells come from the first cell of each row.
    pub fn column(&mut self, name: &str, cell: impl Fn(&str) -> Cell) {
        self.header.push(name.into());
        for row in &mut self.rows {
            row.push(cell(&row.first().map(Cell::to_string).unwrap_or_default()));
        }
    }

    /// The names of its columns, and its rows.
    pub fn cells(&self) -> (&[String], &[Vec<Cell>]) {
        (&self.header, &self.rows)
    }

    fn numeric_columns(&self) -> Vec<bool> {
        (0..self.header.len())
            .map(|column| self.rows.iter().all(|row| !matches!(row[column], Cell::Text(_))))
            .collect()
    }

    /// Writes it as CSV.
    pub fn write_csv(&self, path: &Path) -> Result<(), FileError> {
        sbn_files::write_csv(path, |csv| {
            csv.row(&self.header)?;
            for row in &self.rows {
                for cell in row {
                    match cell {
                        Cell::Number(value, _) => csv.number(value)?,
                        other => csv.text(&other.to_string())?,
                    }
                }
                csv.end_row()?;
            }
            Ok(())
        })
    }

    /// The table as a LaTeX `tabular`, which needs no package.
    pub fn to_latex(&self) -> String {
        let line = |cells: Vec<String>| cells.join(" & ") + " \\\\\n";
        let cell = |cell: &Cell| {
            if let Cell::Number(..) = cell { format!("${cell}$") } else { latex(&cell.to_string()) }
        };
        let columns: String =
            self.numeric_columns().iter().map(|&numeric| if numeric { 'r' } else { 'l' }).collect();
        let (header, rows) = (
            self.header.iter().map(|name| latex(name)),
            self.rows.iter().map(|row| line(row.iter().map(cell).collect())),
        );
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            line(header.collect()),
            rows.collect::<String>()
        )
    }

    pub(crate) fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_width(WIDTH)
            .set_content_arrangement(ContentArrangement::Dynamic);
        table.set_header(self.header.iter().map(|name| printable(name)));
        table.add_rows(
            self.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.to_string()))),
        );
        for (place, (column, numeric)) in
            table.column_iter_mut().zip(self.numeric_columns()).enumerate()
        {
            column.set_padding((0, 2));
            if numeric {
                column.set_cell_alignment(CellAlignment::Right);
                column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            } else {
                let longest = |row: &Vec<Cell>| {
                    row[place].to_string().split(' ').map(|word| word.chars().count()).max()
                };
                let width =
                    self.rows.iter().filter_map(longest).max().unwrap_or(0).min(LONGEST_WORD) + 2;
                column.set_constraint(comfy_table::ColumnConstraint::LowerBoundary(
                    comfy_table::Width::Fixed(width as u16),
                ));
            }
        }
        table.trim_fmt()
    }

    pub(crate) fn to_html(&self) -> Markup {
        let numeric = self.numeric_columns();
        html! {
            div.scroll { table {
                thead { tr {
                    @for (name, &numeric) in self.header.iter().zip(&numeric) {
                        th.number[numeric] { (name) }
                    }
                } }
                tbody { @for row in &self.rows { tr {
                    @for (cell, &numeric) in row.iter().zip(&numeric) {
                        td.number[numeric] { (cell.to_string()) }
                    }
                } } }
            } }
        }
    }
}

/// Text without control characters, which a terminal would obey and an SVG file cannot hold.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Text that LaTeX prints and does not obey.
fn latex(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".into(),
        '~' | '^' => format!("\\{letter}{{}}"),
        '<' | '>' | '|' => format!("${letter}$"),
        '[' | '*' => format!("{{{letter}}}"),
        other => other.into(),
    };
    printable(text).chars().map(escape).collect()
}

/// A number with its noun, as in `1 run` and `2 runs`.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
