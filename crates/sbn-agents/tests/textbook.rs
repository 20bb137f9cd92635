//! Each agent against its rule as the textbooks write it. The first two tests are the paper's
//! Theorems 1 and 2.

mod common;

use common::{Matrix, assert_close};
use sbn_core::play::{Feedback, Information, Setting};
use sbn_core::random::Stream;

type History = [(usize, usize)];

fn shares(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let weights: Vec<f64> = weights.collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn logit(values: &[f64], precision: f64) -> Vec<f64> {
    shares(values.iter().map(|value| (precision * value).exp()))
}

fn best(values: &[f64]) -> Vec<f64> {
    shares(values.iter().map(|value| f64::from(values.iter().all(|other| *other <= value + 1e-9))))
}

fn against(game: &Matrix, belief: &[f64]) -> Vec<f64> {
    game.own
        .iter()
        .map(|row| row.iter().zip(belief).map(|(payoff, chance)| payoff * chance).sum())
        .collect()
}

/// Checks an agent after every round of random games against a rule that sees the whole history.
#[track_caller]
fn check(agent: &str, rule: impl Fn(&Matrix, &History) -> Vec<f64>) {
    check_in(agent, Matrix::setting, rule);
}

#[track_caller]
fn check_in(
    agent: &str,
    setting: impl Fn(&Matrix) -> Setting,
    rule: impl Fn(&Matrix, &History) -> Vec<f64>,
) {
    let mut stream = Stream::new(1, [0; 3]);
    for (actions, others) in [(2, 2), (2, 2), (3, 2), (2, 4), (5, 3)] {
        let game = Matrix::random(&mut stream, actions, others, 1.0);
        let history = game.history(&mut stream, 60);
        for (t, policy) in
            game.policies_of(&agent.parse().unwrap(), &setting(&game), &history).iter().enumerate()
        {
            assert_close(policy, &rule(&game, &history[..t]), 1e-11);
        }
    }
}

fn forgone_only(game: &Matrix) -> Setting {
    Setting {
        feedback: Feedback::NONE.with(Information::Forgone),
        ..Setting::unknown_game(game.setting().actions)
    }
}

/// Eq. 5, with Roth and Erev's start: each action's attraction and its count.
fn reinforced(game: &Matrix, history: &History, strength: f64) -> Vec<(f64, f64)> {
    let (setting, start) = (game.setting(), strength / game.own.len() as f64);
    let floor = setting.payoff_range.unwrap().0;
    let mut attractions =
        vec![(start * (setting.mean_payoff.unwrap() - floor), start); game.own.len()];
    for &(action, other) in history {
        attractions[action].0 += game.own[action][other] - floor;
        attractions[action].1 += 1.0;
    }
    attractions
}

#[test]
fn theorem_1_reinforcement_learning_is_the_network_with_maximum_likelihood() {
    check("brl:strength=9", |game, history| {
        shares(reinforced(game, history, 9.0).iter().map(|a| a.0))
    });
    check("arl:strength=3", |game, history| {
        shares(reinforced(game, history, 3.0).iter().map(|a| a.0 / a.1))
    });
}

/// Eq. 18.
fn conditional_belief(game: &Matrix, history: &History, order: usize, prior: f64) -> Vec<f64> {
    let others: Vec<usize> = history.iter().map(|round| round.1).collect();
    let followed = |next: usize| {
        others
            .windows(order + 1)
            .filter(|run| others.ends_with(&run[..order]) && run[order] == next)
            .count()
    };
    shares(
        (0..game.theirs.len()).map(|next| followed(next) as f64 + prior / game.theirs.len() as f64),
    )
}

#[test]
fn theorem_2_fictitious_play_is_the_network_with_a_best_response() {
    check("fp:prior=2", |game, history| {
        best(&against(game, &conditional_belief(game, history, 0, 2.0)))
    });
    check("sfp:prior=2,precision=0.7", |game, history| {
        logit(&against(game, &conditional_belief(game, history, 0, 2.0)), 0.7)
    });
    for order in [0, 1, 2, 3, 40] {
        check(&format!("cfp:order={order},prior=0.5"), |game, history| {
            best(&against(game, &conditional_belief(game, history, order, 0.5)))
        });
    }
    check("cap", |game, history| {
        best(&against(
            game,
            &conditional_belief(game, &history[history.len().saturating_sub(1)..], 0, 1e-12),
        ))
    });
}

#[test]
fn fictitious_play_runs_on_forgone_payoffs_alone() {
    let equation_4 = |game: &Matrix, history: &History| {
        best(
            &game
                .own
                .iter()
                .map(|row| history.iter().map(|round| row[round.1]).sum())
                .collect::<Vec<_>>(),
        )
    };
    check_in("fp", forgone_only, equation_4);
}

#[test]
fn nrl_follows_the_competition_baseline() {
    check("nrl:precision=1.1,weight=0.15", |game, history| {
        let mean = game.setting().mean_payoff.unwrap();
        let (mut values, mut spread, mut last) = (vec![mean; game.own.len()], 1.1, mean);
        for (t, &(action, other)) in (1..).map(f64::from).zip(history) {
            let payoff = game.own[action][other];
            values[action] += 0.15 * (payoff - values[action]);
            (spread, last) = ((t * spread + (payoff - last).abs()) / (t + 1.0), payoff);
        }
        logit(&values, 1.1 / spread)
    });
}

#[test]
fn nfp_follows_its_reading() {
    check("nfp:precision=3,weight=0.2", |game, history| {
        let (mut values, mut spread) = (vec![0.0; game.own.len()], 0.0);
        for &(_, other) in history {
            let paid = || game.own.iter().map(|row| row[other]);
            values = values
                .iter()
                .zip(paid())
                .map(|(value, payoff)| 0.8 * value + 0.2 * payoff)
                .collect();
            spread = 0.8 * spread
                + 0.2 * (paid().fold(f64::MIN, f64::max) - paid().fold(f64::MAX, f64::min));
        }
        logit(&values, if spread > 0.0 { 3.0 / spread } else { 0.0 })
    });
}

/// Eq. 7, with `phi` for each round and `delta` for each forgone and obtained payoff.
fn attractions(
    game: &Matrix,
    history: &History,
    mut values: Vec<f64>,
    kappa: f64,
    phi: impl Fn(usize) -> f64,
    delta: impl Fn(f64, f64) -> f64,
) -> Vec<f64> {
    let mut experience = 1.0;
    for (t, &(chosen, other)) in history.iter().enumerate() {
        let next = experience * phi(t) * (1.0 - kappa) + 1.0;
        for (action, row) in game.own.iter().enumerate() {
            let delta = delta(row[other], game.own[chosen][other]);
            values[action] = (phi(t) * experience * values[action]
                + (delta + (1.0 - delta) * f64::from(action == chosen)) * row[other])
                / next;
        }
        experience = next;
    }
    values
}

#[test]
fn ewa_follows_equation_7_and_contains_fictitious_play() {
    check("ewa:precision=0.4,phi=0.9,delta=0.3,kappa=0.25,initial=2", |game, history| {
        let start = (0..game.own.len()).map(|action| 2.0 * f64::from(action == 0)).collect();
        logit(&attractions(game, history, start, 0.25, |_| 0.9, |_, _| 0.3), 0.4)
    });
    check_in("ewa:phi=1,delta=1,kappa=0", forgone_only, |game, history| {
        game.policies_of(&"sfp:prior=1".parse().unwrap(), &forgone_only(game), history)
            .pop()
            .unwrap()
    });
}

fn self_tuned(
    game: &Matrix,
    history: &History,
    start: Vec<f64>,
    event: impl Fn(usize) -> Vec<f64>,
) -> Vec<f64> {
    let phi = |t: usize| {
        let frequency = |k: usize| {
            history[..=t].iter().map(|round| event(round.1)[k]).sum::<f64>() / (t + 1) as f64
        };
        1.0 - event(history[t].1)
            .iter()
            .enumerate()
            .map(|(k, latest)| (frequency(k) - latest).powi(2))
            .sum::<f64>()
            / 2.0
    };
    logit(
        &attractions(game, history, start, 0.0, phi, |forgone, obtained| {
            f64::from(forgone >= obtained)
        }),
        1.0,
    )
}

#[test]
fn self_tuning_ewa_starts_from_the_cognitive_hierarchy() {
    fn up_to(game: &Matrix, level: usize) -> [Vec<f64>; 2] {
        let mirror = Matrix { own: game.theirs.clone(), theirs: game.own.clone() };
        let mut totals =
            [game, &mirror].map(|side| vec![1.0 / side.own.len() as f64; side.own.len()]);
        let mut weight = 1.0;
        for k in 1..=level {
            weight *= 1.5 / k as f64;
            let responses = [
                best(&against(game, &shares(totals[1].iter().copied()))),
                best(&against(&mirror, &shares(totals[0].iter().copied()))),
            ];
            totals = [0, 1].map(|side| {
                totals[side]
                    .iter()
                    .zip(&responses[side])
                    .map(|(total, p)| total + weight * p)
                    .collect()
            });
        }
        totals
    }
    check("stewa", |game, history| {
        let start = against(game, &shares(up_to(game, 9)[1].iter().copied()));
        self_tuned(game, history, start, |other| {
            (0..game.theirs.len()).map(|k| f64::from(k == other)).collect()
        })
    });
    check_in("stewa", forgone_only, |game, history| {
        self_tuned(game, history, vec![0.0; game.own.len()], |other| {
            best(&game.own.iter().map(|row| row[other]).collect::<Vec<_>>())
        })
    });
}

#[test]
fn mfp_averages_over_the_posterior_and_approaches_sfp() {
    let game = Matrix {
        own: vec![vec![3.0, 8.0], vec![4.0, 1.0]],
        theirs: vec![vec![7.0, 6.0], vec![2.0, 9.0]],
    };
    let history: Vec<_> = (0..2000).map(|t| (0, usize::from(t % 4 == 3))).collect();
    let [moderated, stochastic] =
        ["mfp:prior=2", "sfp:prior=2"].map(|agent| game.policies(agent, &history));
    for t in [0, 1, 2, 5, 12, 40] {
        let rights = t as i32 / 4;
        let nodes = || (0..2000).map(|node| (f64::from(node) + 0.5) / 2000.0);
        let beta = shares(nodes().map(|p| p.powi(rights) * (1.0 - p).powi(t as i32 - rights)));
        let exact: f64 = nodes()
            .zip(beta)
            .map(|(p, weight)| weight * logit(&against(&game, &[1.0 - p, p]), 1.0)[0])
            .sum();
        assert_close(&moderated[t][..1], &[exact], 0.01);
    }
    assert!(
        (moderated[0][0] - stochastic[0][0]).abs() > 0.1
            && (moderated[1][0] - stochastic[1][0]).abs() > 0.1
    );
    assert_close(&moderated[2000], &stochastic[2000], 1e-3);
}
