//! Some hundreds of people who are one kind of agent: the unit of work for a thread.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use sbn_agents::{Outcomes, Player, Seat};
use sbn_core::lanes::{Kernel, LANES, Pack, Vector, dispatch, prefetch};
use sbn_core::play::{Actions, Feedback, Information, Setting};
use sbn_core::random::{Stream, to_uniform};

use crate::EvalError;
use crate::simulate::{Sample, tally_choice};
use crate::statistics::statistics_of;

/// A thread's working memory. An outcome that is not shown is empty.
#[derive(Default)]
pub(super) struct Scratch {
    pub payoffs: Vec<Pack>,
    pub forgone: Vec<Pack>,
    pub others_actions: Vec<Pack>,
    pub others_payoffs: Vec<Pack>,
    pub chance: Vec<Pack>,
    noise: Vec<Pack>,
    uniforms: Vec<Pack>,
    policies: Vec<Pack>,
    last: Vec<Pack>,
    sums: Vec<Pack>,
}

/// The lengths of what is heard besides the payoff: forgone payoffs, the others' actions and their payoffs.
pub(super) fn lengths(shown: Feedback, actions: usize) -> [usize; 3] {
    [
        (Information::Forgone, actions),
        (Information::OthersActions, 1),
        (Information::OthersPayoffs, 1),
    ]
    .map(|(information, length)| if shown.has(information) { length } else { 0 })
}

impl Scratch {
    /// Gives the outcomes their lengths.
    pub fn make_room(&mut self, packs: usize, shown: Feedback, actions: usize) {
        let Self { payoffs, forgone, others_actions, others_payoffs, .. } = self;
        let lengths = [1].into_iter().chain(lengths(shown, actions));
        for (outcome, length) in
            [payoffs, forgone, others_actions, others_payoffs].into_iter().zip(lengths)
        {
            outcome.resize(packs * length, Pack::default());
        }
    }
}

/// Uniform draws for many people. A [`Stream`] would take as long as all else that a simple agent does,
/// so it only seeds two quicker generators, which run side by side.
pub(super) struct Dice([Xoshiro256PlusPlus; 2]);

impl Dice {
    pub fn new(mut seeds: Stream) -> Self {
        Self(std::array::from_fn(|_| Xoshiro256PlusPlus::from_rng(&mut seeds)))
    }

    /// Replaces some packs with `count` fresh draws.
    pub fn roll(&mut self, count: usize, packs: &mut Vec<Pack>) {
        self.roll_and_fetch(count, packs, &[]);
    }

    /// The same, while some other packs come from memory.
    fn roll_and_fetch(&mut self, count: usize, packs: &mut Vec<Pack>, wanted: &[Pack]) {
        const ROLLED: usize = 64;
        let mut wanted = wanted.iter();
        packs.resize(count, Pack::default());
        for packs in packs.chunks_mut(ROLLED) {
            let ([mut first, mut second], mut bits) =
                (self.0.clone(), [[[0; 8]; LANES / 2]; ROLLED]);
            for words in &mut bits[..packs.len()] {
                wanted.next().inspect(|pack| prefetch(*pack));
                for pair in words.as_chunks_mut().0 {
                    *pair = [first.next_u64().to_le_bytes(), second.next_u64().to_le_bytes()];
                }
            }
            self.0 = [first, second];
            dispatch(Uniforms { bits: bits.as_flattened().as_flattened().as_chunks().0, packs });
        }
    }
}

struct Uniforms<'a> {
    bits: &'a [[u8; 4]],
    packs: &'a mut [Pack],
}

impl Kernel for Uniforms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (draws, words) in
            V::view_mut(self.packs).iter_mut().zip(self.bits.as_chunks::<LANES>().0)
        {
            *draws = V::from_fn(|lane| to_uniform(u32::from_le_bytes(words[lane])));
            // Otherwise the compiler vectorises across packs, with scatters.
            std::hint::black_box(());
        }
    }
}

pub(super) struct Block {
    pub role: usize,
    /// Its group in the statistics.
    pub group: usize,
    /// The lanes after them are played too, and never counted.
    pub people: usize,
    pub actions: Actions,
    agent: &'static str,
    seat: Box<dyn Seat>,
    /// For choices, and for the agents' own randomness.
    dice: [Dice; 2],
    /// The sums of the statistics of its latest choices, and of the payoffs that it last learnt.
    pub sums: Vec<f64>,
    pub earned: f64,
}

