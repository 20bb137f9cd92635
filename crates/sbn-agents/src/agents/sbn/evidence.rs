//! What the rounds say about the three beliefs, whether they were counted or inferred.
//!
//! A *state* is a profile of the others, or a hidden stand-in for one. Tables run state by state, and
//! then by the player's own action.

use sbn_core::lanes::{Mask, Real};

/// One side's payoff in a round.
pub(super) struct Paid<P> {
    /// The player's own action.
    pub action: P,
    pub payoff: P,
    /// Empty unless it is shown.
    pub forgone: Vec<P>,
}

impl<P: Real> Paid<P> {
    /// What an action paid, and in which lanes that was seen.
    #[inline(always)]
    pub fn with(&self, action: usize) -> (P, P::Mask) {
        let taken = self.action.is(action);
        match self.forgone.get(action) {
            Some(&forgone) => (forgone, taken | !taken),
            None => (self.payoff, taken),
        }
    }
}

/// A round as it is remembered.
pub(super) struct Seen<P> {
    pub own: Paid<P>,
    pub theirs: Option<Paid<P>>,
}

/// One side's mean payoffs: known, or learnt.
pub(super) struct PayoffNode<P> {
    actions: usize,
    pub means: Vec<P>,
    /// The rounds behind each mean, and their total. Empty if the means are known.
    pub cells: Vec<(P, P)>,
}

impl<P: Real> PayoffNode<P> {
    pub fn new(states: usize, actions: usize, known: Option<&dyn Fn(usize, usize) -> f64>) -> Self {
        let mean =
            |cell| P::splat(known.map_or(0.0, |known| known(cell / actions, cell % actions)));
        let learnt = if known.is_some() { 0 } else { states * actions };
        Self {
            actions,
            means: (0..states * actions).map(mean).collect(),
            cells: vec![(P::zero(), P::zero()); learnt],
        }
    }

    #[inline(always)]
    pub fn is_known(&self) -> bool {
        self.cells.is_empty()
    }

    #[inline(always)]
    pub fn forget(&mut self) {
        self.cells.fill((P::zero(), P::zero()));
    }

    /// Takes in a round that has a weight in each state.
    #[inline(always)]
    pub fn add(&mut self, paid: &Paid<P>, weights: &[P]) {
        for action in 0..self.actions.min(self.cells.len()) {
            let (payoff, seen) = paid.with(action);
            if seen.any() {
                for (state, weight) in weights.iter().enumerate() {
                    let ((rounds, total), weight) =
                        (&mut self.cells[state * self.actions + action], weight.only_if(seen));
                    *rounds += weight;
                    *total += weight * payoff;
                }
            }
        }
    }

    /// A cell that was never seen has its action's mean, and an action the mean of all.
    #[inline(always)]
    pub fn estimate(&mut self) {
        if self.is_known() {
            return;
        }
        let overall = mean(self.cells.iter(), P::zero());
        for action in 0..self.actions {
            let usual = mean(self.cells[action..].iter().step_by(self.actions), overall);
            for cell in (action..self.cells.len()).step_by(self.actions) {
                self.means[cell] = mean([&self.cells[cell]], usual);
            }
        }
    }
}

#[inline(always)]
fn mean<'a, P: Real>(cells: impl IntoIterator<Item = &'a (P, P)>, otherwise: P) -> P {
    let (mut rounds, mut total, least) = (P::zero(), P::zero(), P::splat(1e-9));
    for cell in cells {
        rounds += cell.0;
        total += cell.1;
    }
    P::select(least.below(rounds), total / rounds.max(least), otherwise)
}

pub(super) struct Evidence<P> {
    /// The chance of each state when the others play at random.
    pub at_random: Vec<f64>,
    /// How often each state has followed rounds like the last.
    pub counts: Vec<P>,
    /// How often each has occurred at all.
    pub totals: Vec<P>,
    pub own: PayoffNode<P>,
    pub theirs: Option<PayoffNode<P>>,
}

impl<P: Real> Evidence<P> {
    #[inline(always)]
    pub fn add(&mut self, seen: &Seen<P>, weights: &[P]) {
        for (total, &weight) in self.totals[..weights.len()].iter_mut().zip(weights) {
            *total += weight;
        }
        self.own.add(&seen.own, weights);
        if let (Some(node), Some(paid)) = (&mut self.theirs, &seen.theirs) {
            node.add(paid, weights);
        }
    }

    #[inline(always)]
    pub fn estimate(&mut self) {
        self.own.estimate();
        if let Some(theirs) = &mut self.theirs {
            theirs.estimate();
        }
    }
}
