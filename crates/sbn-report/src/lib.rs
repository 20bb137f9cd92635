//! Results for people: one [`Page`] is both the text for a terminal and a self-contained HTML file.
//!
//! ```
//! use sbn_report::{Cell, Page, Table};
//!
//! let mut table = Table::new(["agent", "score"]);
//! table.row([Cell::from("<hmp>"), Cell::number(1.468, 2)]);
//! let mut page = Page::new("Scores");
//! page.table(table);
//! assert!(page.to_text().contains("1.47"));
//! assert!(page.to_html().contains("&lt;hmp&gt;"));
//! ```

mod bar;
pub mod curves;
pub mod designs;
pub mod economies;
pub mod equilibria;
pub mod fits;
pub mod learning;
mod page;
mod plot;
pub mod scores;
mod table;

pub use bar::{Gauge, ProgressBar};
pub use page::Page;
pub use plot::{Axis, Mark, Plot, Series, Spacing};
pub use table::{Cell, Table, counted, printable, short};
