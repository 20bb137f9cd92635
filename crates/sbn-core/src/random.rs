//! Seeded random streams.

use std::convert::Infallible;

use rand::rand_core::block::Generator;
use rand::rand_core::utils;
use rand::{SeedableRng, TryRng};
use rand_chacha::ChaCha8Core;

use crate::lanes::{LANES, Pack};

/// A ChaCha8 stream, named by what it is for and never by a thread, so that one seed gives one
/// answer however the work is shared out. It is a [`rand::Rng`], so `rand`'s distributions can
/// draw from it.
#[derive(Clone, Debug)]
pub struct Stream {
    generator: ChaCha8Core,
    /// Kept here, not in the generator's wrapper, so that a pack of draws is one vector load.
    words: [u32; BLOCK],
    used: usize,
}

const BLOCK: usize = 64;

impl Stream {
    /// The stream of a seed for a `name`, such as game, purpose and bundle of runs.
    pub fn new(seed: u64, name: [u64; 3]) -> Self {
        let mut key = [0; 32];
        for (bytes, word) in key.chunks_exact_mut(8).zip([seed, name[0], name[1], name[2]]) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        Self { generator: ChaCha8Core::from_seed(key), words: [0; BLOCK], used: BLOCK }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [u32; N] {
        if self.used > BLOCK - N {
            self.generator.generate(&mut self.words);
            self.used = 0;
        }
        self.used += N;
        std::array::from_fn(|index| self.words[self.used - N + index])
    }

    /// A uniform draw strictly between 0 and 1, with 32 random bits.
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        to_uniform(self.take::<1>()[0])
    }

    /// A uniform draw for each lane.
    #[inline(always)]
    pub fn uniforms(&mut self) -> Pack {
        let mut pack = Pack::default();
        for (draw, word) in pack.0.iter_mut().zip(self.take::<LANES>()) {
            *draw = to_uniform(word);
        }
        pack
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.take::<1>()[0])
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// A uniform draw strictly between 0 and 1, from random bits.
#[inline(always)]
pub fn to_uniform(word: u32) -> f64 {
    // Signed, because only AVX-512 converts unsigned lanes in one instruction.
    const STEP: f64 = 1.0 / (1u64 << 32) as f64;
    f64::from(word as i32) * STEP + (0.5 + 0.5 * STEP)
}
