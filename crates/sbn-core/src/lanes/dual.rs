//! Forward-mode derivatives, of scalars or of lanes.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Real, derived_operators};

/// A value with its derivatives for `N` variables.
///
/// ```
/// use sbn_core::lanes::{Dual, Real};
///
/// let x = Dual::<f64, 1>::variable(3.0, 0);
/// assert!(((x * x).ln().slopes[0] - 2.0 / 3.0).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dual<R, const N: usize> {
    /// The value.
    pub value: R,
    /// Its derivative for each variable.
    pub slopes: [R; N],
}

impl<R: Real, const N: usize> Dual<R, N> {
    /// A value that depends on no variable.
    #[inline(always)]
    pub fn constant(value: R) -> Self {
        Self { value, slopes: [R::zero(); N] }
    }

    /// Variable number `index`, at `value`. From `N` on it is a constant.
    #[inline(always)]
    pub fn variable(value: R, index: usize) -> Self {
        let mut variable = Self::constant(value);
        if let Some(slope) = variable.slopes.get_mut(index) {
            *slope = R::one();
        }
        variable
    }

    #[inline(always)]
    fn chain(mut self, value: R, derivative: R) -> Self {
        self.value = value;
        for slope in &mut self.slopes {
            *slope *= derivative;
        }
        self
    }
}

impl<R: Real, const N: usize> Add for Dual<R, N> {
    type Output = Self;
    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        self.value += other.value;
        for index in 0..N {
            self.slopes[index] += other.slopes[index];
        }
        self
    }
}

impl<R: Real, const N: usize> Neg for Dual<R, N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.chain(-self.value, R::splat(-1.0))
    }
}

impl<R: Real, const N: usize> Sub for Dual<R, N> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<R: Real, const N: usize> Mul for Dual<R, N> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.chain(self.value * other.value, other.value) + other.chain(R::zero(), self.value)
    }
}

impl<R: Real, const N: usize> Div for Dual<R, N> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let (quotient, inverse) = (self.value / other.value, R::one() / other.value);
        self.chain(quotient, inverse) + other.chain(R::zero(), -quotient * inverse)
    }
}

derived_operators!([R: Real, const N: usize] Dual<R, N>);

impl<R: Real, const N: usize> Real for Dual<R, N> {
    type Mask = R::Mask;
    type Plain = R;
    const WIDTH: usize = R::WIDTH;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self::constant(R::splat(value))
    }
    #[inline(always)]
    fn scaled(self, factor: R) -> Self {
        self.chain(self.value * factor, factor)
    }
    #[inline(always)]
    fn from_fn(value: impl FnMut(usize) -> f64) -> Self {
        Self::constant(R::from_fn(value))
    }
    #[inline(always)]
    fn vectorize<T>(work: impl FnOnce() -> T) -> T {
        R::vectorize(work)
    }
    #[inline(always)]
    fn plain(self) -> R {
        self.value
    }
    #[inline(always)]
    fn lift(value: R) -> Self {
        Self::constant(value)
    }
    #[inline(always)]
    fn lane(self, lane: usize) -> f64 {
        self.value.lane(lane)
    }
    #[inline(always)]
    fn below(self, other: Self) -> R::Mask {
        self.value.below(other.value)
    }
    #[inline(always)]
    fn equals(self, other: Self) -> R::Mask {
        self.value.equals(other.value)
    }
    #[inline(always)]
    fn select(mask: R::Mask, mut yes: Self, no: Self) -> Self {
        yes.value = R::select(mask, yes.value, no.value);
        for index in 0..N {
            yes.slopes[index] = R::select(mask, yes.slopes[index], no.slopes[index]);
        }
        yes
    }
    #[inline(always)]
    fn exp(self) -> Self {
        let value = self.value.exp();
        self.chain(value, value)
    }
    #[inline(always)]
    fn ln(self) -> Self {
        self.chain(self.value.ln(), R::one() / self.value)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        self.chain(value, R::splat(0.5) / value)
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self { value: self.value.mul_add(factor.value, term.value), ..self * factor + term }
    }
}
