//! HMP's fits, each made once.
//!
//! A fit depends only on the window's *pattern*: which rounds share an action, and which share a
//! payoff too. So a fit serves every game and precision, and a decision is a look-up.

use std::hint::cold_path;
use std::sync::OnceLock;

use sbn_core::hmm::{Ensemble, Observation, Settings};
use sbn_core::lanes::{LANES, Real};
use xxhash_rust::xxh3::xxh3_64;

use super::Remembered;

const STARTS: usize = 16;
/// A set of 16 starts moves choice rates by about 0.005. Of seeds 0 to 7, this one plays most like
/// 512 starts in the example gamble and market entry game. No human data had a part in the choice.
const SEED: u64 = 5;
/// The pseudo-count settles the 0/0 of a state that is never visited.
const EM: Settings = Settings { iterations: 60, tolerance: 0.0, prior: 1e-12 };
/// The numbers of longer patterns do not fit an `f64`, so those are hashed.
const LONGEST_NUMBERED: usize = 14;
const MOST_SLOTS: usize = 1 << 18;
/// Bounds the cache of a long memory, at 64 MB of chances.
const MOST_CHANCES: usize = 1 << 23;
/// How many slots a pattern may try before it goes uncached.
const PROBES: usize = 8;

/// A lag longer than any window.
pub(super) const NEVER: f64 = 1e6;

/// How many rounds before a round its action, and its pair of action and payoff, last occurred.
#[derive(Clone, Copy)]
pub(super) struct Lags<R> {
    pub action: R,
    pub pair: R,
}

struct Fitted {
    pattern: u64,
    chances: Box<[f64]>,
}

/// Aligned to keep the reference count, which threads write, away from what they read.
#[repr(align(128))]
pub(super) struct Forecaster {
    size: (usize, usize),
    ensemble: Ensemble,
    longest_numbered: usize,
    cached: bool,
    /// A table that threads fill without locks. Its size is fixed, and so is its memory.
    slots: Box<[OnceLock<Fitted>]>,
    /// A pattern's first slot is its number times this, shifted down by `shift`.
    multiplier: u64,
    shift: u32,
}

impl Forecaster {
    pub fn new((memory, states): (usize, usize), cached: bool) -> Self {
        let longest_numbered = if cached { memory.min(LONGEST_NUMBERED) } else { 0 };
        let patterns =
            (0..longest_numbered as u64).rev().fold(1, |count, p| count * (2 * p + 1) + 1);
        let (slots, multiplier, shift) = if patterns <= MOST_SLOTS as u64 {
            (patterns as usize, 1, 0)
        } else {
            let bits = MOST_SLOTS.min(MOST_CHANCES / memory).ilog2();
            (1 << bits, 0x9E37_79B9_7F4A_7C15, 64 - bits)
        };
        Self {
            size: (memory, states),
            ensemble: Ensemble::new(states, memory, STARTS, SEED, EM)
                .expect("the parameters' domains fit"),
            longest_numbered,
            cached,
            slots: (0..slots + PROBES).map(|_| OnceLock::new()).collect(),
            multiplier,
            shift,
        }
    }

    /// The memory and the number of states.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// Sets the chance of each round in the window.
    #[inline(always)]
    pub fn forecast<R: Real>(&self, window: &mut [Remembered<R>]) {
        if window.is_empty() {
            return;
        }
        let pattern =
            if window.len() <= self.longest_numbered { Some(number(window)) } else { None };
        let mut chances: [&[f64]; LANES] = [&[]; LANES];
        let mut complete = pattern.is_some();
        if let Some(pattern) = pattern {
            for (lane, chances) in chances.iter_mut().enumerate().take(R::WIDTH) {
                let pattern = whole(pattern, lane);
                match self.slots[self.first_slot(pattern)].get() {
                    Some(fitted) if fitted.pattern == pattern => {
                        *chances = &fitted.chances[..window.len()]
                    }
                    _ => complete = false,
                }
            }
        }
        if complete {
            return spread(&chances, window);
        }
        cold_path();
        let mut fresh: [Box<[f64]>; LANES] = Default::default();
        for (lane, (chances, fresh)) in
            chances.iter_mut().zip(&mut fresh).enumerate().take(R::WIDTH)
        {
            if chances.is_empty() {
                let lags = &mut window.iter().map(|round| {
                    [round.lags.action, round.lags.pair].map(|lag| lag.lane(lane) as usize)
                });
                *chances =
                    self.find_or_fit(pattern.map(|pattern| whole(pattern, lane)), lags, fresh);
            }
        }
        spread(&chances, window);
    }