impl Block {
    pub fn new(
        player: &Player,
        setting: &Setting,
        (role, group): (usize, usize),
        people: usize,
        streams: [Stream; 2],
    ) -> Self {
        let values: Vec<Pack> = player.values(setting).into_iter().map(Pack::splat).collect();
        let (seat, actions) = (
            player.model().seat(setting, &vec![&values[..]; people.div_ceil(LANES)]),
            setting.actions,
        );
        let (agent, sums) = (player.model().card().name, vec![0.0; statistics_of(actions)]);
        Self {
            role,
            group,
            people,
            actions,
            agent,
            seat,
            dice: streams.map(Dice::new),
            sums,
            earned: 0.0,
        }
    }

    pub fn packs(&self) -> usize {
        self.people.div_ceil(LANES)
    }

    /// The sum of its people's values.
    pub fn total(&self, packs: &[Pack]) -> f64 {
        let (whole, mut lanes) = (self.people / LANES, [0.0; LANES]);
        for pack in &packs[..whole] {
            lanes = std::array::from_fn(|lane| lanes[lane] + pack.0[lane]);
        }
        let rest = packs.get(whole).map_or(&[][..], |pack| &pack.0[..self.people % LANES]);
        lanes.iter().chain(rest).sum()
    }

    /// Makes the draws for its next choices, while its last ones come from memory.
    pub fn wake(&mut self, choices: &[Pack], scratch: &mut Scratch) {
        self.dice[0].roll_and_fetch(choices.len(), &mut scratch.uniforms, choices);
    }

    /// Learns the outcomes in `scratch`, if a round has been played, and chooses if another follows.
    pub fn step(
        &mut self,
        choices: &mut [Pack],
        [has_played, goes_on]: [bool; 2],
        scratch: &mut Scratch,
    ) -> Result<(), EvalError> {
        let Scratch {
            payoffs,
            forgone,
            others_actions,
            others_payoffs,
            noise,
            uniforms,
            policies,
            last,
            sums,
            ..
        } = scratch;
        let (outcomes, actions) =
            (Outcomes { choices, payoffs, forgone, others_actions, others_payoffs }, self.actions);
        if has_played {
            self.earned = self.total(payoffs);
        }
        if !goes_on {
            return Ok(());
        }
        self.dice[1].roll(self.seat.draws() * choices.len(), noise);
        policies.resize(choices.len() * actions.count(), Pack::default());
        if has_played {
            self.seat.learn_then_policies(&outcomes, noise, policies);
        } else {
            self.seat.policies(noise, policies);
        }
        last.clear();
        last.extend_from_slice(choices);
        if !dispatch(Sample { actions, policies, uniforms, choices }) {
            return Err(EvalError::InvalidPolicy(self.agent));
        }
        sums.clear();
        sums.resize(self.sums.len(), Pack::default());
        dispatch(Count {
            actions,
            people: self.people,
            choices,
            last: if has_played { last } else { choices },
            sums,
        });
        self.sums.iter_mut().zip(&*sums).for_each(|(sum, lanes)| *sum = lanes.0.iter().sum());
        Ok(())
    }
}

struct Count<'a> {
    actions: Actions,
    people: usize,
    choices: &'a [Pack],
    last: &'a [Pack],
    sums: &'a mut [Pack],
}

impl Kernel for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { actions, people, choices, last, sums } = self;
        actions.unrolled(
            #[inline(always)]
            |actions| {
                let (sums, mut left) = (
                    &mut V::view_mut(sums)[..statistics_of(actions)],
                    V::from_fn(|lane| people as f64 - lane as f64),
                );
                for (&choice, &last) in V::view(choices).iter().zip(V::view(last)) {
                    let is_person = V::zero().below(left);
                    tally_choice(
                        actions,
                        [choice, last, V::zero()],
                        #[inline(always)]
                        |statistic, value: V| sums[statistic] += value.only_if(is_person),
                    );
                    left = left - LANES as f64;
                }
            },
        );
    }
}
