//! Why a game could not be read, solved or learnt from.

/// Why a game could not be read, solved or learnt from.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
#[non_exhaustive]
pub enum QreError {
    /// A game file is wrong.
    #[error("{file}, line {line}, column {column}: {problem}")]
    Parse { file: String, line: usize, column: usize, problem: String },
    /// The parts of a game, or what goes with it, do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// A count is past its limit.
    #[error("{what} must be at most {most}, not {}", count(*found))]
    Limit { what: &'static str, found: usize, most: usize },
    /// A number is outside its range.
    #[error("{name} must be from {least:?} to {most:?}, not {value:?}")]
    Range { name: &'static str, value: f64, least: f64, most: f64 },
    /// Nested logit was asked of more than two players.
    #[error("nested logit needs one or two players, and this game has {0}")]
    TooManyPlayers(usize),
    /// Nested logit was asked of a game that is not constant-sum.
    #[error(
        "nested logit needs a constant-sum game, but the payoffs sum to {0:?} in one play and to {1:?} in another"
    )]
    NotConstantSum(f64, f64),
    /// Nested logit was asked of a game in which someone forgets.
    #[error(
        "nested logit needs perfect recall, but player {player} reaches information set {infoset} after different moves of their own"
    )]
    ImperfectRecall { player: usize, infoset: u64 },
    /// The branch of equilibria could not be followed far enough.
    #[error("the branch of equilibria could not be followed past precision {precision:e}: {cause}")]
    Stalled { precision: f64, cause: &'static str },
    /// The tolerance was not reached.
    #[error(
        "no convergence: the residual is {residual:.1e} after {iterations} iterations, and the tolerance is {tolerance:e}; {cause}"
    )]
    NotConverged { residual: f64, tolerance: f64, iterations: usize, cause: &'static str },
}

fn count(found: usize) -> String {
    if found == usize::MAX { "too many to count".into() } else { found.to_string() }
}

pub(crate) fn invalid<T>(problem: impl Into<String>) -> Result<T, QreError> {
    Err(QreError::Invalid(problem.into()))
}

pub(crate) fn check_limit(what: &'static str, found: usize, most: usize) -> Result<(), QreError> {
    if found <= most { Ok(()) } else { Err(QreError::Limit { what, found, most }) }
}

pub(crate) fn check_range(
    name: &'static str,
    value: f64,
    [least, most]: [f64; 2],
) -> Result<(), QreError> {
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(QreError::Range { name, value, least, most })
    }
}

pub(crate) fn check_length(what: &str, found: usize, needed: usize) -> Result<(), QreError> {
    if found == needed { Ok(()) } else { invalid(format!("expected {needed} {what}, not {found}")) }
}
