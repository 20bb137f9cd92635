//! Stopping long work from outside, as Ctrl-C in a notebook must.
//!
//! Long loops call [`check`]. On a thread that [watches](Interrupt::watch) a raised interrupt, that
//! unwinds the stack to [`catch`], without a panic's message. Elsewhere it does nothing.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static WATCHED: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

struct Interrupted;

/// A flag that its clones share.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Makes this thread heed it. Call it as each thread of a pool starts.
    pub fn watch(&self) {
        WATCHED.set(Some(self.clone()));
    }

    /// Asks those threads to stop.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Stops here if this thread's interrupt is raised.
pub fn check() {
    if WATCHED.with_borrow(|watched| watched.as_ref().is_some_and(|flag| flag.0.load(Relaxed))) {
        stop();
    }
}

/// Stops here in any case.
pub fn stop() -> ! {
    resume_unwind(Box::new(Interrupted))
}

/// The result of some work, unless it was interrupted.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(cause) if cause.is::<Interrupted>() => None,
        Err(cause) => resume_unwind(cause),
    }
}
