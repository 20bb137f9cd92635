//! Shares chunks among threads and adds up their results in a fixed order.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sbn_core::lanes::LANES;
use xxhash_rust::xxh3::xxh3_128;

use super::{Plan, tally};
use crate::checkpoint::Partial;
use crate::statistics::Moments;
use crate::{Checkpoint, EvalError, Monitor};

/// A wave of jobs holds about this many statistics at most, which bounds memory.
const MOST_HELD: usize = 1 << 20;
/// Waves grow until one takes this long, since threads wait for each other at the end of each.
const WAVE_TIME: Duration = Duration::from_millis(100);

struct Job {
    plan: usize,
    points: Range<usize>,
    chunk: u64,
}

/// The statistics of each plan at each of its points.
pub(crate) fn run_all(
    plans: &[Plan],
    monitor: Monitor,
) -> Result<Vec<Vec<Vec<Moments>>>, EvalError> {
    let keys: Vec<Vec<u128>> = match monitor.checkpoint {
        Some(_) => plans.par_iter().map(keys).collect::<Result<_, _>>()?,
        None => vec![Vec::new(); plans.len()],
    };
    let mut partials: Vec<Vec<Partial>> =
        plans.iter().zip(&keys).map(|(plan, keys)| resume(plan, keys, monitor)).collect();
    let mut jobs = pending(plans, &partials);

    let (threads, largest) =
        (rayon::current_num_threads(), partials.iter().map(|points| points[0].moments.len()).max());
    let longest_wave = (MOST_HELD / largest.unwrap_or(1)).clamp(threads, 512 * threads);
    let mut wave_len = longest_wave.min(32 * threads);
    loop {
        let (wave, started): (Vec<Job>, _) =
            (jobs.by_ref().take(wave_len).collect(), Instant::now());
        if wave.is_empty() {
            return Ok(partials
                .into_iter()
                .map(|points| points.into_iter().map(|partial| partial.moments).collect())
                .collect());
        }
        let results: Result<Vec<_>, _> = wave
            .par_iter()
            .with_max_len(8)
            .map(|job| play(&plans[job.plan], job, monitor))
            .collect();
        for (job, result) in wave.iter().zip(results?) {
            for (partial, moments) in partials[job.plan][job.points.clone()].iter_mut().zip(result)
            {
                partial.moments.iter_mut().zip(moments).for_each(|(total, more)| total.merge(more));
                partial.chunks += 1;
            }
        }
        if let Some(checkpoint) = monitor.checkpoint {
            store(checkpoint, &wave, &keys, &partials)?;
        }
        if started.elapsed() < WAVE_TIME {
            wave_len = longest_wave.min(2 * wave_len);
        }
    }
}

fn play(plan: &Plan, job: &Job, monitor: Monitor) -> Result<Vec<Vec<Moments>>, EvalError> {
    let runs = plan.runs_of(job.chunk..job.chunk + 1);
    let decisions =
        (runs.end - runs.start) * plan.game.decisions_per_run() * job.points.len() as u64;
    tally::play(plan, job.points.clone(), runs).inspect(|_| monitor.advance(decisions))
}

fn resume(plan: &Plan, keys: &[u128], monitor: Monitor) -> Vec<Partial> {
    let len = plan.blocks() * plan.statistics_per_block();
    let fits = |partial: &Partial| partial.moments.len() == len && partial.chunks <= plan.chunks();
    let at_point = |point: usize| {
        let stored = monitor.checkpoint.and_then(|checkpoint| checkpoint.get(keys[point], fits));
        let stored = stored.inspect(|partial| {
            monitor.advance(plan.runs_of(0..partial.chunks).end * plan.game.decisions_per_run())
        });
        stored.unwrap_or_else(|| Partial { chunks: 0, moments: vec![Moments::default(); len] })
    };
    (0..plan.points).map(at_point).collect()
}

fn pending(plans: &[Plan], partials: &[Vec<Partial>]) -> impl Iterator<Item = Job> + use<> {
    let mut series = Vec::new();
    for (index, (plan, partials)) in plans.iter().zip(partials).enumerate() {
        let mut first = 0;
        for in_step in partials
            .chunk_by(|a, b| a.chunks == b.chunks)
            .flat_map(|alike| alike.chunks(plan.points_in_step()))
        {
            series.push((index, first..first + in_step.len(), in_step[0].chunks..plan.chunks()));
            first += in_step.len();
        }
    }
    series.into_iter().flat_map(|(plan, points, chunks)| {
        chunks.map(move |chunk| Job { plan, points: points.clone(), chunk })
    })
}

fn store(
    checkpoint: &Checkpoint,
    wave: &[Job],
    keys: &[Vec<u128>],
    partials: &[Vec<Partial>],
) -> Result<(), EvalError> {
    for series in wave.chunk_by(|a, b| a.plan == b.plan && a.points == b.points) {
        for point in series[0].points.clone() {
            checkpoint.put(keys[series[0].plan][point], &partials[series[0].plan][point]);
        }
    }
    Ok(checkpoint.save_if_due()?)
}

/// For each point, a hash of all that decides its statistics; see [`Checkpoint`].
fn keys(plan: &Plan) -> Result<Vec<u128>, EvalError> {
    let agents: Vec<_> =
        plan.parts.iter().map(|part| (part.model.card().name, &part.people)).collect();
    let sizes = (
        plan.simulation.runs,
        plan.simulation.seed,
        plan.stream,
        plan.block(),
        plan.runs_of(0..1),
        &plan.groups,
    );
    let shared = xxh3_128(
        format!("{} {:?} {agents:?} {sizes:?}", env!("CARGO_PKG_VERSION"), plan.game).as_bytes(),
    );
    let in_step = |first: usize| {
        let points = first..plan.points.min(first + plan.points_in_step());
        let probes = tally::play(plan, points.clone(), 0..plan.simulation.runs.min(LANES as u64))?;
        let key = |(point, probe): (usize, Vec<Moments>)| {
            let values = plan.parts.iter().flat_map(|part| &part.values[point]).copied();
            let numbers = values.chain(probe.iter().map(|statistic| statistic.mean));
            let bytes: Vec<u8> = shared
                .to_le_bytes()
                .into_iter()
                .chain(numbers.flat_map(f64::to_le_bytes))
                .collect();
            xxh3_128(&bytes)
        };
        Ok(points.zip(probes).map(key).collect())
    };
    let firsts = (0..plan.points).into_par_iter().step_by(plan.points_in_step());
    Ok(firsts.map(in_step).collect::<Result<Vec<Vec<u128>>, EvalError>>()?.concat())
}
