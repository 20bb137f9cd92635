//! Hidden Markov models against enumeration of every path, and against hmmlearn.

use std::path::Path;

use sbn_core::hmm::{self, Ensemble, Hmm, HmmError, Observation, Settings, Shape, Start, Stop};
use sbn_core::random::Stream;

type Matrices = Vec<Vec<Vec<f64>>>;
/// An input, and a symbol unless it is missing.
type Step = (usize, Option<usize>);

const SYMBOLS: [usize; 2] = [3, 2];

fn row(stream: &mut Stream, len: usize) -> Vec<f64> {
    let weights: Vec<f64> = (0..len).map(|_| stream.uniform()).collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn random_model(stream: &mut Stream, states: usize, matrices: usize) -> Hmm {
    let mut matrix = |width: usize| (0..states).map(|_| row(stream, width)).collect();
    let transitions: Matrices = (0..matrices).map(|_| matrix(states)).collect();
    let emissions = SYMBOLS.map(matrix);
    Hmm::new(&row(stream, states), &transitions, &emissions).unwrap()
}

fn random_steps(stream: &mut Stream, len: usize) -> Vec<Step> {
    let mut below = |count: usize| (stream.uniform() * count as f64) as usize;
    let step = |_| {
        let input = below(2);
        (input, (below(5) > 0).then_some(below(SYMBOLS[input])))
    };
    (0..len).map(step).collect()
}

fn observations(steps: &[Step]) -> Vec<Observation> {
    steps
        .iter()
        .map(|&(input, symbol)| {
            symbol.map_or(Observation::missing(input), |s| Observation::new(input, s))
        })
        .collect()
}

fn plain(symbols: impl IntoIterator<Item = usize>) -> Vec<Observation> {
    symbols.into_iter().map(|symbol| Observation::new(0, symbol)).collect()
}

fn exactly(iterations: usize, prior: f64) -> Settings {
    Settings { iterations, tolerance: 0.0, prior }
}

/// Every path of states with its joint probability.
fn paths(model: &Hmm, steps: &[Step]) -> Vec<(Vec<usize>, f64)> {
    let (states, transitions, emissions) =
        (model.initial().len(), model.transitions(), model.emissions());
    let weigh = |code: usize| {
        let path: Vec<usize> =
            (0..steps.len()).map(|t| code / states.pow(t as u32) % states).collect();
        let mut probability = model.initial()[path[0]];
        for (t, &(input, symbol)) in steps.iter().enumerate() {
            probability *= symbol.map_or(1.0, |symbol| emissions[input][path[t]][symbol]);
            probability *= path
                .get(t + 1)
                .map_or(1.0, |&next| transitions[input % transitions.len()][path[t]][next]);
        }
        (path, probability)
    };
    (0..states.pow(steps.len() as u32)).map(weigh).collect()
}

fn marginal(paths: &[(Vec<usize>, f64)], t: usize, states: usize) -> Vec<f64> {
    let total: f64 = paths.iter().map(|path| path.1).sum();
    (0..states)
        .map(|state| {
            paths.iter().filter(|path| path.0[t] == state).map(|path| path.1 / total).sum()
        })
        .collect()
}

/// One EM step, from counts taken over every path.
fn step_by_enumeration(model: &Hmm, sequences: &[Vec<Step>], prior: f64) -> Vec<f64> {
    let filled = |matrices: Matrices| -> Matrices {
        matrices
            .iter()
            .map(|matrix| matrix.iter().map(|row| vec![prior; row.len()]).collect())
            .collect()
    };
    let mut initial = vec![prior; model.initial().len()];
    let (mut transitions, mut emissions) = (filled(model.transitions()), filled(model.emissions()));
    let matrices = transitions.len();
    for steps in sequences {
        let paths = paths(model, steps);
        let total: f64 = paths.iter().map(|path| path.1).sum();
        for (path, probability) in paths {
            initial[path[0]] += probability / total;
            for (t, &(input, symbol)) in steps.iter().enumerate() {
                symbol.inspect(|&symbol| emissions[input][path[t]][symbol] += probability / total);
                path.get(t + 1).inspect(|&&next| {
                    transitions[input % matrices][path[t]][next] += probability / total
                });
            }
        }
    }
    let rows = [vec![initial], transitions.concat(), emissions.concat()].concat();
    rows.iter().flat_map(|row| row.iter().map(|count| count / row.iter().sum::<f64>())).collect()
}

fn flat(model: &Hmm) -> Vec<f64> {
    [
        model.initial().to_vec(),
        model.transitions().concat().concat(),
        model.emissions().concat().concat(),
    ]
    .concat()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?}\n{expected:?}"
    );
}

