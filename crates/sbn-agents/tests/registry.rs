//! What must hold for every registered agent.

mod common;

use common::{Matrix, assert_close};
use sbn_agents::{AgentError, Player, Scale, Spec, agents};
use sbn_core::lanes::Pack;
use sbn_core::play::{Actions, Setting};
use sbn_core::random::Stream;

fn specs() -> impl Iterator<Item = Spec> {
    agents::all().into_iter().map(Spec::new)
}

/// The defaults, and every corner of the parameters' domains.
fn corners(spec: &Spec) -> Vec<Player> {
    let free: Vec<_> = spec
        .model()
        .card()
        .parameters
        .iter()
        .filter(|parameter| parameter.scale != Scale::Whole)
        .collect();
    let corner = |bits: usize| {
        let ends = free
            .iter()
            .enumerate()
            .map(|(i, p)| (p.name, if bits >> i & 1 == 0 { p.domain.0 } else { p.domain.1 }));
        spec.player_with(&ends.collect::<Vec<_>>()).unwrap()
    };
    (0..1 << free.len()).map(corner).chain([spec.player().unwrap()]).collect()
}

#[test]
fn policies_are_distributions_at_extreme_payoffs_and_parameters() {
    let mut stream = Stream::new(1, [0; 3]);
    for (actions, scale) in
        [(1, 1.0), (2, 0.0), (2, 1e-300), (2, 71.0), (3, 1e6), (2, 1e14), (7, 1.0)]
    {
        let game = Matrix::random(&mut stream, actions, 2, scale);
        let history = game.history(&mut stream, 12);
        for (spec, setting) in specs().flat_map(|spec| {
            [game.setting(), Setting::unknown_game(Actions::Finite(actions))]
                .map(|s| (spec.clone(), s))
        }) {
            for player in
                corners(&spec).iter().filter(|player| player.model().check(&setting).is_ok())
            {
                for policy in game.policies_of(player, &setting, &history) {
                    let valid = policy.iter().all(|p| *p >= 0.0)
                        && (policy.iter().sum::<f64>() - 1.0).abs() < 1e-9;
                    assert!(
                        valid,
                        "{spec} {:?} at scale {scale}: {policy:?}",
                        player.values(&setting)
                    );
                }
            }
        }
    }
}

#[test]
fn with_every_parameter_at_zero_and_nothing_earned_choice_is_uniform() {
    let game = Matrix { own: vec![vec![0.0; 2]; 4], theirs: vec![vec![0.0; 4]; 2] };
    // For these, a chance of 0 is a rule and not the lack of one.
    for spec in specs()
        .filter(|spec| !["wsls", "repeat", "isaw", "bisaw"].contains(&spec.model().card().name))
    {
        let zeros: Vec<_> = spec
            .model()
            .card()
            .parameters
            .iter()
            .filter(|p| p.allows(0.0))
            .map(|p| (p.name, 0.0))
            .collect();
        for policy in game.policies_of(
            &spec.player_with(&zeros).unwrap(),
            &game.setting(),
            &[(1, 0), (1, 1), (1, 0)],
        ) {
            assert_close(&policy, &[0.25; 4], 1e-12);
        }
    }
}

#[test]
fn relabelling_the_actions_relabels_the_policy() {
    let mut stream = Stream::new(2, [0; 3]);
    for _ in 0..5 {
        let game = Matrix::random(&mut stream, 3, 3, 1.0);
        let history = game.history(&mut stream, 25);
        let flip = |rows: &[Vec<f64>]| {
            rows.iter().rev().map(|row| row.iter().rev().copied().collect()).collect()
        };
        let flipped = Matrix { own: flip(&game.own), theirs: flip(&game.theirs) };
        let flipped_history: Vec<_> =
            history.iter().map(|&(action, other)| (2 - action, 2 - other)).collect();
        // Draws are dealt to actions in order, so for these two it holds only on average.
        for spec in specs().filter(|spec| !["sampler", "ibl"].contains(&spec.model().card().name)) {
            let name = spec.to_string();
            for (policy, mut other) in game
                .policies(&name, &history)
                .into_iter()
                .zip(flipped.policies(&name, &flipped_history))
            {
                other.reverse();
                assert_close(&policy, &other, 1e-12);
            }
        }
    }
}

