//! EM throughput on one thread, in steps (or windows) times iterations a second.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sbn_core::hmm::{self, Observation, Settings, Shape, Start};
use sbn_core::random::Stream;

fn em(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let mut stream = Stream::new(1, [0; 3]);
    let steps: Vec<_> =
        (0..100_000).map(|_| Observation::new(0, (8.0 * stream.uniform()) as usize)).collect();
    let start = Start::Random { restarts: 1, seed: 1 };
    let settings = |iterations| Settings { iterations, tolerance: 0.0, prior: 0.0 };

    let mut group = criterion.benchmark_group("em");
    group.sample_size(10);
    for states in [2, 4, 7, 16, 40, 64] {
        let shape = Shape::new(states, &[8], false).unwrap();
        group.throughput(Throughput::Elements(5 * 100_000));
        group.bench_function(format!("long/{states}"), |bencher| {
            bencher.iter(|| hmm::fit(&shape, &[&steps], &start, &settings(5)).unwrap());
        });
    }
    let windows: Vec<_> = steps.chunks(6).take(2000).collect();
    for states in [2, 4, 7] {
        let shape = Shape::new(states, &[8], false).unwrap();
        group.throughput(Throughput::Elements(20 * 2000));
        group.bench_function(format!("windows/{states}"), |bencher| {
            bencher.iter(|| hmm::fit_separately(&shape, &windows, &start, &settings(20)).unwrap());
        });
    }
}

criterion_group!(benches, em);
criterion_main!(benches);
