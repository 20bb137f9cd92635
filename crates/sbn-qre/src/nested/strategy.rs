//! One player's strategy, and the sweeps of their tree. It is kept as the logarithm of behaviour, since
//! raw scores would lose the digits that low temperatures need.
//!
//! The *response* to a score for each sequence is the nested-logit choice among them. Its
//! derivative, `H`, is two sweeps with no logarithm and no division by a probability:
//! [`centre`](Strategy::centre), then [`spread`](Strategy::spread).

use sbn_core::lanes::{LANES, Pack, Vector};

use super::packs::{at, at_mut, gather, highest_lane, scatter_add, sum_of_lanes};
use super::treeplex::{Bundle, Treeplex};

/// What differs between the two kinds of bundle.
impl Bundle {
    /// The sum over each information set, in all its lanes.
    #[inline(always)]
    fn sum<V: Vector>(&self, by_lane: V) -> V {
        if self.along > 0 { V::splat(sum_of_lanes(by_lane)) } else { by_lane }
    }

    #[inline(always)]
    fn inherited<V: Vector>(&self, values: &[Pack]) -> V {
        if self.along > 0 {
            V::splat(at(values, self.parents[0]))
        } else {
            gather(values, &self.parents)
        }
    }

    #[inline(always)]
    fn hand_up<V: Vector>(&self, values: &mut [Pack], worth: V) {
        if self.along > 0 {
            *at_mut(values, self.parents[0]) += worth.lane(0);
        } else {
            scatter_add(values, &self.parents, worth);
        }
    }

    /// The lanes of the last pack that hold an action.
    #[inline(always)]
    fn used_at_end<V: Vector>(&self) -> V::Mask {
        let used = (self.along as usize + LANES - 1) % LANES + 1;
        V::load(&Pack([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])).below(V::splat(used as f64))
    }
}

/// How far a strategy is from a response.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Distance {
    /// The largest difference of any action's probability.
    pub residual: f64,
    /// Each information set's divergence, and 1, summed with temperature times reach as weight.
    /// Over both players the first is the duality gap.
    pub gap: f64,
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Strategy<'a> {
    pub tree: &'a Treeplex,
    /// A pack for each bundle.
    pub temperatures: Vec<Pack>,
    pub logarithms: Vec<Pack>,
    behaviour: Vec<Pack>,
    /// The product of the player's own probabilities along each sequence.
    pub plan: Vec<Pack>,
}

impl<'a> Strategy<'a> {
    /// Logarithms of 0 stand for uniform play until the first [`adopt`](Self::adopt).
    pub fn new(tree: &'a Treeplex) -> Self {
        let temperatures = vec![Pack::splat(1.0); tree.bundles.len()];
        Self {
            tree,
            temperatures,
            logarithms: tree.zeros(),
            behaviour: tree.zeros(),
            plan: tree.zeros(),
        }
    }

    pub fn probability(&self, sequence: usize) -> f64 {
        at(&self.behaviour, self.tree.slots[sequence])
    }

    /// Takes up the behaviour that `logarithms` describe, normalised within each information set.
    pub fn adopt<V: Vector>(&mut self) {
        respond::<V, false>(
            self.tree,
            &self.temperatures,
            &mut self.logarithms,
            &mut self.behaviour,
        );
        self.multiply_out::<V>();
    }

    /// Takes up the response to the scores in `logarithms`.
    pub fn respond<V: Vector>(&mut self) {
        respond::<V, true>(
            self.tree,
            &self.temperatures,
            &mut self.logarithms,
            &mut self.behaviour,
        );
        self.multiply_out::<V>();
    }

    /// Adds to `scores` those to which the present strategy is the response.
    pub fn add_own_scores<V: Vector>(&self, scores: &mut [Pack]) {
        V::vectorize(
            #[inline(always)]
            || {
                for (bundle, temperature) in
                    self.tree.bundles.iter().zip(V::view(&self.temperatures))
                {
                    let logarithms = V::view(&self.logarithms[bundle.packs()]);
                    for (score, &own) in
                        V::view_mut(&mut scores[bundle.packs()]).iter_mut().zip(logarithms)
                    {
                        *score += own * *temperature;
                    }
                }
            },
        )
    }

    fn multiply_out<V: Vector>(&mut self) {
        self.plan[0].0[0] = 1.0;
        V::vectorize(
            #[inline(always)]
            || {
                for bundle in &self.tree.bundles {
                    let reach: V = bundle.inherited(&self.plan);
                    let behaviour = V::view(&self.behaviour[bundle.packs()]);
                    for (plan, &own) in
                        V::view_mut(&mut self.plan[bundle.packs()]).iter_mut().zip(behaviour)
                    {
                        *plan = reach * own;
                    }
                }
            },
        )
    }

