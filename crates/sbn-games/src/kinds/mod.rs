//! The registered kinds of game, a file each.

use crate::document::Node;
use crate::{Game, GameError};

macro_rules! registry {
    ($($file:ident,)*) => {
        $(mod $file;)*

        /// Every kind.
        pub const KINDS: &[Kind] = &[$($file::KIND),*];
    };
}

registry! {
    gamble,
    bandit,
    matrix,
    market_entry,
    headcount,
    cournot,
    public_good,
}

/// A kind of game file.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// The value of `kind`.
    pub name: &'static str,
    /// Its keys, besides those that every game has.
    pub keys: &'static [&'static str],
    pub(crate) read: fn(&Node) -> Result<Game, GameError>,
}
