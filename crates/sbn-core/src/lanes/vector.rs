//! Eight `f64` lanes, and the choice of instruction set at run time.
//!
//! This is the libraries' only unsafe code. [`Lanes`] is private, so the only way to get at one is
//! to be called by [`InstructionSet::run`], which has checked the processor. That is why a
//! constant can be made from nothing, without a proof being passed around.
#![allow(unsafe_code)]

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::math::{self, Bits};
use super::{LANES, Mask, Pack, Real, derived_operators};

/// A [`Real`] of [`LANES`] lanes on one instruction set.
pub trait Vector: Real {
    /// The instruction set, for kernels that need vectors of other widths.
    type Simd: Simd;
    /// The proof that the processor has it.
    fn simd() -> Self::Simd;
    /// Reads a pack.
    fn load(pack: &Pack) -> Self;
    /// The lanes as a pack.
    fn pack(self) -> Pack;
    /// Packs seen as vectors, without a copy.
    fn view(packs: &[Pack]) -> &[Self];
    /// Packs seen as vectors to write to.
    fn view_mut(packs: &mut [Pack]) -> &mut [Self];
}

/// Work that is written once and compiled for every instruction set.
pub trait Kernel {
    /// What the work gives.
    type Output;
    /// Does the work. Mark it `#[inline(always)]`.
    fn run<V: Vector>(self) -> Self::Output;
}

/// Runs a kernel on [`InstructionSet::current`].
pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    InstructionSet::current().run(kernel)
}

/// Compiles plain loops for [`InstructionSet::current`]. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Plain<F>(F);
    impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
        type Output = T;
        #[inline(always)]
        fn run<V: Vector>(self) -> T {
            self.0()
        }
    }
    dispatch(Plain(work))
}

/// Hints that a value will soon be used.
#[inline(always)]
pub fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it reads nothing, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_value).cast());
    }
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Tier);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tier {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Baseline,
}

impl InstructionSet {
    /// Those that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        let tiers = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(|_| Tier::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(|_| Tier::Avx2),
            Some(Tier::Baseline),
        ];
        tiers.into_iter().flatten().map(Self).collect()
    }

    /// The fastest one, unless the environment variable `SBN_SIMD` names another available one.
    pub fn current() -> Self {
        static CURRENT: LazyLock<InstructionSet> = LazyLock::new(|| {
            let available = InstructionSet::available();
            let wanted = std::env::var("SBN_SIMD").unwrap_or_default();
            *available.iter().find(|set| set.name() == wanted).unwrap_or(&available[0])
        });
        *CURRENT
    }

    /// `avx512`, `avx2` or `baseline` (SSE2 on x86-64, NEON on ARM).
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => "avx2",
            Tier::Baseline => "baseline",
        }
    }

    /// Runs a kernel on this instruction set.
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => run_with::<fearless_simd::Avx512, K>(kernel),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => run_with::<fearless_simd::Avx2, K>(kernel),
            Tier::Baseline => run_with::<Baseline, K>(kernel),
        }
    }
}

#[inline(always)]
fn run_with<S: Detected, K: Kernel>(kernel: K) -> K::Output {
    S::proof().vectorize(
        #[inline(always)]
        || kernel.run::<Lanes<S>>(),
    )
}

trait Detected: Simd {
    fn proof() -> Self;
}

macro_rules! detected {
    ($($token:ty),*) => {$(
        impl Detected for $token {
            #[inline(always)]
            fn proof() -> Self {
                // SAFETY: reached only through an `InstructionSet`, which `available` has checked.
                unsafe { Self::assume_supported() }
            }
        }
    )*};
}

