//! Past payoffs, for the agents that decide by a small sample of them.

use std::collections::VecDeque;

use sbn_core::lanes::{LANES, Real};

use crate::{Parameter, Preset};

pub const MEMORY: Parameter = Parameter::whole(
    "memory",
    "how many of an action's latest payoffs can be sampled",
    Preset::Value(10_000.0),
    (1, 1_000_000),
    12,
);

/// One action's payoffs in each lane.
#[derive(Clone)]
pub struct Recall<R> {
    payoffs: [VecDeque<f64>; LANES],
    memory: usize,
    count: R,
    /// Of all of them, forgotten ones too.
    pub mean: R,
    pub latest: R,
}

impl<R: Real> Recall<R> {
    pub fn new(memory: usize) -> Self {
        let zero = R::zero();
        Self { payoffs: Default::default(), memory, count: zero, mean: zero, latest: zero }
    }

    #[inline(always)]
    pub fn add(&mut self, payoff: R, lanes: R::Mask) {
        let added = R::indicator(lanes);
        for (lane, payoffs) in self.payoffs.iter_mut().enumerate().take(R::WIDTH) {
            if added.lane(lane) == 1.0 {
                payoffs.truncate(self.memory - 1);
                payoffs.push_front(payoff.lane(lane));
            }
        }
        self.count += added;
        self.mean += added * (payoff - self.mean) / self.count.max(R::one());
        self.latest = R::select(lanes, payoff, self.latest);
    }

    /// The payoff that a uniform draw selects; 0 if there is none.
    #[inline(always)]
    pub fn sample(&self, uniform: R) -> R {
        let place = uniform * self.count.min(R::splat(self.memory as f64));
        R::from_fn(|lane| {
            self.payoffs[lane].get(place.lane(lane) as i32 as usize).map_or(0.0, |&payoff| payoff)
        })
    }
}