    #[inline(always)]
    fn first_slot(&self, pattern: u64) -> usize {
        (pattern.wrapping_mul(self.multiplier) >> self.shift) as usize
    }

    #[inline(never)]
    fn find_or_fit<'a>(
        &'a self,
        pattern: Option<u64>,
        lags: &mut dyn Iterator<Item = [usize; 2]>,
        fresh: &'a mut Box<[f64]>,
    ) -> &'a [f64] {
        let lags: Vec<_> = lags.collect();
        if let Some(pattern) = pattern.or_else(|| self.cached.then(|| hash(&lags))) {
            for slot in &self.slots[self.first_slot(pattern)..][..PROBES] {
                let fitted = slot.get_or_init(|| Fitted { pattern, chances: self.fit(&lags) });
                if fitted.pattern == pattern {
                    return &fitted.chances;
                }
            }
        }
        *fresh = self.fit(&lags);
        fresh
    }

    /// Numbers actions and payoffs by first appearance, so that relabelling them changes no fit.
    fn fit(&self, lags: &[[usize; 2]]) -> Box<[f64]> {
        let (mut pairs, mut alphabets): (Vec<(usize, usize)>, Vec<usize>) = Default::default();
        let mut firsts = Vec::new();
        for (position, &[action_lag, pair_lag]) in lags.iter().enumerate() {
            if pair_lag <= position {
                pairs.push(pairs[position - pair_lag]);
                continue;
            }
            let action = position
                .checked_sub(action_lag)
                .map_or(alphabets.len(), |earlier| pairs[earlier].0);
            alphabets.resize(alphabets.len().max(action + 1), 0);
            pairs.push((action, alphabets[action]));
            alphabets[action] += 1;
            firsts.push(position);
        }
        let sequence: Vec<_> =
            pairs.iter().map(|&(action, payoff)| Observation::new(action, payoff)).collect();
        let forecast =
            self.ensemble.forecast(&alphabets, &sequence).expect("a window fits its alphabets");
        let mut chances = vec![0.0; pairs.len()];
        for position in firsts {
            let (action, payoff) = pairs[position];
            chances[position] = forecast[alphabets[..action].iter().sum::<usize>() + payoff];
        }
        chances.into()
    }
}

/// The number of a window's pattern. The round at position `p` has one of `2p + 1` codes: a new
/// action, or a lag to its action, or a lag to its pair. Counting codes from 1 keeps lengths apart.
#[inline(always)]
fn number<R: Real>(window: &[Remembered<R>]) -> R {
    let (mut number, mut place, mut position) = (R::zero(), R::one(), R::zero());
    for Remembered { lags, .. } in window {
        let new_pair = lags.action.only_if(!position.below(lags.action));
        number +=
            (R::select(position.below(lags.pair), new_pair, lags.pair + position) + 1.0) * place;
        place *= position + position + 1.0;
        position += R::one();
    }
    number
}

/// Stands in for the number of a long pattern, and is above every number. A new pattern has the
/// hash of one in a full table less than once in 1e13.
fn hash(lags: &[[usize; 2]]) -> u64 {
    // How far a lag reaches past the start of the window is no part of the pattern.
    let within = lags.iter().zip(1..).flat_map(|(lags, most)| lags.map(|lag| lag.min(most)));
    let bytes: Vec<u8> = within.flat_map(|lag| (lag as u16).to_le_bytes()).collect();
    xxh3_64(&bytes) | 1 << 63
}

/// A lane's whole number below 2^52, without the cost of a saturating cast.
#[inline(always)]
fn whole<R: Real>(number: R, lane: usize) -> u64 {
    const TWO_TO_52: u64 = 1 << 52;
    (number + TWO_TO_52 as f64).lane(lane).to_bits() % TWO_TO_52
}

#[inline(always)]
fn spread<R: Real>(chances: &[&[f64]; LANES], window: &mut [Remembered<R>]) {
    assert!(chances[..R::WIDTH].iter().all(|chances| chances.len() == window.len()));
    for (position, round) in window.iter_mut().enumerate() {
        round.chance = R::from_fn(|lane| chances[lane][position]);
    }
}
