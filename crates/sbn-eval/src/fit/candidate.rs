//! A model to fit: one agent, or a mixture of types.

use std::fmt;
use std::str::FromStr;

use sbn_agents::{AgentError, Spec, agents};

use super::Panel;

/// One agent or, written `ewa+delta`, a population in which each person is one of several.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The types; at least one.
    pub types: Vec<Spec>,
}

impl Candidate {
    /// The registered agents for which the trials hold enough, but for the two baselines.
    pub fn applicable(panel: &Panel) -> Vec<Self> {
        let models = agents::all()
            .into_iter()
            .filter(|model| !["random", "repeat"].contains(&model.card().name));
        models
            .filter(|model| panel.check(&**model).is_ok())
            .map(|model| Spec::new(model).into())
            .collect()
    }

    /// A coin, and repeating the last choice.
    pub fn baselines() -> [Self; 2] {
        [
            Spec::new(std::sync::Arc::new(agents::Random)),
            Spec::new(std::sync::Arc::new(agents::Repeat)),
        ]
        .map(Self::from)
    }
}

impl From<Spec> for Candidate {
    fn from(spec: Spec) -> Self {
        Self { types: vec![spec] }
    }
}

impl FromStr for Candidate {
    type Err = AgentError;

    fn from_str(text: &str) -> Result<Self, AgentError> {
        // The plus of `1e+3` joins nothing.
        let joins = text.match_indices('+').map(|(place, _)| place);
        let joins = joins.filter(|&place| {
            !text[place + 1..].starts_with(|letter: char| letter.is_ascii_digit() || letter == '.')
        });
        let mut start = 0;
        let types = joins
            .chain([text.len()])
            .map(|end| text[std::mem::replace(&mut start, end + 1)..end].parse());
        Ok(Self { types: types.collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.types.iter().map(Spec::to_string).collect::<Vec<_>>().join("+"))
    }
}