/// States and a length short enough to enumerate, for each width of kernel.
const SIZES: [(usize, usize); 9] =
    [(1, 6), (2, 9), (3, 6), (4, 6), (5, 5), (8, 4), (11, 4), (17, 3), (35, 3)];

#[test]
fn inference_equals_enumeration() {
    let mut stream = Stream::new(1, [0; 3]);
    for ((states, len), matrices) in SIZES.into_iter().flat_map(|size| [(size, 1), (size, 2)]) {
        let (model, steps) =
            (random_model(&mut stream, states, matrices), random_steps(&mut stream, len));
        let (all, seen) = (paths(&model, &steps), observations(&steps));
        assert_close(
            &[model.log_likelihood(&seen).unwrap()],
            &[all.iter().map(|path| path.1).sum::<f64>().ln()],
            1e-12,
        );
        for t in 0..len {
            assert_close(&model.smooth(&seen).unwrap()[t], &marginal(&all, t, states), 1e-12);
            assert_close(
                &model.filter(&seen).unwrap()[t],
                &marginal(&paths(&model, &steps[..=t]), t, states),
                1e-12,
            );
        }
        let found = model.viterbi(&seen).unwrap();
        let probability = all.iter().find(|path| path.0 == found).unwrap().1;
        assert!(all.iter().all(|path| path.1 <= probability * (1.0 + 1e-12)));
    }
}

#[test]
fn an_em_step_equals_enumeration_in_both_kernels() {
    let mut stream = Stream::new(2, [0; 3]);
    for ((states, len), matrices) in SIZES.into_iter().flat_map(|size| [(size, 1), (size, 2)]) {
        let model = random_model(&mut stream, states, matrices);
        let (shape, start) = (model.shape(), Start::Given(model.clone()));
        let lengths = [len, len, 1, len, len - 1, len, len];
        let sequences = lengths.map(|len| random_steps(&mut stream, len));
        let seen = sequences.each_ref().map(|steps| observations(steps));

        let joint = hmm::fit(shape, &seen, &start, &exactly(1, 0.3)).unwrap();
        assert_close(&flat(&joint.model), &step_by_enumeration(&model, &sequences, 0.3), 1e-12);
        let own: f64 = seen.iter().map(|seen| joint.model.log_likelihood(seen).unwrap()).sum();
        assert_close(&[joint.log_likelihood], &[own], 1e-11);
        for (fit, steps) in hmm::fit_separately(shape, &seen, &start, &exactly(1, 0.3))
            .unwrap()
            .iter()
            .zip(sequences.chunks(1))
        {
            assert_close(&flat(&fit.model), &step_by_enumeration(&model, steps, 0.3), 1e-12);
        }
    }
}

#[test]
fn the_two_kernels_agree_on_sequences_long_enough_to_rescale() {
    let mut stream = Stream::new(3, [0; 3]);
    for (states, matrices) in [(2, 1), (3, 2), (4, 1), (7, 2), (12, 1)] {
        let model = random_model(&mut stream, states, matrices);
        let (shape, start) = (model.shape(), Start::Given(model.clone()));
        let seen: Vec<_> = (0..6).map(|_| observations(&random_steps(&mut stream, 1500))).collect();
        for (in_lane, alone) in hmm::fit_separately(shape, &seen, &start, &exactly(4, 0.0))
            .unwrap()
            .iter()
            .zip(seen.chunks(1))
        {
            let alone = hmm::fit(shape, alone, &start, &exactly(4, 0.0)).unwrap();
            assert!(alone.log_likelihood < -746.0, "an unscaled pass would underflow");
            assert_close(&[in_lane.log_likelihood], &[alone.log_likelihood], 1e-9);
            assert_close(&flat(&in_lane.model), &flat(&alone.model), 1e-11);
        }
    }
}

#[test]
fn smoothing_a_long_sequence_gives_the_counts_of_an_em_step() {
    let mut stream = Stream::new(8, [0; 3]);
    for states in [2, 4, 6, 13, 40] {
        let (model, steps) =
            (random_model(&mut stream, states, 2), random_steps(&mut stream, 1500));
        let (seen, mut counts) = (observations(&steps), [0.0; 3]);
        for (row, step) in model.smooth(&seen).unwrap().iter().zip(&steps) {
            step.1.filter(|_| step.0 == 0).inspect(|&symbol| counts[symbol] += row[1]);
        }
        let fit = hmm::fit(model.shape(), &[seen], &Start::Given(model.clone()), &exactly(1, 0.0))
            .unwrap();
        assert_close(
            &fit.model.emissions()[0][1],
            &counts.map(|count| count / counts.iter().sum::<f64>()),
            1e-12,
        );
    }
}

