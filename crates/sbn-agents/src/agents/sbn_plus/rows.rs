//! A table in which each lane works on a row of its own.

use rustc_hash::FxHashMap;
use sbn_core::lanes::{LANES, Real};

use super::reset;

/// With more rows than this, each lane keeps only those that it has used, in the order of their first use.
const FEW: usize = 10;

pub(super) struct Rows<R> {
    count: usize,
    /// Row by row.
    cells: Vec<R>,
    /// The place of a lane's row, and how many each lane has.
    places: FxHashMap<(usize, usize), usize>,
    used: [usize; LANES],
    /// Each lane's open row.
    open: Vec<R>,
}

impl<R: Real> Rows<R> {
    pub fn new(count: usize, width: usize) -> Self {
        let cells = vec![R::zero(); if count <= FEW { count * width } else { 0 }];
        Self {
            count,
            cells,
            places: FxHashMap::default(),
            used: [0; LANES],
            open: vec![R::zero(); width],
        }
    }

    /// Calls `visit` with each row that is some lane's, those lanes, and the open row.
    #[inline(always)]
    fn for_each(&mut self, rows: R::Plain, visit: impl Fn(&mut R, R::Mask, &mut R)) {
        let width = self.open.len();
        for step in 0..if self.count <= FEW { self.count } else { R::WIDTH } {
            let (mut lanes, mut place) = (rows.is(step), step);
            if self.count > FEW {
                let (row, next) = (rows.lane(step) as usize, self.used[step]);
                place = *self.places.entry((step, row)).or_insert(next);
                self.used[step] += usize::from(place == next);
                self.cells.resize(self.cells.len().max((place + 1) * width), R::zero());
                lanes = rows.is(row) & R::Plain::from_fn(|lane| lane as f64).is(step);
            }
            for (cell, open) in self.cells[place * width..].iter_mut().zip(&mut self.open) {
                visit(cell, lanes, open);
            }
        }
    }

    /// Each lane's row. A negative number has a row of zeros, which is not kept.
    #[inline(always)]
    pub fn open(&mut self, rows: R::Plain) -> &[R] {
        self.open.fill(R::zero());
        self.for_each(
            rows,
            #[inline(always)]
            |cell, lanes, open| *open = R::select(lanes, *cell, *open),
        );
        &self.open
    }

    #[inline(always)]
    pub fn opened(&mut self) -> &mut [R] {
        &mut self.open
    }

    /// Puts the open rows back.
    #[inline(always)]
    pub fn close(&mut self, rows: R::Plain) {
        self.for_each(
            rows,
            #[inline(always)]
            |cell, lanes, open| *cell = R::select(lanes, *open, *cell),
        );
    }

    #[inline(always)]
    pub fn clear(&mut self, lanes: R::Mask) {
        for cell in &mut self.cells {
            reset(lanes, cell, 0.0);
        }
    }
}
