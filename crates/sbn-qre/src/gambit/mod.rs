//! Gambit's `.nfg` and `.efg` files.
//!
//! - Beyond what Gambit takes, labels may repeat or hold any letters, numbers may start with `+`, and
//!   keywords may be in any case. Chances that sum to within 0.001 of 1 are rescaled.
//! - A repeated information set or outcome may leave out its description. If it has one, the numbers
//!   must be the same, and the actions may not be in another order.
//! - Text after a tree is ignored, unless it is one more node.

mod efg;
mod nfg;
mod reader;
mod write;

use reader::Reader;

use crate::{Game, QreError};

impl Game {
    /// Reads the text of an `.nfg` or `.efg` file. `file` names it in errors.
    pub fn from_gambit(text: &str, file: &str) -> Result<Self, QreError> {
        let mut reader = Reader::new(text, file);
        let is_tree = reader.keyword(&["nfg", "efg"], "`NFG` or `EFG`")? == 1;
        let version = if is_tree { "2" } else { "1" };
        reader.keyword(&[version], &format!("the format's version, {version}"))?;
        reader.keyword(&["r", "d"], "`R`")?;
        let title = reader.text("the title")?.into_owned();
        let players =
            reader.list("the players", |reader| Ok(reader.text("a name")?.into_owned()))?;
        if is_tree {
            efg::read(&mut reader, title, players)
        } else {
            nfg::read(&mut reader, title, players)
        }
    }
}
