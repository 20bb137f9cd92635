//! A document of text, tables and plots.

use std::path::Path;

use maud::{DOCTYPE, PreEscaped, html};
use sbn_files::FileError;

use crate::table::{WIDTH, printable};
use crate::{Plot, Table};

/// A title and its parts, in order.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Heading(String),
    Text(String),
    Warning(String),
    Table(Table),
    /// With their caption.
    Plots(Vec<Plot>, String),
}

impl Page {
    /// A page with only a title.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), parts: Vec::new() }
    }

    fn add(&mut self, part: Part) -> &mut Self {
        self.parts.push(part);
        self
    }

    /// Adds a heading.
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Part::Heading(text.into()))
    }

    /// Adds a paragraph, unless it is empty.
    pub fn text(&mut self, text: impl Into<String>) -> &mut Self {
        let text = text.into();
        if text.is_empty() { self } else { self.add(Part::Text(text)) }
    }

    /// Adds a paragraph that stands out.
    pub fn warning(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Part::Warning(text.into()))
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.add(Part::Table(table))
    }

    /// Adds plots side by side, which only the HTML shows.
    pub fn plots(
        &mut self,
        plots: impl IntoIterator<Item = Plot>,
        caption: impl Into<String>,
    ) -> &mut Self {
        self.add(Part::Plots(plots.into_iter().collect(), caption.into()))
    }

    /// Its tables, in order.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Table(table) = part { Some(table) } else { None })
    }

    /// The page for a terminal.
    pub fn to_text(&self) -> String {
        let parts = self.parts.iter().filter_map(|part| match part {
            Part::Heading(text) => Some(format!("== {}", printable(text))),
            Part::Text(text) => Some(wrap(text)),
            Part::Warning(text) => Some(wrap(&format!("Note: {text}"))),
            Part::Table(table) => Some(table.to_text()),
            Part::Plots(..) => None,
        });
        [wrap(&self.title)].into_iter().chain(parts).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The page as HTML that loads nothing and runs nothing.
    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                                    }
                body { (PreEscaped(self.to_fragment())) }
            }
        };
        page.into_string()
    }

    /// The same to put inside another page.
    pub fn to_fragment(&self) -> String {
        let fragment = html! {
            div.sbn {
                style { (PreEscaped(include_str!("page.css"))) }
                h1 { (self.title) }
                @for part in &self.parts {
                    @match part {
                        Part::Heading(text) => h2 { (text) },
                        Part::Text(text) => p { (text) },
                        Part::Warning(text) => p.warning { (text) },
                        Part::Table(table) => (table.to_html()),
                        Part::Plots(plots, caption) => figure {
                            div.plots { @for plot in plots { (PreEscaped(plot.to_svg())) } }
                            figcaption { (caption) }
                        },
                    }
                }
            }
        };
        fragment.into_string()
    }

    /// Writes the HTML.
    pub fn write_html(&self, path: &Path) -> Result<(), FileError> {
        sbn_files::write_whole(path, |file| file.write_all(self.to_html().as_bytes()))
    }
}

fn wrap(text: &str) -> String {
    textwrap::fill(
        &printable(text),
        textwrap::Options::new(WIDTH.into())
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}