cfg_select! {
    target_arch = "x86_64" => {
        type Baseline = fearless_simd::Sse2;
        detected!(Baseline, fearless_simd::Avx2, fearless_simd::Avx512);
    }
    target_arch = "aarch64" => {
        type Baseline = fearless_simd::Neon;
        detected!(Baseline);
    }
    _ => {
        type Baseline = fearless_simd::Fallback;
        impl Detected for Baseline {
            fn proof() -> Self {
                Self::new()
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
struct Lanes<S: Simd>(f64x8<S>);

#[derive(Clone, Copy)]
struct LaneMask<S: Simd>(mask64x8<S>);

macro_rules! forward {
    ($type:ident: $($trait:ident $method:ident $(($other:ident))?),*) => {$(
        impl<S: Detected> $trait for $type<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self $(, $other: Self)?) -> Self {
                Self($trait::$method(self.0 $(, $other.0)?))
            }
        }
    )*};
}
forward!(Lanes: Add add(other), Sub sub(other), Mul mul(other), Div div(other), Neg neg);
forward!(LaneMask: BitAnd bitand(other), BitOr bitor(other), Not not);
derived_operators!([S: Detected] Lanes<S>);

impl<S: Detected> Mask for LaneMask<S> {
    #[inline(always)]
    fn any(self) -> bool {
        self.0.any_true()
    }
}

impl<S: Detected> PartialEq for Lanes<S> {
    fn eq(&self, other: &Self) -> bool {
        self.pack() == other.pack()
    }
}

impl<S: Detected> Real for Lanes<S> {
    type Mask = LaneMask<S>;
    type Plain = Self;
    const WIDTH: usize = LANES;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(f64x8::splat(S::proof(), value))
    }
    #[inline(always)]
    fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        let mut pack = Pack::default();
        for (lane, slot) in pack.0.iter_mut().enumerate() {
            *slot = value(lane);
        }
        Self::load(&pack)
    }
    #[inline(always)]
    fn vectorize<T>(work: impl FnOnce() -> T) -> T {
        Self::simd().vectorize(work)
    }
    #[inline(always)]
    fn plain(self) -> Self {
        self
    }
    #[inline(always)]
    fn lift(value: Self) -> Self {
        value
    }
    #[inline(always)]
    fn lane(self, lane: usize) -> f64 {
        self.0[lane]
    }
    #[inline(always)]
    fn below(self, other: Self) -> LaneMask<S> {
        LaneMask(self.0.simd_lt(other.0))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> LaneMask<S> {
        LaneMask(self.0.simd_eq(other.0))
    }
    #[inline(always)]
    fn select(mask: LaneMask<S>, yes: Self, no: Self) -> Self {
        Self(mask.0.select(yes.0, no.0))
    }
    #[inline(always)]
    fn exp(self) -> Self {
        math::exp(self)
    }
    #[inline(always)]
    fn ln(self) -> Self {
        math::ln(self)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        // SSE2 has no such instruction, and an inlined emulation would bloat every kernel.
        #[cfg(target_arch = "x86_64")]
        if S::proof().level().as_avx2().is_none() {
            return Self::load(&fused_in_software(self.pack(), factor.pack(), term.pack()));
        }
        Self(self.0.mul_add_precise(factor.0, term.0))
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn fused_in_software(left: Pack, right: Pack, term: Pack) -> Pack {
    Pack(std::array::from_fn(|lane| left.0[lane].mul_add(right.0[lane], term.0[lane])))
}

impl<S: Detected> Bits for Lanes<S> {
    #[inline(always)]
    fn mantissa_to_exponent(self) -> Self {
        Self(f64x8::from_bits(self.0.to_bits() << 52))
    }
    #[inline(always)]
    fn exponent_to_mantissa(self) -> Self {
        Self(f64x8::from_bits(self.0.to_bits() >> 52))
    }
    #[inline(always)]
    fn masked(self, keep: u64, set: u64) -> Self {
        Self(f64x8::from_bits(self.0.to_bits() & keep | set))
    }
}

impl<S: Detected> Vector for Lanes<S> {
    type Simd = S;

    #[inline(always)]
    fn simd() -> S {
        S::proof()
    }
    #[inline(always)]
    fn load(pack: &Pack) -> Self {
        Self(f64x8::load_array_ref(S::proof(), &pack.0))
    }
    #[inline(always)]
    fn pack(self) -> Pack {
        Pack(self.0.to_array())
    }
    #[inline(always)]
    fn view(packs: &[Pack]) -> &[Self] {
        // SAFETY: `f64x8` is documented to be `[f64; 8]` aligned to 64 bytes, as `Pack` is.
        unsafe { std::slice::from_raw_parts(packs.as_ptr().cast(), packs.len()) }
    }
    #[inline(always)]
    fn view_mut(packs: &mut [Pack]) -> &mut [Self] {
        // SAFETY: as in `view`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(packs.as_mut_ptr().cast(), packs.len()) }
    }
}
