//! Runs work on threads of its own, while Python's thread watches for Ctrl-C without the GIL.

use std::cell::RefCell;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pyo3::prelude::*;
use sbn_core::interrupt::{self, Interrupt};

const TICK: Duration = Duration::from_millis(50);

/// What stops some work, with the first exception that did.
#[derive(Default)]
struct Stop {
    interrupt: Interrupt,
    cause: OnceLock<PyErr>,
}

impl Stop {
    fn because(&self, cause: PyErr) {
        self.cause.get_or_init(|| cause);
        self.interrupt.raise();
    }
}

thread_local! {
    static STOP: RefCell<Arc<Stop>> = RefCell::default();
}

/// Calls Python from inside [`run`]'s work. An exception stops all the work, and is raised from there.
pub fn call_back<T>(call: impl FnOnce(Python) -> PyResult<T>) -> T {
    interrupt::check();
    Python::attach(call).unwrap_or_else(|cause| {
        STOP.with_borrow(|stop| stop.because(cause));
        interrupt::stop()
    })
}

/// `threads` is 0 for all cores. `tick` is called now and then, on this thread.
pub fn run<T: Send>(
    python: Python,
    threads: usize,
    tick: impl Fn(Python) -> PyResult<()> + Sync,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    let stop = Arc::<Stop>::default();
    let shared = stop.clone();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(move |_| {
        shared.interrupt.watch();
        STOP.set(shared.clone());
    });
    let pool = pool.build().map_err(crate::refusal)?;
    let result = python.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(interrupt::catch(work)));
            loop {
                match receiver.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Timeout) => {
                        let heard = Python::attach(|python| {
                            python.check_signals().and_then(|()| tick(python))
                        });
                        heard.unwrap_or_else(|cause| stop.because(cause));
                    }
                    ended => return ended.ok().flatten(),
                }
            }
        })
    });
    match stop.cause.get() {
        Some(cause) => Err(cause.clone_ref(python)),
        None => result.ok_or_else(|| crate::refusal("the work was stopped")),
    }
}
