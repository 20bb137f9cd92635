//! Eight people share a seat. For every registered agent, none of them affects another.

mod common;

use common::{Matrix, assert_close};
use sbn_agents::{Outcomes, Parameter, Player, Scale, Spec, agents};
use sbn_core::lanes::{LANES, Pack};
use sbn_core::play::{Actions, Information, Setting};
use sbn_core::random::Stream;

const ROUNDS: usize = 80;

/// Round by round and action by action, the policies when each lane has its own history and draws.
fn policies(
    game: &Matrix,
    player: &Player,
    setting: &Setting,
    histories: [&[(usize, usize)]; LANES],
    draws_of: [usize; LANES],
) -> Vec<Pack> {
    let values = Vec::from_iter(player.values(setting).into_iter().map(Pack::splat));
    let mut seat = player.model().seat(setting, &[&values]);
    let (mut stream, actions) = (Stream::new(0, [0; 3]), game.own.len());
    let mut policies = vec![Pack::default(); ROUNDS * actions];
    for (round, policy) in policies.chunks_mut(actions).enumerate() {
        let draws = (0..seat.draws()).map(|_| stream.uniforms());
        let draws = Vec::from_iter(draws.map(|draw| Pack(draws_of.map(|lane| draw.0[lane]))));
        seat.policies(&draws, policy);

        let each = |of: &dyn Fn(usize, usize) -> f64| {
            Pack(histories.map(|history| of(history[round].0, history[round].1)))
        };
        let shown =
            |information, packs| if setting.feedback.has(information) { packs } else { Vec::new() };
        let forgone = game.own.iter().map(|row| each(&|_, other| row[other])).collect();
        let theirs = vec![each(&|own, other| game.theirs[other][own])];
        seat.learn(&Outcomes {
            choices: &[each(&|own, _| own as f64)],
            payoffs: &[each(&|own, other| game.own[own][other])],
            forgone: &shown(Information::Forgone, forgone),
            others_actions: &shown(
                Information::OthersActions,
                vec![each(&|_, other| other as f64)],
            ),
            others_payoffs: &shown(Information::OthersPayoffs, theirs),
        });
    }
    policies
}

/// Memories are short, so that they fill and forget.
fn random_value(parameter: &Parameter, stream: &mut Stream) -> f64 {
    let (low, high) = parameter.domain;
    match parameter.scale {
        Scale::Whole => (low + 4.0 * stream.uniform()).floor().min(high),
        _ => stream.uniform().clamp(low, high),
    }
}

#[test]
fn a_person_plays_as_if_alone() {
    let mut stream = Stream::new(5, [0; 3]);
    for case in 0..24 {
        let actions = [2, 3, 7][case % 3];
        let game = Matrix::random(&mut stream, actions, 5, 0.5);
        let histories: [_; LANES] = std::array::from_fn(|_| game.history(&mut stream, ROUNDS));
        let setting = if case % 2 == 0 {
            game.setting()
        } else {
            Setting::unknown_game(Actions::Finite(actions))
        };
        for model in agents::all() {
            let card = model.card();
            let values =
                card.parameters.iter().map(|each| (each.name, random_value(each, &mut stream)));
            let player = Spec::new(model.clone()).player_with(&Vec::from_iter(values)).unwrap();
            if model.check(&setting).is_err() {
                continue;
            }
            println!("{} {:?} in case {case}", card.name, player.values(&setting));
            let (lanes, lane) = (std::array::from_fn(|lane| lane), case % LANES);
            let [together, alone] = [lanes, [lane; LANES]].map(|lanes| {
                let histories = lanes.map(|lane| &histories[lane][..]);
                let policies = policies(&game, &player, &setting, histories, lanes);
                Vec::from_iter(policies.iter().map(|pack| pack.0[lane]))
            });
            for policy in together.chunks(actions) {
                assert_close(&[policy.iter().sum()], &[1.0], 1e-9);
            }
            // Its draws are dealt to instances by their place, which the lanes share.
            if card.name != "ibl" {
                assert_close(&together, &alone, 1e-12);
            }
        }
    }
}
