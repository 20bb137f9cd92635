//! People who play in groups: who meets whom, and what each then hears.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rand::seq::SliceRandom;
use rayon::prelude::*;
use sbn_core::lanes::{LANES, Pack};
use sbn_core::play::Feedback;
use sbn_core::random::Stream;
use sbn_games::{Game, Tables};

use super::blocks::{Block, Dice, Scratch, lengths};

/// About how many people a thread seats at once.
const SEATED: usize = 2048;

pub(super) struct Groups {
    /// For each role, its people's slots, group by group.
    orders: Vec<Vec<u32>>,
    stream: Stream,
    /// Slot by slot: the payoff, and then whatever else is shown. Each is written by one thread and
    /// read after it has ended, so the atomics only let threads scatter into one list.
    heard: Vec<AtomicU64>,
    slots: usize,
}

fn record_length(game: &Game, shown: Feedback) -> usize {
    1 + lengths(shown, game.roles().iter().map(|role| role.actions.len()).fold(0, usize::max))
        .iter()
        .sum::<usize>()
}

impl Groups {
    /// Each block has `stride` slots. Everybody is shuffled once, so that pools and fixed groups are mixed.
    pub fn new(blocks: &[Block], stride: usize, roles: usize, mut stream: Stream) -> Self {
        let mut orders = vec![Vec::new(); roles];
        for (place, block) in blocks.iter().enumerate() {
            orders[block.role]
                .extend((0..block.people).map(|person| (place * stride + person) as u32));
        }
        orders.iter_mut().for_each(|order| order.shuffle(&mut stream));
        Self { orders, stream, heard: Vec::new(), slots: blocks.len() * stride }
    }

    /// Matches people and resolves their round. `luck` gives the streams of a numbered share of the groups.
    pub fn play(
        &mut self,
        game: &Game,
        shown: Feedback,
        choices: &[Pack],
        luck: impl Fn(usize) -> [Stream; 2] + Sync,
    ) {
        let (players, roles, record) =
            (game.players(), self.orders.len(), record_length(game, shown));
        // Shuffling the second role alone rematches two.
        if game.protocol().groups > 1 {
            self.orders[roles - 1]
                .chunks_mut(game.people() / roles)
                .for_each(|pool| pool.shuffle(&mut self.stream));
        }
        self.heard.resize_with(self.slots * record, AtomicU64::default);
        let (groups, at_once) = (
            self.orders[0].len() * roles / players,
            (SEATED / players).max(1).next_multiple_of(LANES),
        );
        let slot = |group: usize, player: usize| match roles {
            1 => self.orders[0][group * players + player] as usize,
            _ => self.orders[player][group] as usize,
        };
        let play = |(scratch, actions, spare): &mut (Scratch, Vec<Pack>, Vec<Pack>),
                    share: usize| {
            let (first, count) = (share * at_once, at_once.min(groups - share * at_once));
            let width = count.div_ceil(LANES);
            actions.clear();
            for (player, table) in
                (0..players).flat_map(|player| (0..width).map(move |table| (player, table)))
            {
                actions.push(Pack(std::array::from_fn(|lane| {
                    let slot = slot(first + (table * LANES + lane).min(count - 1), player);
                    choices[slot / LANES].0[slot % LANES]
                })));
            }
            let own = |player: usize| lengths(shown, game.actions(player % roles).count());
            let Scratch { payoffs, forgone, others_actions, others_payoffs, chance, .. } = scratch;
            payoffs.resize(actions.len(), Pack::default());
            for (kind, packs) in
                [&mut *forgone, others_actions, others_payoffs].into_iter().enumerate()
            {
                packs.resize(
                    width * (0..players).map(|player| own(player)[kind]).sum::<usize>(),
                    Pack::default(),
                );
            }
            let [mut usual, mut extra] = luck(share).map(Dice::new);
            usual.roll(width * game.draws(), chance);
            extra.roll(if forgone.is_empty() { 0 } else { width * game.spare_draws() }, spare);
            game.resolve(Tables {
                actions,
                chance,
                spare_chance: spare,
                payoffs,
                forgone,
                others_actions,
                others_payoffs,
                market: &[],
            });

            let mut forgone = &forgone[..];
            for (seat, player, table) in
                (0..players * width).map(|seat| (seat, seat / width, seat % width))
            {
                let would_pay;
                (would_pay, forgone) = forgone.split_at(own(player)[0]);
                for lane in 0..LANES.min(count - table * LANES) {
                    let packs = [&payoffs[seat]]
                        .into_iter()
                        .chain(would_pay)
                        .chain(others_actions.get(seat))
                        .chain(others_payoffs.get(seat));
                    let cells = &self.heard[slot(first + table * LANES + lane, player) * record..];
                    packs
                        .zip(cells)
                        .for_each(|(pack, cell)| cell.store(pack.0[lane].to_bits(), Relaxed));
                }
            }
        };
        (0..groups.div_ceil(at_once)).into_par_iter().for_each_init(Default::default, play);
    }

    /// What a block's people heard. Its outcomes in `scratch` have their lengths.
    pub fn tell(&self, block: &Block, first_slot: usize, scratch: &mut Scratch) {
        let (record, mut offset) = (self.heard.len() / self.slots, 0);
        let Scratch { payoffs, forgone, others_actions, others_payoffs, .. } = scratch;
        for packs in [payoffs, forgone, others_actions, others_payoffs] {
            let length = packs.len() / block.packs();
            for (member, packs) in packs.chunks_exact_mut(length.max(1)).enumerate() {
                let cells = &self.heard[(first_slot + member * LANES) * record + offset..];
                for (place, pack) in packs.iter_mut().enumerate() {
                    pack.0 = std::array::from_fn(|lane| {
                        f64::from_bits(cells[lane * record + place].load(Relaxed))
                    });
                }
            }
            offset += length;
        }
    }
}
