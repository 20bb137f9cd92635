use std::fmt;

/// Something that a game may show besides a player's own action and payoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Information {
    /// What each action would have paid in the round just played.
    Forgone,
    /// The player's own payoff table.
    OwnTable,
    /// What the opponent chose, or how many others chose each action.
    OthersActions,
    /// What the others earned, on average.
    OthersPayoffs,
    /// The others' payoff table.
    OthersTable,
    /// The lowest and the highest payoff.
    PayoffRange,
    /// The expected payoff of random play.
    MeanPayoff,
}

impl Information {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::Forgone,
        Self::OwnTable,
        Self::OthersActions,
        Self::OthersPayoffs,
        Self::OthersTable,
        Self::PayoffRange,
        Self::MeanPayoff,
    ];

    /// Its name in a game file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Forgone => "forgone",
            Self::OwnTable => "own-table",
            Self::OthersActions => "others-actions",
            Self::OthersPayoffs => "others-payoffs",
            Self::OthersTable => "others-table",
            Self::PayoffRange => "payoff-range",
            Self::MeanPayoff => "mean-payoff",
        }
    }
}

/// A set of [`Information`]: what a game shows, or what an agent needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Feedback(u8);

impl Feedback {
    /// The player's own action and payoff alone.
    pub const NONE: Self = Self(0);

    /// This set and one thing more.
    pub const fn with(self, information: Information) -> Self {
        Self(self.0 | 1 << information as u8)
    }

    /// What is in either set.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What is in this set but not in the other.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it holds one thing.
    pub const fn has(self, information: Information) -> bool {
        self.0 == self.with(information).0
    }

    /// This set with all that a player can work out from it (the paper's Table 3).
    pub const fn with_implied(mut self) -> Self {
        if self.has(Information::OwnTable) {
            self = self.with(Information::PayoffRange).with(Information::MeanPayoff);
            if self.has(Information::OthersActions) {
                self = self.with(Information::Forgone);
            }
        }
        self
    }

    /// Its members.
    pub fn iter(self) -> impl Iterator<Item = Information> {
        Information::ALL.into_iter().filter(move |&information| self.has(information))
    }
}

impl FromIterator<Information> for Feedback {
    fn from_iter<I: IntoIterator<Item = Information>>(members: I) -> Self {
        members.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Display for Feedback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.iter().map(Information::name).collect();
        formatter.write_str(&if names.is_empty() { "own payoff".into() } else { names.join(", ") })
    }
}