#[test]
fn em_never_lowers_its_objective() {
    let mut stream = Stream::new(4, [0; 3]);
    for (states, prior, restarts) in
        [(2, 0.0, 1), (3, 0.5, 1), (4, 0.0, 8), (6, 2.0, 8), (20, 0.1, 1)]
    {
        let shape = Shape::new(states, &SYMBOLS, true).unwrap();
        let seen = [80, 70].map(|len| observations(&random_steps(&mut stream, len)));
        let start = Start::Random { restarts, seed: 9 };
        let objectives: Vec<f64> = (0..25)
            .map(|n| hmm::fit(&shape, &seen, &start, &exactly(n, prior)).unwrap().objective)
            .collect();
        assert!(objectives.windows(2).all(|pair| pair[1] >= pair[0] - 1e-10), "{objectives:?}");
        assert!(objectives[24] > objectives[0] + 1.0);
    }
}

#[test]
fn a_lane_does_not_depend_on_its_neighbours_or_on_threads() {
    let mut stream = Stream::new(5, [0; 3]);
    let (shape, start) =
        (Shape::new(3, &SYMBOLS, false).unwrap(), Start::Random { restarts: 1, seed: 1 });
    let seen: Vec<_> = (0..40).map(|_| observations(&random_steps(&mut stream, 12))).collect();
    let fit = |seen: &[Vec<Observation>]| -> Vec<_> {
        let fits = hmm::fit_separately(&shape, seen, &start, &Settings::default()).unwrap();
        fits.iter().map(|fit| (fit.iterations, fit.model)).collect()
    };
    let all = fit(&seen);
    assert!(all.iter().any(|fit| fit.0 != all[0].0));
    assert_eq!(all[3..11], fit(&seen[3..11]));

    let many: Vec<_> = (0..40).map(|_| observations(&random_steps(&mut stream, 1000))).collect();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| hmm::fit(&shape, &many, &start, &exactly(3, 0.0)).unwrap().model)
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn reaching_the_cap_is_not_convergence() {
    let (shape, start) =
        (Shape::new(4, &SYMBOLS, false).unwrap(), Start::Random { restarts: 1, seed: 1 });
    let seen = [observations(&random_steps(&mut Stream::new(6, [0; 3]), 300))];
    let capped =
        hmm::fit(&shape, &seen, &start, &Settings { iterations: 10, ..Settings::default() })
            .unwrap();
    assert_eq!((capped.stop, capped.iterations), (Stop::IterationLimit, 10));
    let done =
        hmm::fit(&shape, &seen, &start, &Settings { iterations: 100_000, ..Settings::default() })
            .unwrap();
    assert!(done.stop == Stop::Converged && done.iterations < 100_000 && done.gain < 1e-4);
}

#[test]
fn short_data_leave_a_valid_model() {
    let shape = Shape::new(4, &[8], false).unwrap();
    for (restarts, seed) in
        [1, 8].into_iter().flat_map(|restarts| (0..20).map(move |seed| (restarts, seed)))
    {
        let fit = hmm::fit(
            &shape,
            &[plain([0, 0, 4, 7, 5, 6])],
            &Start::Random { restarts, seed },
            &exactly(300, 0.0),
        )
        .unwrap();
        let rows = [
            vec![fit.model.initial().to_vec()],
            fit.model.transitions().concat(),
            fit.model.emissions().concat(),
        ]
        .concat();
        assert!(
            rows.iter().all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-12
                && row.iter().all(|p| *p >= 0.0)),
            "{rows:?}"
        );
    }
}

#[test]
fn an_unreachable_state_that_fits_far_better_gives_no_nan() {
    let stay = vec![vec![1.0, 0.0], vec![0.0, 1.0]];
    let model =
        Hmm::new(&[1.0, 0.0], &[stay], &[vec![vec![0.01, 0.99], vec![0.99, 0.01]]]).unwrap();
    for copies in [1, 8] {
        let fits = hmm::fit_separately(
            model.shape(),
            &vec![plain([0; 2000]); copies],
            &Start::Given(model.clone()),
            &exactly(1, 0.0),
        );
        assert_close(
            &fits.unwrap().iter().next().unwrap().model.emissions()[0].concat(),
            &[1.0, 0.0, 0.99, 0.01],
            1e-12,
        );
    }
}

