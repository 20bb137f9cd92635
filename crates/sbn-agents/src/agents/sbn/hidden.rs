//! The network when the others' actions are hidden: EM over a window of rounds, a window in each lane.
//!
//! It goes beyond the chain of Fig. 5 in three ways: a transition may depend on the player's action,
//! payoffs may be Gaussian or have known means, and the others' payoffs are evidence too.

use std::collections::VecDeque;

use sbn_core::distribution::{logit_in_place, normalise};
use sbn_core::lanes::{Mask, Real, extremes};

use super::Shape;
use super::evidence::{Evidence, Paid, PayoffNode, Seen};

/// A window is short, and more iterations only fit its noise more closely.
const ITERATIONS: usize = 4;
/// A Gaussian's least standard deviation, as a share of the range of the payoffs.
const LEAST_SPREAD: f64 = 0.03;
const LEAST_CHANCE: f64 = 1e-12;

pub(super) struct Hidden<P> {
    shape: Shape,
    actions: usize,
    states: usize,
    /// Oldest first.
    window: VecDeque<Seen<P>>,
    /// The rest run round by round, and then by state.
    posteriors: Vec<P>,
    likelihoods: Vec<P>,
    errors: Vec<P>,
    /// From each round to the next, for each pair of states: its chance after an E step, and its
    /// transition probability after an M step.
    steps: Vec<P>,
    /// For each pair of states, how often it occurs: after some action, and after the latest.
    moves: Vec<P>,
    latest_moves: Vec<P>,
    ahead: Vec<P>,
    behind: Vec<P>,
}

impl<P: Real> Hidden<P> {
    pub fn new(shape: Shape, actions: usize, states: usize) -> Self {
        let zeros = |count| vec![P::zero(); count];
        Self {
            shape,
            actions,
            states,
            window: VecDeque::new(),
            posteriors: Vec::new(),
            likelihoods: Vec::new(),
            errors: Vec::new(),
            steps: Vec::new(),
            moves: zeros(states * states),
            latest_moves: zeros(states * states),
            ahead: zeros(states),
            behind: zeros(states),
        }
    }

    #[inline(always)]
    pub fn learn(&mut self, seen: Seen<P>) {
        if self.window.len() == self.shape.memory {
            self.window.pop_front();
        }
        self.window.push_back(seen);
        let cells = self.window.len() * self.states;
        for numbers in [&mut self.posteriors, &mut self.likelihoods, &mut self.errors] {
            numbers.resize(cells, P::zero());
        }
        self.steps.resize(if self.shape.order > 0 { cells * self.states } else { 0 }, P::zero());
    }

    /// Fits the window from one start, and writes what it then expects.
    #[inline(always)]
    pub fn weigh(&mut self, start: usize, evidence: &mut Evidence<P>) {
        if self.window.is_empty() {
            return;
        }
        // Loops over the states are unrolled for the usual numbers of them.
        match self.states {
            2 => self.fit(2, start, evidence),
            4 => self.fit(4, start, evidence),
            states => self.fit(states, start, evidence),
        }
    }

    #[inline(always)]
    fn fit(&mut self, states: usize, start: usize, evidence: &mut Evidence<P>) {
        self.start(states, start, evidence);
        for iteration in 0..=ITERATIONS {
            self.fit_payoffs(states, evidence);
            if self.shape.order > 0 {
                self.fit_steps(states, evidence);
            }
            if iteration < ITERATIONS {
                self.likelihoods.fill(P::zero());
                for (is_own, node) in
                    [(true, Some(&evidence.own)), (false, evidence.theirs.as_ref())]
                {
                    if let Some(node) = node {
                        self.add_log_likelihoods(states, is_own, node);
                    }
                }
                if self.shape.order > 0 {
                    self.infer_chain(states, &evidence.at_random);
                } else {
                    self.infer_draws(states, evidence);
                }
            }
        }
        if self.shape.order == 0 {
            return evidence.counts.copy_from_slice(&evidence.totals);
        }
        let latest = &self.posteriors[self.posteriors.len() - states..];
        evidence.counts.fill(P::zero());
        for (&chance, moves) in latest.iter().zip(self.latest_moves.chunks_exact(states)) {
            for (count, &moved) in evidence.counts.iter_mut().zip(moves) {
                *count += chance * moved;
            }
        }
    }

