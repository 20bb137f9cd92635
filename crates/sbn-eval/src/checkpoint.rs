//! Finished parts of long work, kept on disk. This is the only module that knows bincode.
//!
//! The file is a signature, a version (`u32`), a checksum of the rest (XXH3, `u128`), both
//! little-endian, and the entries in bincode's standard encoding.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sbn_files::FileError;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::statistics::Moments;

const SIGNATURE: &[u8] = b"sbn checkpoint\n";
const VERSION: u32 = 1;
const MOST_MEGABYTES: u64 = 1024;
const ENCODING: bincode::config::Configuration<
    bincode::config::LittleEndian,
    bincode::config::Varint,
    bincode::config::Limit<{ 1 << 31 }>,
> = bincode::config::standard().with_limit();

/// The statistics of the first chunks of one simulation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Partial {
    pub chunks: u64,
    pub moments: Vec<Moments>,
}

/// A file from which interrupted work resumes, with the same result to the bit.
///
/// An entry is found by a hash of all that decides it: the game, the agents and their parameters,
/// the seed, the sizes, and its first runs simulated afresh, which vouch for the code. So a stale
/// entry is never used, and one file can serve several jobs.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    damaged: bool,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    entries: BTreeMap<u128, Partial>,
    /// The entries read from the file that have not been taken up yet.
    unused: BTreeSet<u128>,
    resumed: usize,
    unsaved: bool,
    next_save: Instant,
}

impl Checkpoint {
    /// Opens a checkpoint, or starts one. A damaged one is discarded. Any other kind of file is
    /// refused, so that it is not overwritten.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let entries = if path.exists() { read(path)? } else { Some(BTreeMap::new()) };
        let damaged = entries.is_none();
        let next_save = Instant::now() + Duration::from_secs(1);
        let entries = entries.unwrap_or_default();
        let state = State {
            unused: entries.keys().copied().collect(),
            entries,
            resumed: 0,
            unsaved: false,
            next_save,
        };
        Ok(Self { path: path.into(), damaged, state: Mutex::new(state) })
    }

    /// Whether the file was damaged, and so discarded.
    pub fn was_damaged(&self) -> bool {
        self.damaged
    }

    /// How many simulations have been taken up from the file, whole or in part.
    pub fn resumed(&self) -> usize {
        self.state().resumed
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, key: u128, fits: impl Fn(&Partial) -> bool) -> Option<Partial> {
        let mut state = self.state();
        let found = state.entries.get(&key).filter(|partial| fits(partial)).cloned();
        state.resumed += usize::from(found.is_some() && state.unused.remove(&key));
        found
    }

    pub(crate) fn put(&self, key: u128, partial: &Partial) {
        let mut state = self.state();
        state.entries.insert(key, partial.clone());
        state.unsaved = true;
    }

    pub(crate) fn save_if_due(&self) -> Result<(), FileError> {
        let due = Instant::now() >= self.state().next_save;
        if due { self.save() } else { Ok(()) }
    }

    pub(crate) fn save(&self) -> Result<(), FileError> {
        let (mut state, started) = (self.state(), Instant::now());
        if !state.unsaved {
            return Ok(());
        }
        sbn_files::write_whole(&self.path, |file| {
            let body = bincode::serde::encode_to_vec(&state.entries, ENCODING)
                .map_err(std::io::Error::other)?;
            let parts = [SIGNATURE, &VERSION.to_le_bytes(), &xxh3_128(&body).to_le_bytes(), &body];
            parts.iter().try_for_each(|part| file.write_all(part))
        })?;
        // Saving takes at most a fiftieth of the time, however large the file grows.
        state.next_save = Instant::now() + (50 * started.elapsed()).max(Duration::from_secs(1));
        state.unsaved = false;
        Ok(())
    }
}

/// The entries, or nothing if the file is damaged.
fn read(path: &Path) -> Result<Option<BTreeMap<u128, Partial>>, FileError> {
    let bytes = sbn_files::read_bytes(path, MOST_MEGABYTES)?;
    if !bytes.starts_with(SIGNATURE) && !SIGNATURE.starts_with(&bytes) {
        return Err(FileError::about(
            path,
            "this is not a checkpoint, or its start is damaged; delete it or name another file",
        ));
    }
    let parts = bytes.get(SIGNATURE.len()..).and_then(<[u8]>::split_first_chunk);
    let Some((&version, (&checksum, body))) =
        parts.and_then(|(version, rest)| Some((version, rest.split_first_chunk()?)))
    else {
        return Ok(None);
    };
    if u32::from_le_bytes(version) != VERSION {
        return Err(FileError::about(
            path,
            "this checkpoint is from a later release, or damaged; upgrade sbn or delete it",
        ));
    }
    let intact = u128::from_le_bytes(checksum) == xxh3_128(body);
    Ok(intact
        .then(|| bincode::serde::decode_from_slice(body, ENCODING).ok())
        .flatten()
        .map(|(entries, _)| entries))
}

/// Work that is interrupted keeps what it finished. There is nobody left to tell if that fails.
impl Drop for Checkpoint {
    fn drop(&mut self) {
        let _ = self.save();
    }
}
