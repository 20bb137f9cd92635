use sbn_core::distribution::dirichlet_quadrature;
use sbn_core::lanes::Real;

use super::{Belief, Inference, Steps};

/// A belief whose posterior about the others' next profile is a Dirichlet distribution.
pub trait Dirichlet<R: Real>: Belief<R> {
    /// Each profile's count, the prior's included, and their positive sum.
    fn counts(&self) -> (&[R], R);
    /// What an action pays against a profile.
    fn payoff(&self, profile: usize, action: usize) -> R;
}

/// Averages the response over the posterior (PI), by a fixed quadrature.
pub struct Posterior<R> {
    mean: Vec<R>,
    node: Vec<R>,
}

impl<R: Real> Posterior<R> {
    /// Working memory for this many actions.
    pub fn new(actions: usize) -> Self {
        Self { mean: vec![R::zero(); actions], node: vec![R::zero(); actions] }
    }
}

impl<R: Real, B: Dirichlet<R>> Inference<R, B> for Posterior<R> {
    #[inline(always)]
    fn policy(&mut self, belief: &mut B, steps: &impl Steps<R, B>, probabilities: &mut [R]) {
        belief.expected_payoffs(&mut self.mean);
        probabilities.fill(R::zero());
        let (counts, rounds) = belief.counts();
        for (step, share) in dirichlet_quadrature(rounds) {
            let share = share.max(R::zero()) / rounds;
            for (profile, &count) in counts.iter().enumerate() {
                for (action, (node, &mean)) in self.node.iter_mut().zip(&self.mean).enumerate() {
                    *node = mean - step * (mean - belief.payoff(profile, action));
                }
                steps.apply(belief, &mut self.node);
                for (probability, &response) in probabilities.iter_mut().zip(&self.node) {
                    *probability += count * share * response;
                }
            }
        }
    }
}
