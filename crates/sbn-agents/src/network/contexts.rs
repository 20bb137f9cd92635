use rustc_hash::FxHashMap;

/// Numbers the recent histories as they occur, so memory follows what was seen and not what could
/// be. A history shorter than the order occurs once, and so predicts nothing.
pub(crate) struct Contexts {
    order: usize,
    recent: Vec<Box<[u32]>>,
    numbers: FxHashMap<Box<[u32]>, usize>,
    successors: FxHashMap<(usize, u32), usize>,
}

impl Contexts {
    pub fn new(order: usize) -> Self {
        let numbers = FxHashMap::from_iter([(Box::default(), 0)]);
        Self { order, recent: vec![Box::default()], numbers, successors: FxHashMap::default() }
    }

    /// How many have occurred. The empty history is number 0.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.recent.len()
    }

    #[inline(always)]
    pub fn after(&mut self, context: usize, profile: u32) -> usize {
        match self.successors.get(&(context, profile)) {
            Some(&next) => next,
            None => self.first_time_after(context, profile),
        }
    }

    #[cold]
    fn first_time_after(&mut self, context: usize, profile: u32) -> usize {
        let longer = [&self.recent[context][..], &[profile]].concat();
        let recent = longer[longer.len().saturating_sub(self.order)..].into();
        let next = *self.numbers.entry(recent).or_insert_with_key(|recent| {
            self.recent.push(recent.clone());
            self.recent.len() - 1
        });
        self.successors.insert((context, profile), next);
        next
    }
}