#[test]
fn parameters_may_differ_by_lane() {
    let game = Matrix::random(&mut Stream::new(3, [0; 3]), 2, 2, 1.0);
    let (setting, precisions) =
        (game.setting(), Pack(std::array::from_fn(|lane| lane as f64 / 4.0)));
    let mut policy = [Pack::default(); 2];
    agents::find("sfp")
        .unwrap()
        .seat(&setting, &[&[precisions, Pack::splat(1.0)]])
        .policies(&[], &mut policy);
    assert_eq!(
        policy[0].0,
        precisions
            .0
            .map(|precision| game.policies(&format!("sfp:precision={precision}"), &[])[0][0])
    );
    assert_ne!(policy[0].0[0], policy[0].0[7]);
}

#[test]
fn every_agent_has_a_file_a_valid_card_and_a_section_in_the_manual() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = std::fs::read_dir(folder.join("src/agents"))
        .unwrap()
        .filter(|file| file.as_ref().unwrap().path().is_file());
    assert_eq!(files.count(), agents::all().len() + 1, "an agent's file is not in the registry");
    let manual = std::fs::read_to_string(folder.join("../../docs/agents.md")).unwrap();
    for spec in specs() {
        assert!(manual.contains(&format!("`{spec}`")), "{spec} is not in docs/agents.md");
        let defaults = spec.player().unwrap().values(&Setting::unknown_game(Actions::Finite(2)));
        for (parameter, default) in spec.model().card().parameters.iter().zip(defaults) {
            assert!(
                [default, parameter.search.0, parameter.search.1]
                    .iter()
                    .all(|&value| parameter.allows(value)),
                "{spec}"
            );
        }
    }
}

#[test]
fn a_pairing_that_lacks_information_is_refused() {
    let unknown = Setting::unknown_game(Actions::Finite(2));
    let playable: Vec<String> = specs()
        .filter(|spec| spec.model().check(&unknown).is_ok())
        .map(|spec| spec.to_string())
        .collect();
    assert_eq!(
        playable.join(" "),
        "random brl arl nrl hmp chmp hfp sbn sbn-plus sampler ibl delta wsls repeat"
    );
    let message = agents::find("cfp").unwrap().check(&unknown).unwrap_err().to_string();
    assert!(message.contains("`cfp`") && message.contains("forgone, others-actions"), "{message}");
}

#[test]
fn a_wrong_spec_names_the_fix() {
    for (text, expected) in [
        ("hpm", "did you mean `hmp`?"),
        ("quantal", "choose from random, brl"),
        ("hmp:precison=1", "did you mean `precision`?"),
        ("hmp:precision=-1", "a number from 0 to 1e15, not `-1`"),
        ("hmp:precision=nan", "not `nan`"),
        ("hmp:memory=2.5", "a whole number from 1 to 500"),
        ("hmp:precision=0,5", "`5` is not `key=value`"),
        ("ewa:delta=1.8", "a number from 0 to 1, not `1.8`"),
        ("ewa:delta=0.1,delta=0.2", "given twice"),
        ("ewa:delta=0.9..0.1", "the lower first"),
        ("hmp:memory=fit", "nothing is fitted here"),
        ("sbn:response=greedy", "logit, best or average, not `greedy`"),
    ] {
        let message = text.parse::<Player>().err().as_ref().map(AgentError::to_string).unwrap();
        assert!(message.contains(expected), "{text}: {message}");
    }
    assert_eq!(" HMP: Precision = 2 ".parse::<Spec>().unwrap().to_string(), "hmp:precision=2");
}
