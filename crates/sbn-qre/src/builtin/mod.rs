//! Games that need no file. Each is one module and one line of the registry.

use sbn_core::names::hint;
pub use synthetic::Synthetic;

use crate::error::invalid;
use crate::{Game, QreError};

macro_rules! registry {
    ($($file:ident: $($game:ident)+,)*) => {
        $(mod $file;)*

        /// Every built-in game.
        pub const GAMES: &[Builtin] = &[$($($file::$game,)+)*];
    };
}

registry! {
    one_card_poker: KUHN ONE_CARD_POKER,
    leduc: LEDUC,
    synthetic: SYNTHETIC,
    information_gathering: INFORMATION_GATHERING,
}

/// A built-in game.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
    /// Its rules, in a sentence or two.
    pub rules: &'static str,
    /// Where it comes from.
    pub source: &'static str,
    /// Its parameters.
    pub parameters: &'static [Size],
    /// Makes it from the parameters' values and a seed.
    build: fn(&[usize], u64) -> Result<Game, QreError>,
}

/// A parameter of a built-in game.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Its name.
    pub name: &'static str,
    /// Its default.
    pub default: usize,
    /// Its lowest and its highest value.
    pub range: [usize; 2],
}

/// The game that `NAME` or `NAME:key=value,key=value` would make, if there is one.
pub fn find(text: &str) -> Option<&'static Builtin> {
    let name = text.split(':').next().unwrap_or(text).trim();
    GAMES.iter().find(|game| game.name.eq_ignore_ascii_case(name))
}

/// Makes a game from `NAME` or `NAME:key=value,key=value`. Only random games use the seed.
pub fn game(text: &str, seed: u64) -> Result<Game, QreError> {
    let (name, given) = text.split_once(':').unwrap_or((text, ""));
    let Some(game) = find(name) else {
        return invalid(format!(
            "there is no built-in game `{name}`; {}",
            hint(name, GAMES.iter().map(|game| game.name))
        ));
    };
    let mut values = vec![None; game.parameters.len()];
    for setting in given.split(',').filter(|setting| !setting.trim().is_empty()) {
        let (key, value) = setting
            .split_once('=')
            .map_or((setting, ""), |(key, value)| (key.trim(), value.trim()));
        let names = || game.parameters.iter().map(|size| size.name);
        let Some(place) = names().position(|name| name.eq_ignore_ascii_case(key)) else {
            return invalid(format!(
                "{} has no parameter `{key}`; {}",
                game.name,
                hint(key, names())
            ));
        };
        let [least, most] = game.parameters[place].range;
        let Some(value) = value.parse().ok().filter(|value| (least..=most).contains(value)) else {
            return invalid(format!(
                "`{key}` must be a whole number from {least} to {most}, not `{value}`"
            ));
        };
        if values[place].replace(value).is_some() {
            return invalid(format!("`{key}` is given twice"));
        }
    }
    let values =
        values.iter().zip(game.parameters).map(|(value, size)| value.unwrap_or(size.default));
    (game.build)(&values.collect::<Vec<_>>(), seed)
}

fn two_players() -> Vec<String> {
    vec!["first".into(), "second".into()]
}
