//! Hidden Markovian Play.

mod common;

use std::sync::Arc;

use common::{Matrix, assert_close};
use sbn_agents::agents::Hmp;
use sbn_agents::{Player, Spec};
use sbn_core::hmm::{Ensemble, Observation, Settings};
use sbn_core::random::Stream;

fn player(rule: Hmp, pairs: &str) -> Player {
    Spec::new(Arc::new(rule)).with(pairs).unwrap().player().unwrap()
}

#[test]
fn cached_and_uncached_agree_to_the_bit() {
    let mut stream = Stream::new(1, [0; 3]);
    for (actions, pairs) in [
        (2, "memory=1"),
        (2, "memory=6"),
        (4, "memory=6,states=3"),
        (3, "memory=9"),
        (2, "memory=17,states=2"),
    ] {
        let game = Matrix::random(&mut stream, actions, 2, 1.0);
        let history = game.history(&mut stream, 40);
        let [cached, uncached] = [Hmp::default(), Hmp::uncached()]
            .map(|rule| game.policies_of(&player(rule, pairs), &game.setting(), &history));
        assert_eq!(cached, uncached, "{pairs}");
    }
}

/// The position of a value in a list, to which it is added if it is new.
fn number<T: PartialEq>(list: &mut Vec<T>, value: T) -> usize {
    list.iter().position(|known| *known == value).unwrap_or_else(|| {
        list.push(value);
        list.len() - 1
    })
}

#[test]
fn it_is_equations_28_and_29_on_the_last_six_rounds() {
    let mut stream = Stream::new(2, [0; 3]);
    let ensemble =
        Ensemble::new(3, 6, 16, 5, Settings { iterations: 60, tolerance: 0.0, prior: 1e-12 })
            .unwrap();
    let game = Matrix::random(&mut stream, 4, 3, 1.0);
    let history = game.history(&mut stream, 80);
    let policies = game.policies("hmp:precision=0.5", &history);
    assert_eq!(policies[0], [0.25; 4]);
    for t in 1..=history.len() {
        let (mut actions, mut payoffs, mut window) = (Vec::new(), vec![Vec::new(); 4], Vec::new());
        for &(action, other) in &history[t.saturating_sub(6)..t] {
            let input = number(&mut actions, action);
            window.push(Observation::new(
                input,
                number(&mut payoffs[input], game.own[action][other]),
            ));
        }
        let alphabets: Vec<usize> = payoffs[..actions.len()].iter().map(Vec::len).collect();
        let mut chances = ensemble.forecast(&alphabets, &window).unwrap().into_iter();
        let mut attractions = [payoffs.concat().iter().sum::<f64>() / chances.len() as f64; 4];
        for (&action, payoffs) in actions.iter().zip(&payoffs) {
            attractions[action] =
                payoffs.iter().zip(&mut chances).map(|(payoff, chance)| payoff * chance).sum();
        }
        let weights = attractions.map(|attraction| (0.5 * attraction).exp());
        assert_close(
            &policies[t],
            &weights.map(|weight| weight / weights.iter().sum::<f64>()),
            1e-12,
        );
    }
}

#[test]
fn it_anticipates_an_alternating_opponent_and_with_one_state_cannot() {
    let matching =
        Matrix { own: vec![vec![1.0, 0.0], vec![0.0, 1.0]], theirs: vec![vec![0.0; 2]; 2] };
    let chance_of_matching = |agent: &str| {
        let (player, mut stream, mut total) = (agent.parse().unwrap(), Stream::new(3, [0; 3]), 0.0);
        for _ in 0..20 {
            let mut history = Vec::new();
            for t in 0..50 {
                let policy =
                    matching.policies_of(&player, &matching.setting(), &history).pop().unwrap();
                history.push((usize::from(stream.uniform() > policy[0]), t % 2));
                total += if t >= 10 { policy[t % 2] / 800.0 } else { 0.0 };
            }
        }
        total
    };
    let (two, one) =
        (chance_of_matching("hmp:precision=10"), chance_of_matching("hmp:precision=10,states=1"));
    // It cannot reach 1: after six wins in a row, both actions look as if they always win.
    assert!(two > 0.75 && one < 0.55, "{two} with two states, {one} with one");
}
