//! `exp` and `ln` from exactly rounded operations, since system libraries differ in the last bit.

use std::f64::consts::{LOG2_E, SQRT_2};

use super::Real;

/// Access to a number's binary form.
pub(super) trait Bits: Real {
    /// The bits moved up by the width of the mantissa.
    fn mantissa_to_exponent(self) -> Self;
    /// The bits moved down by the width of the mantissa.
    fn exponent_to_mantissa(self) -> Self;
    /// `(bits & keep) | set`
    fn masked(self, keep: u64, set: u64) -> Self;
}

/// ln 2 in two parts; the first has so few bits that its multiples are exact.
const LN_2_HIGH: f64 = f64::from_bits(0x3FE6_2E42_FEE0_0000);
const LN_2_LOW: f64 = f64::from_bits(0x3DEA_39EF_3579_3C76);
/// From here on an `f64` holds whole numbers only, in the low bits of its mantissa.
const TWO_TO_52: f64 = (1u64 << 52) as f64;
const EXPONENT_BIAS: f64 = 1023.0;

const INVERSE_FACTORIALS: [f64; 14] = {
    let mut values = [1.0; 14];
    let mut n = 1;
    while n < values.len() {
        values[n] = values[n - 1] / n as f64;
        n += 1;
    }
    values
};

/// The cubic with coefficients `c[0..4]`, in a form with a short chain of dependent operations.
#[inline(always)]
fn cubic<R: Real>(x: R, square: R, c: &[f64]) -> R {
    (x * c[1] + c[0]) + square * (x * c[3] + c[2])
}

#[inline(always)]
pub(super) fn exp<R: Bits>(x: R) -> R {
    let (lowest, highest) = (R::splat(-708.0), R::splat(709.0));
    // Outside those bounds what follows is nonsense, which the last line replaces.
    let rounder = TWO_TO_52 + EXPONENT_BIAS;
    let biased_power = x * LOG2_E + rounder;
    let power = biased_power - rounder;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;

    let (r2, c) = (r * r, &INVERSE_FACTORIALS);
    let r4 = r2 * r2;
    let tail =
        cubic(r, r2, &c[2..]) + r4 * cubic(r, r2, &c[6..]) + r4 * r4 * cubic(r, r2, &c[10..]);
    let value = (r + r2 * tail + 1.0) * biased_power.mantissa_to_exponent();
    R::select(highest.below(x), R::splat(f64::INFINITY), value).only_if(!x.below(lowest))
}

#[inline(always)]
pub(super) fn ln<R: Bits>(x: R) -> R {
    let subnormal = x.below(R::splat(f64::MIN_POSITIVE));
    let normal = R::select(subnormal, x * TWO_TO_52, x);
    let mantissa = normal.masked((1 << 52) - 1, 1f64.to_bits());
    let exponent = normal.exponent_to_mantissa().masked(u64::MAX, TWO_TO_52.to_bits());
    let halve = R::splat(SQRT_2).below(mantissa);
    let mantissa = R::select(halve, mantissa * 0.5, mantissa);
    let power = exponent - (TWO_TO_52 + EXPONENT_BIAS) + R::one().only_if(halve)
        - R::splat(52.0).only_if(subnormal);

    // ln m = 2 atanh s
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let z = s * s;
    let z2 = z * z;
    let z4 = z2 * z2;
    let series = cubic(z, z2, &[2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0])
        + z4 * cubic(z, z2, &[2.0 / 11.0, 2.0 / 13.0, 2.0 / 15.0, 2.0 / 17.0])
        + z4 * z4 * (z * (2.0 / 21.0) + 2.0 / 19.0);
    let value = power * LN_2_HIGH + (s + s + (s * z * series + power * LN_2_LOW));

    let positive = R::zero().below(x);
    let outside = R::select(x.equals(R::zero()), R::splat(f64::NEG_INFINITY), R::splat(f64::NAN));
    R::select(positive, R::select(x.below(R::splat(f64::INFINITY)), value, x), outside)
}
