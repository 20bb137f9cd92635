//! A game as the command line names it.

use std::path::Path;

use anyhow::{Result, bail};
use sbn_core::names::hint;
use sbn_qre::{Game, builtin};

const MOST_MEGABYTES: u64 = 256;

/// The help for a game.
pub const HELP: &str =
    "An .nfg, .efg or .toml file, or a built-in game such as kuhn or synthetic:depth=2,actions=20";

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// A game for equilibria, from its file or its built-in name.
pub fn open(path: &Path, seed: u64) -> Result<Game> {
    let name = path.display().to_string();
    if !path.exists() || path.is_dir() {
        if builtin::find(&name).is_some() {
            return Ok(builtin::game(&name, seed)?);
        } else if !name.contains(['.', '/', '\\']) {
            let hint = hint(
                name.split(':').next().unwrap_or(&name),
                builtin::GAMES.iter().map(|game| game.name),
            );
            bail!("`{name}` is neither a file nor a built-in game; {hint}");
        }
    }
    if has_extension(path, "toml") {
        return Ok(sbn_eval::one_round(&crate::read_game(path)?, &name)?);
    }
    Ok(Game::from_gambit(&sbn_files::read_text(path, MOST_MEGABYTES)?, &name)?)
}

/// The game's title, or else how it was named.
pub fn title(game: &Game, path: &Path) -> String {
    if game.title().trim().is_empty() { path.display().to_string() } else { game.title().into() }
}
