//! Repeated games, and the TOML files that describe them. `docs/formats.md` has every key.
//!
//! ```
//! use sbn_games::Game;
//!
//! let text = r#"
//!     kind = "matrix"
//!     rounds = 200
//!     actions = [["up", "down"], ["left", "right"]]
//!     payoffs = [[[3, 7], [8, 2]], [[4, 6], [1, 9]]]
//! "#;
//! let game = Game::from_toml(text, "table-1.toml")?;
//! let equilibrium = &game.nash_equilibria()[0];
//! assert!((equilibrium.rates[0][0] - 0.375).abs() < 1e-12);
//! # Ok::<(), sbn_games::GameError>(())
//! ```

/// Shared with `sbn-eval`, whose files hold games, and free to change.
#[doc(hidden)]
pub mod document;
mod fees;
mod file;
mod game;
mod interval;
pub mod kinds;
mod nash;
mod resolve;
mod rules;

pub use document::GameError;
pub use game::{Game, Protocol};
pub use interval::{Amounts, Luck};
pub use nash::Equilibrium;
pub use resolve::Tables;
pub use rules::{Role, Rules};
