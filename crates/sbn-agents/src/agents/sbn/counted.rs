//! The network when the others' actions are observed: its sufficient statistics are counts.

use std::collections::VecDeque;

use sbn_core::lanes::{LANES, Real};

use super::Shape;
use super::evidence::{Evidence, Seen};
use crate::network::Contexts;

pub(super) struct Counted<P> {
    shape: Shape,
    contexts: Contexts,
    /// The context of each lane.
    current: [usize; LANES],
    /// For each context and lane, the profiles that have followed it, and how often.
    followers: Vec<Vec<(usize, f64)>>,
    /// The rounds that are yet to be forgotten, with their profiles and contexts.
    window: VecDeque<(Seen<P>, P, [usize; LANES])>,
    /// Profile by profile, then lane by lane.
    counts: Vec<f64>,
}

impl<P: Real> Counted<P> {
    pub fn new(shape: Shape, profiles: usize) -> Self {
        Self {
            shape,
            contexts: Contexts::new(shape.order),
            current: [0; LANES],
            followers: vec![Vec::new(); P::WIDTH],
            window: VecDeque::new(),
            counts: vec![0.0; profiles * P::WIDTH],
        }
    }

    #[inline(always)]
    pub fn learn(&mut self, seen: Seen<P>, profile: P, evidence: &mut Evidence<P>) {
        let (round, profiles) = ((seen, profile, self.current), evidence.counts.len() as f64);
        let is_full = self.shape.memory > 0 && self.window.len() == self.shape.memory;
        let oldest = if is_full { self.window.pop_front() } else { None };
        for (round, sign) in [(Some(&round), 1.0), (oldest.as_ref(), -1.0)] {
            if let Some(round) = round {
                self.count(round, sign, evidence);
            }
        }
        let event =
            if self.shape.is_reactive { round.0.own.action * profiles + profile } else { profile };
        for lane in 0..P::WIDTH {
            self.current[lane] = self.contexts.after(self.current[lane], event.lane(lane) as u32);
        }
        self.followers.resize_with(self.contexts.count() * P::WIDTH, Vec::new);
        if self.shape.memory > 0 {
            self.window.push_back(round);
        }
    }

    #[inline(always)]
    fn count(
        &mut self,
        (seen, profile, contexts): &(Seen<P>, P, [usize; LANES]),
        sign: f64,
        evidence: &mut Evidence<P>,
    ) {
        // The counts are written afresh before they are next read, so they can hold the round's weights.
        let mut weights = std::mem::take(&mut evidence.counts);
        for (state, weight) in weights.iter_mut().enumerate() {
            *weight = P::splat(sign).only_if(profile.is(state));
        }
        evidence.add(seen, &weights);
        evidence.counts = weights;
        for (lane, context) in contexts.iter().enumerate().take(P::WIDTH) {
            let (followers, profile) =
                (&mut self.followers[context * P::WIDTH + lane], profile.lane(lane) as usize);
            match followers.iter_mut().find(|(known, _)| *known == profile) {
                Some((_, count)) => *count += sign,
                None => followers.push((profile, sign)),
            }
        }
    }

    #[inline(always)]
    pub fn weigh(&mut self, evidence: &mut Evidence<P>) {
        self.counts.fill(0.0);
        for lane in 0..P::WIDTH {
            for &(profile, count) in &self.followers[self.current[lane] * P::WIDTH + lane] {
                self.counts[profile * P::WIDTH + lane] = count;
            }
        }
        for (count, lanes) in evidence.counts.iter_mut().zip(self.counts.chunks_exact(P::WIDTH)) {
            *count = P::from_fn(|lane| lanes[lane]);
        }
        evidence.estimate();
    }
}
