//! Long work in independent pieces, for any executor to share out.
//!
//! A grid, a bootstrap or a design is a list of items that are seeded apart. The same job is started
//! everywhere. On coming to a list that is not yet known, each start does its own share of it, and stops
//! with [`EvalError::Unfinished`]. The shares are put together, and the job is started again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

use crate::EvalError;

/// Finished items, by their list and their place in it.
pub type Items = BTreeMap<(u64, usize), Vec<f64>>;

/// What one start of a job knows, and does.
#[derive(Debug, Default)]
pub struct Pieces {
    known: Items,
    share: Option<(usize, usize)>,
    done: Mutex<Items>,
}

impl Pieces {
    /// With a `share`, such as `(2, 8)`, it does the third of eight parts of what is missing.
    pub fn new(known: Items, share: Option<(usize, usize)>) -> Self {
        Self { known, share, done: Mutex::default() }
    }

    /// Takes the items that it did.
    pub fn take_done(&self) -> Items {
        std::mem::take(&mut self.done.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The `count` items of a named list. `work` does a range of them.
pub(crate) fn share_out(
    pieces: Option<&Pieces>,
    name: &str,
    count: usize,
    work: impl FnOnce(Range<usize>) -> Result<Vec<Vec<f64>>, EvalError>,
) -> Result<Vec<Vec<f64>>, EvalError> {
    let Some(Pieces { known, share, done }) = pieces else { return work(0..count) };
    let list = xxh3_64(name.as_bytes());
    if let Some(items) = (0..count).map(|place| known.get(&(list, place)).cloned()).collect() {
        return Ok(items);
    }
    if let Some((own, shares)) = share.filter(|(own, shares)| own < shares) {
        let places = own * count / shares..(own + 1) * count / shares;
        let items = work(places.clone())?;
        done.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(places.map(|place| (list, place)).zip(items));
    }
    Err(EvalError::Unfinished)
}

/// Collects results, but goes on past unfinished ones, so that one start does its share of them all.
pub fn collect_pieces<T>(
    results: impl IntoIterator<Item = Result<T, EvalError>>,
) -> Result<Vec<T>, EvalError> {
    let mut all = Some(Vec::new());
    for result in results {
        match result {
            Err(EvalError::Unfinished) => all = None,
            other => {
                let result = other?;
                all.iter_mut().zip([result]).for_each(|(all, result)| all.push(result));
            }
        }
    }
    all.ok_or(EvalError::Unfinished)
}
