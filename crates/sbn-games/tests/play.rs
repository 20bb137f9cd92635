//! Payoffs, knowledge and equilibria against closed forms and enumeration.

use sbn_core::lanes::Pack;
use sbn_core::play::Information;
use sbn_core::random::Stream;
use sbn_games::{Game, Tables};

fn example(name: &str, edit: impl Fn(String) -> String) -> Game {
    let text =
        std::fs::read_to_string(format!("{}/../../games/{name}.toml", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    Game::from_toml(&edit(text), name).unwrap()
}

const EXAMPLES: [&str; 9] = [
    "gamble",
    "bandit",
    "matrix",
    "stochastic-matrix",
    "rock-paper-scissors",
    "market-entry",
    "el-farol",
    "volunteers-dilemma",
    "congestion",
];

/// Payoffs, forgone payoffs, others' profiles and others' payoffs at one table.
fn resolve(game: &Game, actions: &[usize], mut draw: impl FnMut() -> Pack) -> [Vec<Pack>; 4] {
    let options: usize = (0..actions.len())
        .map(|player| game.roles()[player % game.roles().len()].actions.len())
        .sum();
    let mut outputs = [actions.len(), options, actions.len(), actions.len()]
        .map(|len| vec![Pack::default(); len]);
    let [payoffs, forgone, others_actions, others_payoffs] = &mut outputs;
    let [chance, spare_chance] = [game.draws(), game.spare_draws()]
        .map(|draws| (0..draws).map(|_| draw()).collect::<Vec<_>>());
    let actions: Vec<Pack> = actions.iter().map(|&action| Pack::splat(action as f64)).collect();
    game.resolve(Tables {
        market: &[],
        actions: &actions,
        chance: &chance,
        spare_chance: &spare_chance,
        payoffs,
        forgone,
        others_actions,
        others_payoffs,
    });
    outputs
}

fn at_draw(game: &Game, actions: &[usize], uniform: f64) -> [Vec<f64>; 4] {
    resolve(game, actions, || Pack::splat(uniform))
        .map(|packs| packs.iter().map(|pack| pack.0[0]).collect())
}

#[test]
fn payoffs_are_as_written() {
    let matrix = at_draw(&example("matrix", |text| text), &[0, 1], 0.5);
    assert_eq!(matrix, [vec![8.0, 2.0], vec![8.0, 1.0, 7.0, 2.0], vec![1.0, 0.0], vec![2.0, 8.0]]);
    let payoffs = |name, actions: &[usize], uniform| {
        at_draw(&example(name, |text| text), actions, uniform)[0].clone()
    };
    assert_eq!([0.79, 0.81].map(|uniform| payoffs("gamble", &[1], uniform)[0]), [4.0, 0.0]);
    assert_eq!(payoffs("stochastic-matrix", &[0, 1], 0.5), [3.0, 0.0]);
    assert_eq!(payoffs("market-entry", &[1, 0, 1, 0], 0.4), [13.0, 2.25, 13.0, 2.25]);
    assert_eq!(payoffs("market-entry", &[1, 0, 1, 1], 0.8), [-29.0, 7.5, -29.0, -29.0]);
    assert_eq!(payoffs("el-farol", &[1, 1, 1, 1, 1, 1, 0, 0, 0, 0], 0.5)[5..7], [1.0, 0.0]);
    assert_eq!(payoffs("el-farol", &[1, 1, 1, 1, 1, 1, 1, 0, 0, 0], 0.5)[6..8], [-1.0, 0.0]);
    assert_eq!(payoffs("volunteers-dilemma", &[0, 0, 1, 0], 0.5), [10.0, 10.0, 6.0, 10.0]);
    assert_eq!(payoffs("volunteers-dilemma", &[0; 4], 0.5), [0.0; 4]);
    assert_eq!(
        payoffs("congestion", &[0, 1, 2, 0, 0, 0, 0, 1, 1, 1, 2, 2], 0.5)[..3],
        [10.0, 8.0, 9.0]
    );
    let rounded = example("market-entry", |text| text + "round_outside = true");
    assert_eq!(at_draw(&rounded, &[0; 4], 0.4)[0], [2.0; 4]);
}

#[test]
fn a_market_shares_its_shock_unless_told_otherwise() {
    let mut stream = Stream::new(1, [0; 3]);
    let mut alike = |game: Game| {
        (0..20).all(|_| {
            resolve(&game, &[1; 4], || stream.uniforms())[0]
                .windows(2)
                .all(|pair| pair[0] == pair[1])
        })
    };
    assert!(alike(example("market-entry", |text| text)));
    assert!(!alike(example("market-entry", |text| text + "shock = \"individual\"")));
}

#[test]
fn what_players_are_told_agrees_with_random_play() {
    let mut stream = Stream::new(2, [0; 3]);
    for name in EXAMPLES {
        let game = example(name, |text| {
            text.replace("feedback = [", "feedback = [\"forgone\", \"own-table\", ")
        });
        let (setting, options) = (game.setting(0), game.roles()[0].actions.len());
        let ((low, high), table) = (setting.payoff_range.unwrap(), setting.own_table.unwrap());
        let (mut mean, mut surprise, rounds) = (0.0, vec![0.0; options], 20_000);
        for _ in 0..rounds {
            let actions: Vec<usize> =
                (0..game.players()).map(|_| (stream.uniform() * options as f64) as usize).collect();
            let [payoffs, forgone, profiles, _] = resolve(&game, &actions, || stream.uniforms());
            assert_eq!(payoffs[0], forgone[actions[0]]);
            assert!(
                forgone[..options]
                    .iter()
                    .flat_map(|pack| pack.0)
                    .all(|payoff| (low..=high).contains(&payoff)),
                "{name}"
            );
            let average = |pack: Pack| pack.0.iter().sum::<f64>() / 8.0;
            mean += average(payoffs[0]) / f64::from(rounds);
            for (action, expected) in
                table.by_profile().nth(profiles[0].0[0] as usize).unwrap().iter().enumerate()
            {
                surprise[action] += (average(forgone[action]) - expected) / f64::from(rounds);
            }
        }
        let close = |gap: f64| gap.abs() < 0.012 * (high - low);
        assert!(
            close(mean - setting.mean_payoff.unwrap())
                && surprise.iter().all(|&gap| close(4.0 * gap)),
            "{name}: {mean} {surprise:?}"
        );
        let tabulated = table.against_random().iter().sum::<f64>() / options as f64;
        assert!((tabulated - setting.mean_payoff.unwrap()).abs() < 1e-12, "{name}");
    }
}

#[test]
fn a_setting_holds_only_what_the_game_shows() {
    let hidden = example("matrix", |text| text.replace("feedback", "# feedback")).setting(0);
    assert!(
        hidden.payoff_range.is_none()
            && hidden.mean_payoff.is_none()
            && hidden.own_table.is_none()
            && hidden.others_table.is_none()
    );
    let shown = example("matrix", |text| text).setting(1);
    assert!(shown.feedback.has(Information::Forgone));
    assert_eq!((shown.payoff_range, shown.mean_payoff), (Some((2.0, 9.0)), Some(6.0)));
}

#[test]
fn a_huge_crowd_keeps_what_follows_from_its_table() {
    let setting =
        example("congestion", |text| text.replace("players = 12", "players = 30001")).setting(0);
    assert!(setting.feedback.has(Information::Forgone) && setting.own_table.is_none());
    let count = 10_001.0;
    let exact = (20.0 - 2.0 * count + 16.0 - 24.0 * count / 30_001.0 + 14.0 - count - 5000.0) / 3.0;
    assert!((setting.mean_payoff.unwrap() / exact - 1.0).abs() < 1e-9);
}

#[test]
fn equilibria_match_their_closed_forms() {
    let first_rates = |game: Game| -> Vec<f64> {
        game.nash_equilibria()
            .iter()
            .flat_map(|found| found.rates.iter().map(|rates| rates[0]))
            .collect()
    };
    let battle = |text: String| {
        text.replace("[[3, 7], [8, 2]]", "[[2, 1], [0, 0]]")
            .replace("[[4, 6], [1, 9]]", "[[0, 0], [1, 2]]")
    };
    for (found, expected) in [
        (first_rates(example("gamble", |text| text)), vec![0.0]),
        (first_rates(example("matrix", |text| text)), vec![0.375, 0.875]),
        (first_rates(example("matrix", battle)), vec![1.0, 1.0, 0.0, 0.0, 2.0 / 3.0, 1.0 / 3.0]),
        (first_rates(example("stochastic-matrix", |text| text)), vec![0.2, 6.0 / 7.0]),
        (first_rates(example("rock-paper-scissors", |text| text)), vec![0.25]),
        // 10 - 3 (1 + 3 p) = 0, or exactly three enter.
        (first_rates(example("market-entry", |text| text)), vec![2.0 / 9.0, 0.25]),
        // 10 (1 - (1 - p)^3) = 6, or exactly one volunteers.
        (first_rates(example("volunteers-dilemma", |text| text)), vec![0.4f64.cbrt(), 0.75]),
    ] {
        assert!(
            found.len() == expected.len()
                && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9),
            "{found:?} {expected:?}"
        );
    }
}

#[test]
fn a_lone_player_of_a_head_count_game_has_a_table() {
    let text = "kind = 'headcount'\nrounds = 1\nplayers = 1\nactions = ['a', 'b']\n\
                payoffs = { a = 1, b = { base = 6, per_player = -2 } }";
    let game = Game::from_toml(text, "lone").unwrap();
    assert_eq!(game.table(0).unwrap().against_random(), [1.0, 4.0]);
}
