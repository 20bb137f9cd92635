//! Refuses an economy that would outgrow the machine. Only the agents know their size, so it is measured.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::EvalError;

/// The system needs the rest.
const USABLE: f64 = 0.9;
/// Memory comes in pages of megabytes, so less than this says little about a multiple of it.
const LEAST_TELLING: f64 = 64e6;
const PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Gauge {
    system: System,
    /// In bytes.
    capacity: f64,
    used_at_start: f64,
    checked: Instant,
}

impl Gauge {
    /// None where the system does not tell.
    pub fn new() -> Option<Self> {
        let mut system = System::new().ok()?;
        system.refresh_memory();
        let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        #[cfg(unix)]
        let allowed = rustix::process::getrlimit(rustix::process::Resource::As)
            .current
            .map_or(allowed, |cap| cap.min(allowed));
        let capacity = (system.total_memory() + system.total_swap()).min(allowed) as f64;
        let mut gauge = Self { system, capacity, used_at_start: 0.0, checked: Instant::now() };
        gauge.used_at_start = gauge.used();
        (capacity > 0.0).then_some(gauge)
    }

    fn used(&mut self) -> f64 {
        let Ok(own) = sysinfo::get_current_pid() else { return 0.0 };
        let wanted = ProcessRefreshKind::nothing().with_memory().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
        self.system.process(own).map_or(0.0, |process| process.memory() as f64)
    }

    /// Whether there is room for so many times what has been taken since the start.
    pub fn check(&mut self, times: f64) -> Result<(), EvalError> {
        let taken = self.used() - self.used_at_start;
        let needed = self.used_at_start + times * taken;
        self.checked = Instant::now();
        if taken > LEAST_TELLING && needed > USABLE * self.capacity {
            return Err(EvalError::Memory { needed: needed / 1e9, capacity: self.capacity / 1e9 });
        }
        Ok(())
    }

    /// Some agents grow with the rounds.
    pub fn check_if_due(&mut self) -> Result<(), EvalError> {
        if self.checked.elapsed() > PAUSE { self.check(1.0) } else { Ok(()) }
    }
}
