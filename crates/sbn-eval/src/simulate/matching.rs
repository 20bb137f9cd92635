//! Random rematching: each round, each run seats its people afresh.

use sbn_core::lanes::{LANES, Pack};
use sbn_core::random::Stream;
use sbn_games::Game;

use super::batch::Round;

/// Seat `player * groups + group` is that player of that group.
pub(super) struct Matching {
    /// One for each bundle.
    streams: Vec<Stream>,
    /// With two roles, the first keeps its seats and only the second moves.
    staying: usize,
    /// How many forgone payoffs a person who stays has.
    staying_actions: usize,
    /// For each bundle and each seat that changes hands, which of the movers has it in each lane.
    movers: Vec<Vec<[u32; LANES]>>,
    /// The round seat by seat, where the batch has it person by person.
    seated: Round,
}

impl Matching {
    pub fn new(game: &Game, streams: Vec<Stream>, round: &Round) -> Self {
        let moving = game.people() / game.roles().len();
        Self {
            staying: game.people() - moving,
            staying_actions: game.roles()[0].actions.len(),
            movers: vec![(0..moving as u32).map(|mover| [mover; LANES]).collect(); streams.len()],
            streams,
            seated: round.clone(),
        }
    }

    /// Who has a seat in a lane of the first bundle.
    pub fn person_at(&self, seat: usize, lane: usize) -> usize {
        seat.checked_sub(self.staying)
            .map_or(seat, |moving| self.staying + self.movers[0][moving][lane] as usize)
    }

    /// Seats everybody, has `resolve` fill in the outcomes, and hands them back to each person.
    pub fn rematch(&mut self, round: &mut Round, resolve: impl FnOnce(&mut Round)) {
        for (movers, stream) in self.movers.iter_mut().zip(&mut self.streams) {
            for last in 1..movers.len() {
                for (lane, uniform) in stream.uniforms().0.into_iter().enumerate() {
                    let other = (uniform * (last + 1) as f64) as i32 as usize;
                    (movers[last][lane], movers[other][lane]) =
                        (movers[other][lane], movers[last][lane]);
                }
            }
        }
        let slots = round.actions.len() / (self.staying + self.movers[0].len());
        let (seated, staying) = (&mut self.seated, self.staying * slots);
        carry::<true>(&self.movers, slots, staying, &round.actions, &mut seated.actions);
        resolve(seated);
        for (staying, from, to) in [
            (staying, &seated.payoffs, &mut round.payoffs),
            (staying * self.staying_actions, &seated.forgone, &mut round.forgone),
            (staying, &seated.others_actions, &mut round.others_actions),
            (staying, &seated.others_payoffs, &mut round.others_payoffs),
        ] {
            if !from.is_empty() {
                carry::<false>(&self.movers, slots, staying, from, to);
            }
        }
    }
}

/// Copies values from people to their seats, or back. The first `staying` packs keep their place.
fn carry<const TO_SEATS: bool>(
    movers: &[Vec<[u32; LANES]>],
    slots: usize,
    staying: usize,
    from: &[Pack],
    to: &mut [Pack],
) {
    to[..staying].copy_from_slice(&from[..staying]);
    let (from, to) = (&from[staying..], &mut to[staying..]);
    let per_person = from.len() / movers[0].len();
    let (per_slot, per_point) = (per_person / slots, per_person / slots * movers.len());
    for (bundle, seats) in movers.iter().enumerate() {
        for (seat, people) in seats.iter().enumerate() {
            let starts = people.map(|person| person as usize * per_person);
            for first in (bundle * per_slot..per_person).step_by(per_point) {
                for offset in first..first + per_slot {
                    if TO_SEATS {
                        to[seat * per_person + offset] =
                            Pack(std::array::from_fn(|lane| from[starts[lane] + offset].0[lane]));
                    } else {
                        for (lane, &value) in from[seat * per_person + offset].0.iter().enumerate()
                        {
                            to[starts[lane] + offset].0[lane] = value;
                        }
                    }
                }
            }
        }
    }
}
