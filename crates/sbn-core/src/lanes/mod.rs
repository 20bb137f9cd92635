//! Numbers that let one piece of code run on a scalar, on eight lanes, or with derivatives.
//!
//! A lane is a run, a person or a fit. There are always [`LANES`] of them and every operation is
//! exactly rounded, so a result is the same to the bit on every instruction set.
//!
//! Mark every function that is generic over [`Real`] `#[inline(always)]`, and prefer `for` loops
//! to closures in it. Code that is not inlined into its [`Kernel`] is correct but 20 times slower.
//! A long function builds faster as `#[inline(never)]` around [`Real::vectorize`].
//!
//! [`Real::select`] computes both sides, so guard a denominator first, as [`Real::over_or_zero`] does.
//! Agents do without [`Real::mul_add`], which is slow on a plain `f64`.

mod dual;
mod math;
mod scalar;
mod vector;

use std::fmt::Debug;
use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub};

pub use dual::Dual;
pub use vector::{InstructionSet, Kernel, Vector, dispatch, prefetch, vectorized};

/// How many lanes a [`Vector`] has.
pub const LANES: usize = 8;

/// A [`Vector`] at rest: the same in memory on every instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Pack(pub [f64; LANES]);

impl Pack {
    /// The same value in every lane.
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }
}

/// The outcome of a comparison, lane by lane.
pub trait Mask:
    Copy + Send + Sync + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// Whether it holds in at least one lane.
    fn any(self) -> bool;
}

/// An `f64`, a [`Vector`] of them, or a [`Dual`] of either.
pub trait Real:
    Copy
    + Debug
    + PartialEq
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + MulAssign
{
    /// What comparisons give.
    type Mask: Mask;
    /// The same lanes without derivatives, for work that no parameter enters.
    type Plain: Real<Mask = Self::Mask>;
    /// 1 or [`LANES`].
    const WIDTH: usize;

    /// A constant.
    fn splat(value: f64) -> Self;
    /// A constant that differs by lane.
    fn from_fn(value: impl FnMut(usize) -> f64) -> Self;
    /// The value without its derivatives.
    fn plain(self) -> Self::Plain;
    /// A plain value as a constant.
    fn lift(value: Self::Plain) -> Self;
    /// The value in one lane.
    fn lane(self, lane: usize) -> f64;
    /// `self < other`
    fn below(self, other: Self) -> Self::Mask;
    /// `self == other`
    fn equals(self, other: Self) -> Self::Mask;
    /// `yes` where the mask holds, else `no`. Both sides are computed: guard denominators first.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// The exponential; 0 below -708.
    fn exp(self) -> Self;
    /// The natural logarithm.
    fn ln(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// `self * factor + term`, rounded once. Slow on a plain `f64` and before AVX2.
    fn mul_add(self, factor: Self, term: Self) -> Self;

    /// Compiles `work` for this type's instruction set, with the closure marked `#[inline(always)]`. Use it
    /// in a method that is called through `dyn`, or that is too long to inline in several places.
    #[inline(always)]
    fn vectorize<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// The product with a plain value, which spares the derivatives half their work.
    #[inline(always)]
    fn scaled(self, factor: Self::Plain) -> Self {
        self * Self::lift(factor)
    }

    /// Zero.
    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    /// One.
    #[inline(always)]
    fn one() -> Self {
        Self::splat(1.0)
    }

    /// Whether this is the action, or other index, `index`.
    #[inline(always)]
    fn is(self, index: usize) -> Self::Mask {
        // Signed 32-bit integers convert in one instruction everywhere.
        self.equals(Self::splat(f64::from(index as i32)))
    }

    /// `self` where the mask holds, else 0.
    #[inline(always)]
    fn only_if(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, Self::zero())
    }

    /// 1 where the mask holds, else 0.
    #[inline(always)]
    fn indicator(mask: Self::Mask) -> Self {
        Self::one().only_if(mask)
    }

    /// The larger of the two.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::select(self.below(other), other, self)
    }

    /// The smaller of the two.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::select(other.below(self), other, self)
    }

    /// The absolute value.
    #[inline(always)]
    fn abs(self) -> Self {
        self.max(-self)
    }

    /// `self / denominator`, or 0 where the denominator is too close to 0 to divide by.
    #[inline(always)]
    fn over_or_zero(self, denominator: Self) -> Self {
        let usable = Self::splat(1e-200).below(denominator);
        (self / Self::select(usable, denominator, Self::one())).only_if(usable)
    }

    /// `table[index]`, lane by lane.
    #[inline(always)]
    fn look_up(table: &[f64], index: Self) -> Self {
        if table.len() > LANES {
            return Self::from_fn(|lane| table[index.lane(lane) as i32 as usize]);
        }
        let mut found = Self::zero();
        for (position, &value) in table.iter().enumerate() {
            found = Self::select(index.is(position), Self::splat(value), found);
        }
        found
    }
}

/// `values[index]`, lane by lane.
#[inline(always)]
pub fn pick<R: Real>(values: &[R], index: R) -> R {
    let mut found = R::zero();
    for (position, &value) in values.iter().enumerate() {
        found = R::select(index.is(position), value, found);
    }
    found
}

/// Calls `work` with `count`, and compiles it once more for 2, so that loops over two actions unroll.
/// Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn unrolled<T>(count: usize, work: impl FnOnce(usize) -> T) -> T {
    if count == 2 { work(2) } else { work(count) }
}

/// The smallest and the largest of at least one value, lane by lane.
#[inline(always)]
pub fn extremes<R: Real>(values: &[R]) -> (R, R) {
    let (mut low, mut high) = (values[0], values[0]);
    for &value in &values[1..] {
        (low, high) = (low.min(value), high.max(value));
    }
    (low, high)
}

/// Derives `+=`, `*=` and the operators with an `f64` on the right from a type's own operators.
macro_rules! derived_operators {
    ([$($generics:tt)*] $type:ty) => {
        derived_operators!(@scalar [$($generics)*] $type, Add add);
        derived_operators!(@scalar [$($generics)*] $type, Sub sub);
        derived_operators!(@scalar [$($generics)*] $type, Mul mul);
        derived_operators!(@scalar [$($generics)*] $type, Div div);
        derived_operators!(@assign [$($generics)*] $type, AddAssign add_assign +);
        derived_operators!(@assign [$($generics)*] $type, MulAssign mul_assign *);
    };
    (@scalar [$($generics:tt)*] $type:ty, $trait:ident $method:ident) => {
        impl<$($generics)*> std::ops::$trait<f64> for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                std::ops::$trait::$method(self, Self::splat(other))
            }
        }
    };
    (@assign [$($generics:tt)*] $type:ty, $trait:ident $method:ident $operator:tt) => {
        impl<$($generics)*> std::ops::$trait for $type {
            #[inline(always)]
            fn $method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    };
}
use derived_operators;
