//! Plays a batch through and keeps its block statistics.

use std::ops::Range;

use sbn_core::lanes::{Kernel, LANES, Pack, Vector, dispatch};
use sbn_core::play::Actions;

use super::Plan;
use super::batch::Batch;
use crate::EvalError;
use crate::statistics::{Moments, statistics_of};

/// For each point, the statistics of some runs: block by block, then group by group.
pub(super) fn play(
    plan: &Plan,
    points: Range<usize>,
    runs: Range<u64>,
) -> Result<Vec<Vec<Moments>>, EvalError> {
    play_into(plan, points, runs, |moments: &mut Moments, means| moments.merge(Moments::of(means)))
}

/// The same at the first point, with a value for each run.
pub(crate) fn each_run(plan: &Plan, runs: Range<u64>) -> Result<Vec<Vec<f64>>, EvalError> {
    Ok(play_into(plan, 0..1, runs, Vec::extend_from_slice)?.swap_remove(0))
}

/// `keep` gets a statistic of each bundle's runs in turn.
fn play_into<T: Clone + Default>(
    plan: &Plan,
    points: Range<usize>,
    runs: Range<u64>,
    keep: impl Fn(&mut T, &[f64]),
) -> Result<Vec<Vec<T>>, EvalError> {
    let mut batch = Batch::new(plan, points.clone(), &runs, plan.read());
    let (slots, per_block) = (batch.slots, plan.statistics_per_block());
    let mut moments = vec![Vec::with_capacity(plan.blocks() * per_block); points.len()];
    // Statistic by statistic, then slot by slot.
    let mut sums = vec![Pack::default(); per_block * slots];
    for first in (0..plan.rounds()).step_by(plan.block()) {
        let rounds = first..plan.rounds().min(first + plan.block());
        for round in rounds.clone() {
            batch.play_round()?;
            if round == 0 {
                batch.last_actions.clone_from(&batch.round.actions);
            }
            dispatch(Count { plan, batch: &batch, sums: &mut sums });
        }

        let comparable = (rounds.len() - usize::from(first == 0)).max(1);
        let choices = plan.groups.iter().flat_map(|(group, people)| {
            let lengths = std::iter::repeat_n(rounds.len(), plan.statistics_of(*group) - 1)
                .chain([comparable]);
            lengths.map(|rounds| rounds as f64 * people.len() as f64)
        });
        for (sums, choices) in sums.chunks_exact_mut(slots).zip(choices) {
            for (bundles, moments) in sums.chunks_exact_mut(slots / points.len()).zip(&mut moments)
            {
                let statistic = moments.push_mut(T::default());
                for (sum, run) in bundles.iter_mut().zip(runs.clone().step_by(LANES)) {
                    let means = std::mem::take(sum).0.map(|sum| sum / choices);
                    keep(statistic, &means[..LANES.min((runs.end - run) as usize)]);
                }
            }
        }
    }
    Ok(moments)
}

struct Count<'a> {
    plan: &'a Plan<'a>,
    batch: &'a Batch<'a>,
    sums: &'a mut [Pack],
}

impl Kernel for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { plan, batch: Batch { slots, round, last_actions, .. }, sums } = self;
        let (slots, mut sums) = (*slots, V::view_mut(sums));
        for (group, people) in &plan.groups {
            let own;
            let actions = plan.settings[group.role].actions;
            (own, sums) = sums.split_at_mut(plan.statistics_of(*group) * slots);
            for person in people.clone() {
                let choices = &V::view(&round.actions)[person * slots..][..slots];
                let last = &V::view(last_actions)[person * slots..][..slots];
                let paid = &V::view(&round.payoffs)[person * slots..][..slots];
                for slot in 0..slots {
                    tally_choice(
                        actions,
                        [choices[slot], last[slot], paid[slot]],
                        #[inline(always)]
                        |statistic, value| own[statistic * slots + slot] += value,
                    );
                }
            }
        }
    }
}

/// Tells `add` what a choice, after the last one and with its payoff, adds to each of a group's statistics.
#[inline(always)]
pub(crate) fn tally_choice<V: Vector>(
    actions: Actions,
    [choice, last, payoff]: [V; 3],
    mut add: impl FnMut(usize, V),
) {
    let (option, count) = (actions.option(choice), statistics_of(actions));
    for each in 0..actions.count() {
        add(each, V::indicator(option.is(each)));
    }
    if actions.is_interval() {
        add(actions.count(), choice);
    }
    add(count - 2, payoff);
    add(count - 1, V::indicator(!option.equals(actions.option(last))));
}