    /// Known means tell the states apart by themselves. Otherwise the states start ordered by payoff:
    /// in start 0 a good state is good for every action, and in start 1 what suits the latest action
    /// is bad for the rest. Neither depends on the order of the actions or on the unit of the payoffs.
    #[inline(always)]
    fn start(&mut self, states: usize, start: usize, evidence: &Evidence<P>) {
        let latest = &self.window[self.window.len() - 1].own;
        let (mut lowest, mut highest) = (latest.payoff, latest.payoff);
        for Seen { own, .. } in &self.window {
            (lowest, highest) = (lowest.min(own.payoff), highest.max(own.payoff));
        }
        let sharpness = if evidence.own.is_known() { 0.0 } else { 2.0 };
        for (Seen { own, .. }, chances) in
            self.window.iter().zip(self.posteriors.chunks_exact_mut(states))
        {
            let mut level = (own.payoff - lowest).over_or_zero(highest - lowest);
            if start == 1 && own.forgone.is_empty() {
                level = P::select(own.action.equals(latest.action), level, -level + 1.0);
            }
            for (state, chance) in chances.iter_mut().enumerate() {
                let distance = level * (states - 1) as f64 - state as f64;
                *chance = -distance * distance;
            }
            logit_in_place(chances, P::splat(sharpness));
        }
        self.steps.fill(P::zero());
    }

    /// Eq. 27.
    #[inline(always)]
    fn fit_payoffs(&self, states: usize, evidence: &mut Evidence<P>) {
        evidence.totals.fill(P::zero());
        evidence.own.forget();
        if let Some(theirs) = &mut evidence.theirs {
            theirs.forget();
        }
        for (seen, chances) in self.window.iter().zip(self.posteriors.chunks_exact(states)) {
            evidence.add(seen, chances);
        }
        evidence.estimate();
    }

    /// Eq. 26, with one round as the prior: of random play or, if it is reactive, of the play so far.
    #[inline(always)]
    fn fit_steps(&mut self, states: usize, Evidence { at_random, totals, .. }: &Evidence<P>) {
        let (is_reactive, moves) = (self.shape.is_reactive, &mut self.moves[..states * states]);
        for action in 0..if is_reactive { self.actions } else { 1 } {
            let lanes = |seen: &Seen<P>| {
                if is_reactive { seen.own.action.is(action) } else { P::zero().is(0) }
            };
            moves.fill(P::zero());
            let mut is_used = false;
            for (seen, pairs) in self.window.iter().zip(self.steps.chunks_exact(states * states)) {
                let lanes = lanes(seen);
                if lanes.any() {
                    is_used = true;
                    for (moved, pair) in moves.iter_mut().zip(pairs) {
                        *moved += pair.only_if(lanes);
                    }
                }
            }
            if !is_used {
                continue;
            }
            keep(lanes(&self.window[self.window.len() - 1]), moves, &mut self.latest_moves);
            for row in moves.chunks_exact_mut(states) {
                for ((moved, &prior), &total) in row.iter_mut().zip(at_random).zip(totals) {
                    *moved += if is_reactive {
                        (total + prior) / (self.window.len() + 1) as f64
                    } else {
                        P::splat(prior)
                    };
                }
                normalise(row);
            }
            for (seen, pairs) in
                self.window.iter().zip(self.steps.chunks_exact_mut(states * states))
            {
                keep(lanes(seen), moves, pairs);
            }
        }
    }

