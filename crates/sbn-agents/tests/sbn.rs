//! The general network against the agents that it contains, and against sums done by hand.

mod common;

use common::{Matrix, assert_close};
use sbn_core::play::{Actions, Feedback, Information, Setting};
use sbn_core::random::Stream;

fn unknown(game: &Matrix) -> Setting {
    Setting::unknown_game(Actions::Finite(game.own.len()))
}

#[test]
fn with_the_right_nodes_hidden_or_removed_it_is_each_agent_of_table_4() {
    let mut stream = Stream::new(5, [0; 3]);
    let reinforcing = "others=none,table=ignore,response=average,strength=9";
    let hidden = "others=hidden,reactive=no,table=ignore,theirs=ignore,payoffs=discrete,memory=6,precision=4";
    let pairs = [
        ("brl:strength=9", format!("{reinforcing},scaling=cumulative")),
        ("fp", "order=0,theirs=ignore,response=best".into()),
        ("sfp:precision=0.7,prior=3", "order=0,theirs=ignore,precision=0.7,prior=3".into()),
        ("mfp", "order=0,theirs=ignore,inference=posterior".into()),
        ("cfp", "reactive=no,theirs=ignore,response=best".into()),
        ("cfp:order=2", "order=2,reactive=no,theirs=ignore,response=best".into()),
        ("hmp", hidden.into()),
        ("chmp:precision=4", format!("{hidden},scaling=cumulative")),
        ("hfp", "others=hidden,order=0,theirs=ignore,memory=6".into()),
    ];
    for (actions, others) in [(2, 2), (3, 2), (2, 4), (4, 3)] {
        let game = Matrix::random(&mut stream, actions, others, 0.5);
        let history = game.history(&mut stream, 40);
        for (agent, parameters) in &pairs {
            let policies = [*agent, &format!("sbn:{parameters}")]
                .map(|agent| game.policies(agent, &history).concat());
            println!("{agent}");
            assert_close(&policies[1], &policies[0], 1e-9);
        }
    }
}

#[test]
fn counts_follow_both_last_actions_within_the_memory() {
    let mut stream = Stream::new(6, [0; 3]);
    let game = Matrix::random(&mut stream, 3, 2, 0.25);
    let history = game.history(&mut stream, 60);
    for (round, policy) in game.policies("sbn:memory=15,theirs=ignore", &history).iter().enumerate()
    {
        let window = &history[round.saturating_sub(15)..round];
        let mut counts = [0, 1].map(|other| {
            (window.iter().filter(|pair| pair.1 == other).count() as f64 + 0.5)
                / (window.len() + 1) as f64
        });
        for earlier in round.saturating_sub(15).max(1)..round {
            counts[history[earlier].1] += f64::from(history[earlier - 1] == history[round - 1]);
        }
        let odds = |row: &Vec<f64>| {
            ((row[0] * counts[0] + row[1] * counts[1]) / (counts[0] + counts[1])).exp()
        };
        let total: f64 = game.own.iter().map(odds).sum();
        assert_close(policy, &Vec::from_iter(game.own.iter().map(|row| odds(row) / total)), 1e-12);
    }
}

#[test]
fn a_learnt_table_comes_to_act_as_a_known_one() {
    let mut stream = Stream::new(7, [0; 3]);
    let game = Matrix::random(&mut stream, 3, 3, 0.5);
    let history = game.history(&mut stream, 120);
    let feedback = Feedback::from_iter([Information::OthersActions, Information::OthersPayoffs]);
    let learnt = game.policies_of(
        &"sbn".parse().unwrap(),
        &Setting { feedback, others_profiles: 3, ..unknown(&game) },
        &history,
    );
    let known = game.policies("sbn", &history);
    assert_close(&learnt[120], &known[120], 1e-12);
    assert_ne!(learnt[1], known[1]);
}

#[test]
fn the_others_payoffs_tell_it_what_they_will_do() {
    // Matching pays, and the opponent's second action is dominant.
    let game = Matrix {
        own: vec![vec![1.0, 0.0], vec![0.0, 1.0]],
        theirs: vec![vec![0.0; 2], vec![1.0; 2]],
    };
    let logistic = |gap: f64| 1.0 / (1.0 + (-gap).exp());
    assert_close(&game.policies("sbn", &[])[0][1..], &[logistic(2.0 * logistic(2.0) - 1.0)], 1e-8);
    assert_close(&game.policies("sbn:theirs=ignore", &[])[0], &[0.5; 2], 1e-12);
}

#[test]
fn where_payoffs_give_the_hidden_action_away_em_finds_the_counts() {
    let game = Matrix { own: vec![vec![1.0, 0.0], vec![-0.5, 1.5]], theirs: vec![vec![0.0; 2]; 2] };
    let history = game.history(&mut Stream::new(8, [0; 3]), 50);
    for arrows in ["order=0", "reactive=no", "reactive=yes"] {
        let [hidden, counted] = ["hidden", "shown"].map(|others| {
            game.policies(&format!("sbn:others={others},{arrows},memory=60"), &history)
        });
        assert_close(&hidden[20..].concat(), &counted[20..].concat(), 1e-6);
    }
}

#[test]
fn from_its_payoffs_alone_it_anticipates_an_opponent_who_alternates() {
    let game = Matrix { own: vec![vec![1.0, 0.0], vec![0.0, 1.0]], theirs: vec![vec![0.0; 2]; 2] };
    let own = game.history(&mut Stream::new(9, [0; 3]), 200);
    let history: Vec<_> = own.iter().enumerate().map(|(round, pair)| (pair.0, round % 2)).collect();
    let hits = |agent: &str| {
        let policies = game.policies_of(&agent.parse().unwrap(), &unknown(&game), &history);
        (20..200).map(|round| policies[round][round % 2]).sum::<f64>() / 180.0
    };
    for payoffs in ["gaussian", "discrete"] {
        assert!(hits(&format!("sbn:precision=8,payoffs={payoffs}")) > 0.8);
    }
    assert!(hits("hfp:precision=8") < 0.55);
}
