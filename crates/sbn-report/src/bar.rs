//! A progress bar on standard error, drawn only on a terminal.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::ProgressStyle;
use sbn_eval::Progress;

/// How far some work has come, for whoever shows it.
#[derive(Debug, Default)]
pub struct Gauge {
    label: Mutex<String>,
    expected: AtomicU64,
    done: AtomicU64,
}

impl Gauge {
    /// What is being done, and what share of it is, if that is known.
    pub fn read(&self) -> (String, Option<f64>) {
        let [expected, done] = [&self.expected, &self.done].map(|count| count.load(Relaxed) as f64);
        (
            self.label.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            (expected > 0.0).then(|| (done / expected).min(1.0)),
        )
    }
}

/// Shows the progress of one piece of work, and clears itself when dropped.
pub struct ProgressBar {
    /// Nothing, if nobody is looking.
    gauge: Option<Arc<Gauge>>,
    /// The thread that draws, and what wakes it to end. Workers only count, so none waits on it.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl ProgressBar {
    /// A bar with a label. It appears only if the work lasts, and shows the time so far if it is
    /// not told what to expect.
    pub fn new(label: &str) -> Self {
        const STEPS: u64 = 1_000_000;
        let bar = indicatif::ProgressBar::new(STEPS);
        if bar.is_hidden() {
            return Self { gauge: None, painter: None };
        }
        let style = |template| {
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
        };
        let ((stop, stopped), gauge) = (channel(), Arc::<Gauge>::default());
        let mut shown = Self::on(gauge.clone(), label);
        let painter = std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                let (label, share) = gauge.read();
                bar.set_style(style(if share.is_some() {
                    "{msg} {wide_bar} {percent:>3}% {eta:>4} left"
                } else {
                    "{msg} {elapsed}"
                }));
                bar.set_message(label);
                bar.set_position((share.unwrap_or(0.0) * STEPS as f64) as u64);
            }
            bar.finish_and_clear();
        });
        shown.painter = Some((stop, painter));
        shown
    }

    /// A bar that only moves a gauge, from 0, for another to draw.
    pub fn on(gauge: Arc<Gauge>, label: &str) -> Self {
        [&gauge.expected, &gauge.done].iter().for_each(|count| count.store(0, Relaxed));
        let bar = Self { gauge: Some(gauge), painter: None };
        bar.say(label.into());
        bar
    }

    /// Changes the label.
    pub fn say(&self, label: String) {
        if let Some(gauge) = &self.gauge {
            *gauge.label.lock().unwrap_or_else(PoisonError::into_inner) = label;
        }
    }
}

impl Progress for ProgressBar {
    fn expect(&self, decisions: u64) {
        self.gauge.as_ref().map(|gauge| gauge.expected.fetch_add(decisions, Relaxed));
    }

    fn advance(&self, decisions: u64) {
        self.gauge.as_ref().map(|gauge| gauge.done.fetch_add(decisions, Relaxed));
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            // A bar that failed to draw is no reason to lose the result.
            let _ = painter.join();
        }
    }
}
