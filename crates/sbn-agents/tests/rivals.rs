//! The rivals and `sbn-plus`, against closed forms and their stated invariances.

mod common;

use common::{Matrix, assert_close};
use sbn_agents::{Player, Replay, Round, Tape};
use sbn_core::lanes::Pack;
use sbn_core::play::{Actions, Setting};
use sbn_core::random::Stream;

/// Round by round, the probability of the second of two actions, as an observer predicts it.
fn predicted(agent: &str, rounds: &[(usize, f64)], breaks: Vec<(usize, Pack)>) -> Vec<f64> {
    let (player, setting): (Player, _) =
        (agent.parse().unwrap(), Setting::unknown_game(Actions::Finite(2)));
    let round = |&(action, payoff): &(usize, f64)| Round {
        action: Pack::splat(action as f64),
        payoff: Pack::splat(payoff),
        scored: Pack::splat(1.0),
    };
    let tape = Tape { rounds: rounds.iter().map(round).collect(), breaks, ..Tape::default() };
    let (values, mut policies) =
        (Vec::from_iter(player.values(&setting).into_iter().map(Pack::splat)), Vec::new());
    let replay = Replay::new(&setting, &tape, &values);
    player.model().replay(Replay { policies: Some(&mut policies), ..replay });
    policies.chunks(2).map(|policy| policy[1].0[0]).collect()
}

#[test]
fn the_sampler_explores_on_its_schedule() {
    // After round 2 the second action is better in every sample, or tied if the first payoff is recalled.
    let rounds = [(0, 1.0), (1, 5.0), (1, 5.0), (1, 5.0)];
    let found = predicted("sampler:patience=3", &rounds, Vec::new());
    let exploring = |round: f64| 0.12f64.powf((round - 1.0) / (round + 3.0));
    assert_close(
        &found,
        &[0.5, 0.5, 1.0 - exploring(3.0) / 2.0, 1.0 - exploring(4.0) / 2.0],
        1e-12,
    );
}

#[test]
fn ibl_chooses_as_the_activation_formula_says() {
    // Action 0 paid 0 in round 1 and action 1 paid 10 in round 2. Each also has its instance at 30.
    let mut stream = Stream::new(1, [0; 3]);
    let mut value = |payoff: f64, lag: f64| {
        let [own, first] = [lag, 3.0].map(|lag: f64| {
            let uniform = stream.uniform();
            ((-2.0 * lag.ln() + 1.5 * (uniform / (1.0 - uniform)).ln()) / (1.5 * 2f64.sqrt())).exp()
        });
        (own * payoff + first * 30.0) / (own + first)
    };
    let expected = (0..100_000).filter(|_| value(0.0, 2.0) < value(10.0, 1.0)).count() as f64 / 1e5;

    let (player, setting): (Player, _) =
        ("ibl:decay=2".parse().unwrap(), Setting::unknown_game(Actions::Finite(2)));
    let values = Vec::from_iter(player.values(&setting).into_iter().map(Pack::splat));
    let (mut seat, mut policy, mut total) =
        (player.model().seat(&setting, &[&values]), [Pack::default(); 2], 0.0);
    for (action, payoff) in [(0.0, 0.0), (1.0, 10.0)] {
        seat.learn(&sbn_agents::Outcomes {
            choices: &[Pack::splat(action)],
            payoffs: &[Pack::splat(payoff)],
            ..Default::default()
        });
    }
    for _ in 0..12_500 {
        seat.policies(&[stream.uniforms()], &mut policy);
        total += policy[1].0.iter().sum::<f64>();
    }
    assert_close(&[total / 1e5], &[expected], 0.008);
}

#[test]
fn isaw_repeats_for_sure_when_nothing_surprises_it() {
    let game = Matrix { own: vec![vec![0.0], vec![1.0]], theirs: vec![vec![0.0; 2]] };
    for agent in ["isaw", "bisaw"] {
        let policies = game.policies(&format!("{agent}:exploration=0"), &[(0, 0); 2]);
        assert!(
            policies[1][1] >= 0.4,
            "after a complete surprise it repeats at most 60% of the time"
        );
        assert_close(&policies[2], &[1.0, 0.0], 1e-12);
    }
}

#[test]
fn impulses_count_gains_above_the_maximin_by_half() {
    // The maximin is 2, so the payoffs feel like [[4, 0], [2, 3]].
    let game = Matrix { own: vec![vec![6.0, 0.0], vec![2.0, 4.0]], theirs: vec![vec![0.0; 2]; 2] };
    let policies = game.policies("impulse:strength=0", &[(0, 0), (0, 1), (1, 0)]);
    assert_close(&policies[3], &[4.0 / 7.0, 3.0 / 7.0], 1e-12);
}

#[test]
fn sbn_plus_is_unaffected_by_the_unit_and_the_zero_of_the_payoffs() {
    let mut stream = Stream::new(2, [0; 3]);
    let player = "sbn-plus".parse().unwrap();
    for actions in [2, 2, 3, 7] {
        let game = Matrix::random(&mut stream, actions, 3, 1.0);
        let history = game.history(&mut stream, 60);
        for (unit, zero) in [(0.01, 0.0), (1e6, 0.0), (0.3, -70.0)] {
            let own =
                game.own.iter().map(|row| row.iter().map(|payoff| payoff * unit + zero).collect());
            let other = Matrix { own: own.collect(), theirs: game.theirs.clone() };
            for is_known in [false, true] {
                let [one, other] = [&game, &other].map(|game| {
                    let setting = if is_known {
                        game.setting()
                    } else {
                        Setting::unknown_game(Actions::Finite(actions))
                    };
                    game.policies_of(&player, &setting, &history).concat()
                });
                assert_close(&one, &other, 1e-8);
            }
        }
    }
}

#[test]
fn sbn_plus_learns_who_a_person_is_and_keeps_it_in_a_new_episode() {
    let repeat_in_new_episode = |agent: &str, earlier: fn(usize) -> usize| {
        let rounds: Vec<_> =
            (0..60).map(|round| (earlier(round), 1.0)).chain([(1, 1.0); 3]).collect();
        let found = predicted(agent, &rounds, vec![(60, Pack::splat(2.0))]);
        assert_close(&[found[60]], &[0.5], 1e-12);
        found[62]
    };
    let [steady, restless]: [fn(usize) -> usize; 2] = [|_| 0, |round| round % 2];
    assert!(
        repeat_in_new_episode("sbn-plus", steady)
            > repeat_in_new_episode("sbn-plus", restless) + 0.1
    );
    assert_close(
        &[repeat_in_new_episode("sbn-plus:spread=0", steady)],
        &[repeat_in_new_episode("sbn-plus:spread=0", restless)],
        1e-12,
    );
}
