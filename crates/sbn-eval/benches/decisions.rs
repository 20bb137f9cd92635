//! Decisions a second on one thread, for every agent in each example game that it can play.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sbn_agents::{Spec, agents};
use sbn_eval::{Monitor, Simulation};
use sbn_games::Game;

fn decisions(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for name in ["gamble", "matrix", "market-entry", "rock-paper-scissors"] {
        let path = format!("{}/../../games/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        let game = Game::from_toml(&std::fs::read_to_string(path).unwrap(), name).unwrap();
        let simulation = Simulation { runs: 1024, ..Simulation::default() };
        let mut group = criterion.benchmark_group(format!("decisions/{name}"));
        group
            .sample_size(10)
            .warm_up_time(Duration::from_millis(300))
            .measurement_time(Duration::from_secs(1));
        group.throughput(Throughput::Elements(simulation.runs * game.decisions_per_run()));
        for model in agents::all().into_iter().filter(|model| model.check(&game.setting(0)).is_ok())
        {
            let (agent, player) = (model.card().name, [Spec::new(model).player().unwrap()]);
            group.bench_function(agent, |bencher| {
                bencher.iter(|| simulation.run(&game, &player, Monitor::NONE).unwrap())
            });
        }
    }
}

criterion_group!(benches, decisions);
criterion_main!(benches);
