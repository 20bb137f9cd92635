use crate::distribution::multinomial;
use crate::lanes::Real;

/// Whom a player faces: some people who all choose from the same actions.
///
/// Their *profile* is how many of them chose each action, numbered from 0. For one opponent the
/// number is that opponent's action; for two actions it is how many chose the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Others {
    /// How many they are.
    pub players: usize,
    /// How many actions each has, at least 1.
    pub actions: usize,
}

impl Others {
    /// Nobody.
    pub const NOBODY: Self = Self { players: 0, actions: 1 };

    /// How many profiles there are, or `usize::MAX` if that is too many to count.
    pub fn profiles(self) -> usize {
        (1..self.actions)
            .try_fold(1usize, |count, k| Some(count.checked_mul(self.players + k)? / k))
            .unwrap_or(usize::MAX)
    }

    /// The number of the profile in which `counts[a]` of the others chose action `a`.
    #[inline(always)]
    pub fn profile<R: Real>(counts: &[R]) -> R {
        // The combinatorial number system, on how many chose one of the last k actions.
        let (mut number, mut later) = (R::zero(), R::zero());
        for (k, &count) in counts[1..].iter().rev().enumerate() {
            later += count;
            let mut ways = later;
            for factor in 1..=k {
                ways = ways * (later + factor as f64) / (factor + 1) as f64;
            }
            number += ways;
        }
        number
    }

    /// Calls `visit` with the counts of each profile, in the order of their numbers.
    pub fn for_each_profile(self, mut visit: impl FnMut(&[usize])) {
        let mut counts = vec![0; self.actions];
        counts[0] = self.players;
        loop {
            visit(&counts);
            let last = std::mem::take(&mut counts[self.actions - 1]);
            let Some(moved) = counts.iter().rposition(|&count| count > 0) else { return };
            counts[moved] -= 1;
            counts[moved + 1] = last + 1;
        }
    }

    /// The probability of each profile when all the others play `strategy` independently.
    pub fn distribution(self, strategy: &[f64]) -> Vec<f64> {
        if self.players == 1 {
            return strategy.to_vec();
        }
        let mut probabilities = Vec::new();
        self.for_each_profile(|counts| probabilities.push(multinomial(counts, strategy)));
        probabilities
    }
}

/// One player's expected payoff for each own action and each profile of the others.
#[derive(Clone, Debug, PartialEq)]
pub struct PayoffTable {
    others: Others,
    actions: usize,
    /// Profile by profile, the payoff of each own action.
    payoffs: Vec<f64>,
    at_random: Vec<f64>,
    against_random: Vec<f64>,
}

impl PayoffTable {
    /// A table for at least one own action. `fill` gets the number and the counts of each profile,
    /// and writes what each own action pays against it.
    pub fn new(
        actions: usize,
        others: Others,
        mut fill: impl FnMut(usize, &[usize], &mut [f64]),
    ) -> Self {
        let mut payoffs = Vec::new();
        others.for_each_profile(|counts| {
            let start = payoffs.len();
            payoffs.resize(start + actions, 0.0);
            fill(start / actions, counts, &mut payoffs[start..]);
        });
        let at_random = others.distribution(&vec![1.0 / others.actions as f64; others.actions]);
        let mut table = Self { others, actions, payoffs, at_random, against_random: Vec::new() };
        table.against_random = table.expected(&table.at_random);
        table
    }

    /// Whom the player faces.
    pub fn others(&self) -> Others {
        self.others
    }

    /// How many actions the player has.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// For each profile of the others in turn, the payoff of each own action.
    pub fn by_profile(&self) -> std::slice::ChunksExact<'_, f64> {
        self.payoffs.chunks_exact(self.actions)
    }

    /// The payoff of each own action against one profile.
    #[inline(always)]
    pub fn against_profile(&self, profile: usize) -> &[f64] {
        &self.payoffs[profile * self.actions..][..self.actions]
    }

    /// Each action's expected payoff when all the others play `strategy` independently.
    pub fn against(&self, strategy: &[f64]) -> Vec<f64> {
        self.expected(&self.others.distribution(strategy))
    }

    /// The probability of each profile when the others play at random.
    pub fn at_random(&self) -> &[f64] {
        &self.at_random
    }

    /// Each action's expected payoff when the others play at random.
    pub fn against_random(&self) -> &[f64] {
        &self.against_random
    }

    fn expected(&self, profiles: &[f64]) -> Vec<f64> {
        let mut expected = vec![0.0; self.actions];
        for (payoffs, probability) in self.by_profile().zip(profiles) {
            for (sum, payoff) in expected.iter_mut().zip(payoffs) {
                *sum += probability * payoff;
            }
        }
        expected
    }
}