    /// Compares the strategy with the response to `scores`, and leaves in those the change of score
    /// that would turn the one into the other.
    pub fn compare<V: Vector>(&self, scores: &mut [Pack], scratch: &mut [Pack]) -> Distance {
        respond::<V, true>(self.tree, &self.temperatures, scores, scratch);
        scores[0] = Pack::default();
        V::vectorize(
            #[inline(always)]
            || {
                let [mut residual, mut gap, mut weight] = [V::zero(); 3];
                for (bundle, &temperature) in
                    self.tree.bundles.iter().zip(V::view(&self.temperatures))
                {
                    let reach = bundle.inherited::<V>(&self.plan) * temperature;
                    let own = V::view(&self.logarithms[bundle.packs()]).iter();
                    let own = own.zip(V::view(&self.behaviour[bundle.packs()]));
                    let response = V::view_mut(&mut scores[bundle.packs()]).iter_mut();
                    let response = response.zip(V::view(&scratch[bundle.packs()]));
                    for ((score, &wanted), (&logarithm, &played)) in response.zip(own) {
                        let (difference, log_ratio) = (wanted - played, *score - logarithm);
                        residual = residual.max(difference.abs());
                        gap += reach * (difference - played * log_ratio);
                        weight += reach * played;
                        *score = temperature * log_ratio;
                    }
                }
                let gap = sum_of_lanes(gap);
                let residual = if gap.is_finite() { highest_lane(residual) } else { f64::INFINITY };
                Distance { residual, gap, weight: sum_of_lanes(weight) }
            },
        )
    }

    /// Turns scores into each action's advantage over the average at its information set.
    pub fn centre<V: Vector>(&self, scores: &mut [Pack]) {
        V::vectorize(
            #[inline(always)]
            || {
                for bundle in self.tree.bundles.iter().rev() {
                    let (own, mut mean) = (V::view_mut(&mut scores[bundle.packs()]), V::zero());
                    for (&score, &rate) in own.iter().zip(V::view(&self.behaviour[bundle.packs()]))
                    {
                        mean += score * rate;
                    }
                    let mean = bundle.sum(mean);
                    for score in own {
                        *score = *score - mean;
                    }
                    bundle.hand_up(scores, mean);
                }
            },
        );
        scores[0] = Pack::default();
    }

    /// The change of plan that some advantages cause, and its product with them.
    pub fn spread<V: Vector>(&self, advantages: &[Pack], change: &mut [Pack]) -> f64 {
        change[0] = Pack::default();
        V::vectorize(
            #[inline(always)]
            || {
                let mut product = V::zero();
                for (bundle, &temperature) in
                    self.tree.bundles.iter().zip(V::view(&self.temperatures))
                {
                    let (above, precision) =
                        (bundle.inherited::<V>(change), V::one() / temperature);
                    let own = V::view(&self.behaviour[bundle.packs()]).iter();
                    let own = own.zip(V::view(&self.plan[bundle.packs()]));
                    let moved = V::view_mut(&mut change[bundle.packs()]).iter_mut();
                    let moved = moved.zip(V::view(&advantages[bundle.packs()]));
                    for ((change, &advantage), (&rate, &plan)) in moved.zip(own) {
                        let here = plan * advantage * precision;
                        *change = rate * above + here;
                        product += here * advantage;
                    }
                }
                sum_of_lanes(product)
            },
        )
    }

    /// Both halves of `H`. It leaves advantages in `scores`.
    pub fn differentiate<V: Vector>(&self, scores: &mut [Pack], change: &mut [Pack]) -> f64 {
        self.centre::<V>(scores);
        self.spread::<V>(scores, change)
    }

    /// For each information set, minus the sum of `adjoint` times the log of the probabilities.
    pub fn surprise<V: Vector>(&self, adjoint: &[Pack], by_bundle: &mut [Pack]) {
        V::vectorize(
            #[inline(always)]
            || {
                for (bundle, surprise) in self.tree.bundles.iter().zip(V::view_mut(by_bundle)) {
                    let (mut sum, logarithms) =
                        (V::zero(), V::view(&self.logarithms[bundle.packs()]));
                    for (&adjoint, &logarithm) in
                        V::view(&adjoint[bundle.packs()]).iter().zip(logarithms)
                    {
                        sum += adjoint * logarithm;
                    }
                    *surprise = -bundle.sum(sum);
                }
            },
        )
    }
}

/// Turns scores into the logarithms of the response, leaves first. Unless it is `NESTED`, each
/// information set is on its own, at temperature 1.
fn respond<V: Vector, const NESTED: bool>(
    tree: &Treeplex,
    temperatures: &[Pack],
    scores: &mut [Pack],
    behaviour: &mut [Pack],
) {
    V::vectorize(
        #[inline(always)]
        || {
            for (bundle, &temperature) in tree.bundles.iter().zip(V::view(temperatures)).rev() {
                let own = V::view_mut(&mut scores[bundle.packs()]);
                let rates = V::view_mut(&mut behaviour[bundle.packs()]);
                let (last, used) = (own.len() - 1, bundle.used_at_end::<V>());
                own[last] = V::select(used, own[last], V::splat(f64::NEG_INFINITY));
                let mut best = own[last];
                for &score in &own[..last] {
                    best = best.max(score);
                }
                if bundle.along > 0 {
                    best = V::splat(highest_lane(best));
                }
                let (precision, mut total) =
                    (if NESTED { V::one() / temperature } else { V::one() }, V::zero());
                for (score, rate) in own.iter_mut().zip(&mut *rates) {
                    *score = (*score - best) * precision;
                    *rate = score.exp();
                    total += *rate;
                }
                let total = bundle.sum(total);
                let (scale, log_total) = (V::one() / total, total.ln());
                for (score, rate) in own.iter_mut().zip(rates) {
                    (*score, *rate) = (*score - log_total, *rate * scale);
                }
                own[last] = own[last].only_if(used);
                if NESTED {
                    bundle.hand_up(scores, best + temperature * log_total);
                }
            }
        },
    );
    scores[0] = Pack::default();
}