#[test]
fn transitions_that_follow_the_input_are_learnt() {
    // The symbol repeats the previous input.
    let inputs: Vec<usize> =
        random_steps(&mut Stream::new(7, [0; 3]), 201).iter().map(|step| step.0).collect();
    let seen =
        [inputs.windows(2).map(|pair| Observation::new(pair[1], pair[0])).collect::<Vec<_>>()];
    let fit = |moves| {
        hmm::fit(
            &Shape::new(2, &[2, 2], moves).unwrap(),
            &seen,
            &Start::Random { restarts: 8, seed: 0 },
            &Settings::default(),
        )
    };
    assert!(fit(true).unwrap().log_likelihood > -0.01);
    assert!(fit(false).unwrap().log_likelihood < -100.0);
}

#[test]
fn bad_input_is_an_error() {
    let model = Hmm::new(&[1.0], &[vec![vec![1.0]]], &[vec![vec![1.0, 0.0]]]).unwrap();
    let fit = |seen: &[Vec<Observation>], settings| {
        hmm::fit(model.shape(), seen, &Start::Given(model.clone()), &settings).unwrap_err()
    };
    assert_eq!(fit(&[plain([0, 1])], Settings::default()), HmmError::Impossible);
    assert_eq!(
        fit(&[plain([0, 2])], Settings::default()),
        HmmError::UnknownObservation { sequence: 0, step: 1 }
    );
    assert!(matches!(fit(&[], Settings::default()), HmmError::Size { .. }));
    assert!(matches!(fit(&[plain([])], Settings::default()), HmmError::Size { .. }));
    assert!(matches!(fit(&[plain([0])], exactly(1, f64::NAN)), HmmError::Setting { .. }));
    assert!(matches!(
        Hmm::new(&[0.5, f64::NAN], &[vec![]], &[vec![vec![1.0]]]),
        Err(HmmError::NotDistribution { .. })
    ));
    assert!(Shape::new(0, &[2], false).is_err() && Shape::new(usize::MAX, &[2], false).is_err());
}

#[test]
fn an_ensemble_of_one_state_forecasts_the_frequencies() {
    let ensemble = Ensemble::new(1, 5, 16, 0, exactly(5, 0.0)).unwrap();
    let seen = observations(&[(0, Some(0)), (1, Some(0)), (0, Some(1)), (0, Some(0))]);
    assert_close(&ensemble.forecast(&[2, 1], &seen).unwrap(), &[2.0 / 3.0, 1.0 / 3.0, 1.0], 1e-14);
}

fn five_iterations(symbols: &[Observation], start: &serde_json::Value) -> f64 {
    let matrix = |key: &str| [serde_json::from_value(start[key].clone()).unwrap()];
    let initial: Vec<f64> = serde_json::from_value(start["initial"].clone()).unwrap();
    let model = Hmm::new(&initial, &matrix("transition"), &matrix("emission")).unwrap();
    hmm::fit(model.shape(), &[symbols], &Start::Given(model.clone()), &exactly(5, 0.0))
        .unwrap()
        .log_likelihood
}

#[test]
fn em_matches_hmmlearn() {
    let fixture: serde_json::Value = serde_json::from_str(include_str!("hmmlearn.json")).unwrap();
    let symbols =
        plain(fixture["symbols"].as_str().unwrap().bytes().map(|digit| usize::from(digit - b'0')));
    for case in fixture["cases"].as_array().unwrap() {
        assert_close(
            &[five_iterations(&symbols, case)],
            &[case["log_likelihood"].as_f64().unwrap()],
            1e-9,
        );
    }
}

#[test]
#[ignore = "needs the oracles: set SBN_SHARED to their parent folder"]
fn em_matches_the_long_oracles() {
    let folder = Path::new(&std::env::var("SBN_SHARED").unwrap()).join("oracles/hmm");
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let symbols = plain(read("long.csv").lines().skip(1).map(|line| line[2..].parse().unwrap()));
    for (states, expected) in
        [(2, -191838.146974), (4, -191871.069350), (16, -192188.709412), (64, -192185.139307)]
    {
        let start = serde_json::from_str(&read(&format!("start-{states}.json"))).unwrap();
        assert_close(&[five_iterations(&symbols, &start)], &[expected], 1e-6);
    }
}