    /// Adds, for each round and state, how well one side's payoffs fit. A Gaussian's variance is pooled.
    #[inline(always)]
    fn add_log_likelihoods(&mut self, states: usize, is_own: bool, node: &PayoffNode<P>) {
        let is_discrete = self.shape.is_discrete && !node.is_known();
        let (mut lowest, mut highest) = extremes(&node.means);
        let mut count = P::zero();
        self.errors.fill(P::zero());
        for (seen, errors) in self.window.iter().zip(self.errors.chunks_exact_mut(states)) {
            let Some(paid) = side(seen, is_own) else { continue };
            (lowest, highest) = (lowest.min(paid.payoff), highest.max(paid.payoff));
            for action in 0..self.actions {
                let (payoff, lanes) = paid.with(action);
                if !lanes.any() {
                    continue;
                }
                count += P::indicator(lanes);
                for (state, error) in errors.iter_mut().enumerate() {
                    let cell = state * self.actions + action;
                    let misfit = if is_discrete {
                        let mut alike = P::zero();
                        for (other, chances) in
                            self.window.iter().zip(self.posteriors.chunks_exact(states))
                        {
                            let Some(other) = side(other, is_own) else { continue };
                            let (other, was_seen) = other.with(action);
                            alike += chances[state].only_if(was_seen & other.equals(payoff));
                        }
                        -(alike.over_or_zero(node.cells[cell].0) + LEAST_CHANCE).ln()
                    } else {
                        (payoff - node.means[cell]) * (payoff - node.means[cell])
                    };
                    *error += misfit.only_if(lanes);
                }
            }
        }
        let mut weight = P::one();
        if !is_discrete {
            let mut squares = P::zero();
            for (&error, &chance) in self.errors.iter().zip(&self.posteriors) {
                squares += error * chance;
            }
            // The second term keeps rounding from passing for evidence when all payoffs are equal.
            let least = (highest - lowest) * LEAST_SPREAD + highest.abs() * 1e-9;
            weight = P::splat(0.5).over_or_zero(squares.over_or_zero(count) + least * least);
        }
        for (likelihood, &error) in self.likelihoods.iter_mut().zip(&self.errors) {
            *likelihood = *likelihood - error * weight;
        }
    }

    /// At order 0 the rounds are independent draws.
    #[inline(always)]
    fn infer_draws(&mut self, states: usize, Evidence { at_random, totals, .. }: &Evidence<P>) {
        let rounds = self.likelihoods.chunks_exact_mut(states);
        for (likelihoods, chances) in rounds.zip(self.posteriors.chunks_exact_mut(states)) {
            logit_in_place(likelihoods, P::one());
            for (state, chance) in chances.iter_mut().enumerate() {
                *chance = (totals[state] + at_random[state]) * likelihoods[state];
            }
            normalise(chances);
        }
    }

    /// The forward and backward passes (eqs. 19 to 24).
    #[inline(always)]
    fn infer_chain(&mut self, states: usize, at_random: &[f64]) {
        let (rounds, ahead, behind) =
            (self.window.len(), &mut self.ahead[..states], &mut self.behind[..states]);
        for (ahead, &prior) in ahead.iter_mut().zip(at_random) {
            *ahead = P::splat(prior);
        }
        for round in 0..rounds {
            let likelihoods = &mut self.likelihoods[round * states..][..states];
            logit_in_place(likelihoods, P::one());
            let filtered = &mut self.posteriors[round * states..][..states];
            for ((chance, &ahead), &likelihood) in
                filtered.iter_mut().zip(&*ahead).zip(&*likelihoods)
            {
                *chance = ahead * likelihood;
            }
            normalise(filtered);
            ahead.fill(P::zero());
            for (row, &chance) in self.steps[round * states * states..][..states * states]
                .chunks_exact_mut(states)
                .zip(&*filtered)
            {
                for (step, ahead) in row.iter_mut().zip(&mut *ahead) {
                    *step *= chance;
                    *ahead += *step;
                }
            }
            // The backward pass divides by the prediction, and no longer needs the likelihood.
            likelihoods.copy_from_slice(ahead);
        }
        self.steps[(rounds - 1) * states * states..].fill(P::zero());
        for round in (0..rounds - 1).rev() {
            for (state, behind) in behind.iter_mut().enumerate() {
                *behind = self.posteriors[(round + 1) * states + state]
                    .over_or_zero(self.likelihoods[round * states + state]);
            }
            let rows =
                self.steps[round * states * states..][..states * states].chunks_exact_mut(states);
            for (row, chance) in rows.zip(&mut self.posteriors[round * states..][..states]) {
                *chance = P::zero();
                for (pair, &behind) in row.iter_mut().zip(&*behind) {
                    *pair *= behind;
                    *chance += *pair;
                }
            }
        }
    }
}

#[inline(always)]
fn side<P>(seen: &Seen<P>, is_own: bool) -> Option<&Paid<P>> {
    if is_own { Some(&seen.own) } else { seen.theirs.as_ref() }
}

/// Copies some lanes.
#[inline(always)]
fn keep<P: Real>(lanes: P::Mask, from: &[P], to: &mut [P]) {
    if lanes.any() {
        for (to, &from) in to.iter_mut().zip(from) {
            *to = P::select(lanes, from, *to);
        }
    }
}
