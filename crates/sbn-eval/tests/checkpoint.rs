//! Interrupted work resumes to the same bits, and a stale or damaged file is never trusted.

mod common;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use common::{example, players};
use sbn_agents::agents::Random;
use sbn_agents::channel::{Outcome, Own};
use sbn_agents::{Agent, Card, Player, Rule, Scalar, ScalarRule, Spec, Values};
use sbn_core::interrupt::{self, Interrupt};
use sbn_core::play::Setting;
use sbn_eval::{
    Checkpoint, Dataset, EvalError, Evaluation, Monitor, Progress, Simulation, Summary,
};
use sbn_games::Game;

/// Interrupts once half of the work is done.
#[derive(Default)]
struct Impatient {
    expected: AtomicU64,
    done: AtomicU64,
    interrupt: Interrupt,
}

impl Progress for Impatient {
    fn expect(&self, decisions: u64) {
        self.expected.fetch_add(decisions, Relaxed);
    }
    fn advance(&self, decisions: u64) {
        self.done.fetch_add(decisions, Relaxed);
        if 2 * self.done.load(Relaxed) > self.expected.load(Relaxed) {
            self.interrupt.raise();
        }
    }
}

fn interrupt_and_resume<T: std::fmt::Debug + Send>(
    work: impl Fn(Monitor) -> Result<T, EvalError> + Sync,
) {
    let folder = tempfile::tempdir().unwrap();
    let open = || Checkpoint::open(&folder.path().join("work")).unwrap();
    // On one thread the first waves are short, so some finish before the interruption.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let interrupted = one_thread.install(|| {
        let impatient = Impatient::default();
        impatient.interrupt.watch();
        interrupt::catch(|| {
            work(Monitor { progress: Some(&impatient), checkpoint: Some(&open()), pieces: None })
        })
    });
    assert!(interrupted.is_none());
    let checkpoint = open();
    let resumed =
        work(Monitor { progress: None, checkpoint: Some(&checkpoint), pieces: None }).unwrap();
    assert!(checkpoint.resumed() > 0);
    assert_eq!(format!("{resumed:?}"), format!("{:?}", work(Monitor::NONE).unwrap()));
}

#[test]
fn a_simulation_resumes() {
    let simulation = Simulation { runs: 20_001, block: Some(30), ..Simulation::default() };
    interrupt_and_resume(|monitor| {
        simulation.run(&example("gamble", &[]), &players("nrl"), monitor)
    });
}

#[test]
fn an_evaluation_resumes() {
    let (dataset, evaluation) =
        (Dataset::open("el-farol").unwrap(), Evaluation { runs: 24, ..Evaluation::default() });
    interrupt_and_resume(|monitor| {
        evaluation.run(&dataset, &["brl".parse()?, "stewa".parse()?], monitor)
    });
}

/// The result, and how much of it came from the file.
fn run(path: &Path, game: &Game, agents: &[Player], simulation: Simulation) -> (Summary, usize) {
    let checkpoint = Checkpoint::open(path).unwrap();
    let summary = simulation
        .run(game, agents, Monitor { progress: None, checkpoint: Some(&checkpoint), pieces: None })
        .unwrap();
    assert_eq!(summary, simulation.run(game, agents, Monitor::NONE).unwrap());
    (summary, checkpoint.resumed())
}

/// Other code under the name `random`.
struct Impostor;

impl ScalarRule for Impostor {
    const CARD: Card = Random::CARD;
    type Agent = Self;

    fn start(&self, _: Values<'_, f64>, _: &Setting) -> Self {
        Self
    }
}

impl Agent<f64> for Impostor {
    type Sees = Own;

    fn policy(&mut self, probabilities: &mut [f64]) {
        probabilities.copy_from_slice(&[0.45, 0.55]);
    }
    fn learn(&mut self, _: Outcome<f64>) {}
}

#[test]
fn nothing_stale_is_used() {
    let (folder, game, usual) =
        (tempfile::tempdir().unwrap(), example("gamble", &[]), Simulation::default());
    let path = folder.path().join("work");
    let resumed =
        |game: &Game, agents: &[Player], simulation| run(&path, game, agents, simulation).1;
    for agent in ["random", "nrl"] {
        assert_eq!(resumed(&game, &players(agent), usual), 0);
    }
    for simulation in [
        Simulation { seed: 1, ..usual },
        Simulation { runs: 201, ..usual },
        Simulation { block: Some(99), ..usual },
    ] {
        assert_eq!(resumed(&game, &players("random"), simulation), 0);
    }
    assert_eq!(
        resumed(&example("gamble", &[("0.8\nlow", "0.8000001\nlow")]), &players("random"), usual),
        0
    );
    assert_eq!(resumed(&game, &players("nrl:weight=0.1500001"), usual), 0);
    assert_eq!(
        resumed(&game, &[Spec::new(Arc::new(Scalar(Impostor))).player().unwrap()], usual),
        0
    );
    assert_eq!(resumed(&game, &players("random"), usual), 1);
}

#[test]
fn nothing_damaged_is_used_and_no_other_file_is_overwritten() {
    let (folder, game, usual) =
        (tempfile::tempdir().unwrap(), example("gamble", &[]), Simulation::default());
    let path = folder.path().join("work");
    run(&path, &game, &players("random"), usual);
    let whole = std::fs::read(&path).unwrap();
    for position in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[position] ^= 0x10;
        for damaged in [&flipped[..], &whole[..position]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(
                Checkpoint::open(&path).map_or(true, |checkpoint| checkpoint.was_damaged()),
                "at byte {position}"
            );
        }
    }
    assert_eq!(run(&path, &game, &players("random"), usual).1, 0);
    std::fs::write(&path, "subject,round\n1,1\n").unwrap();
    assert!(Checkpoint::open(&path).unwrap_err().to_string().contains("not a checkpoint"));
}

#[test]
fn a_version_1_file_opens() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1.checkpoint");
    assert!(sample.exists() && !Checkpoint::open(&sample).unwrap().was_damaged());
}
