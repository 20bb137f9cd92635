//! Watching, sharing and resuming long work.

use crate::{Checkpoint, Pieces};

/// Hears how work goes, counted in simulated decisions. Any thread may call it.
pub trait Progress: Sync {
    /// This many more are coming.
    fn expect(&self, decisions: u64);
    /// This many more are done, or turned out not to be needed.
    fn advance(&self, decisions: u64);
}

/// What accompanies long work. It never changes a result.
#[derive(Clone, Copy, Default)]
pub struct Monitor<'a> {
    /// Who hears how it goes.
    pub progress: Option<&'a dyn Progress>,
    /// Where finished parts are kept and looked for.
    pub checkpoint: Option<&'a Checkpoint>,
    /// What is known of shared-out work, and which share to do.
    pub pieces: Option<&'a Pieces>,
}

impl Monitor<'_> {
    /// Nothing.
    pub const NONE: Self = Self { progress: None, checkpoint: None, pieces: None };

    pub(crate) fn expect(self, decisions: u64) {
        self.progress.inspect(|progress| progress.expect(decisions));
    }

    pub(crate) fn advance(self, decisions: u64) {
        self.progress.inspect(|progress| progress.advance(decisions));
    }

    pub(crate) fn save(self) -> Result<(), sbn_files::FileError> {
        self.checkpoint.map_or(Ok(()), Checkpoint::save)
    }
}
