//! Vector arithmetic against the standard library, the scalar code and finite differences.

use sbn_core::distribution::{logit, sample_normal};
use sbn_core::lanes::{Dual, InstructionSet, Kernel, LANES, Pack, Real, Vector};
use sbn_core::random::Stream;

#[inline(always)]
fn everything<R: Real>(x: R) -> R {
    let mut shares = [R::zero(); 3];
    logit(&[x, x * -0.5, R::one()], x.abs().sqrt(), &mut shares);
    let looked_up = R::look_up(&[0.5; 12], R::one()) + R::look_up(&[1.0, 2.0], R::one());
    (shares[0] + 0.1).ln().mul_add(x, (x / 7.0).exp())
        - sample_normal(shares[1] * 0.5 + 0.1, shares[2]) / looked_up
}

struct Everything(Pack);

impl Kernel for Everything {
    type Output = [Pack; 3];

    #[inline(always)]
    fn run<V: Vector>(self) -> [Pack; 3] {
        let dual = everything(Dual::<V, 1>::variable(V::load(&self.0), 0));
        [everything(V::load(&self.0)).pack(), dual.value.pack(), dual.slopes[0].pack()]
    }
}

#[test]
fn every_instruction_set_gives_the_scalar_bits_and_duals_give_the_slope() {
    let mut stream = Stream::new(1, [0; 3]);
    for _ in 0..200 {
        let inputs = Pack(stream.uniforms().0.map(|uniform| 20.0 * uniform - 10.0));
        for set in InstructionSet::available() {
            let [values, dual_values, slopes] = set.run(Everything(inputs));
            assert_eq!(values.0, inputs.0.map(everything), "{}", set.name());
            assert_eq!(values, dual_values);
            for lane in 0..LANES {
                let x = inputs.0[lane];
                let slope = (everything(x + 1e-6) - everything(x - 1e-6)) / 2e-6;
                assert!((slopes.0[lane] - slope).abs() < 1e-6 * (1.0 + slope.abs()), "at {x}");
            }
        }
    }
}

#[test]
fn exp_and_ln_are_accurate_to_rounding() {
    let mut stream = Stream::new(2, [0; 3]);
    for _ in 0..100_000 {
        let x = (1416.0 * stream.uniform() - 708.0) * stream.uniform().powi(4);
        assert!((Real::exp(x) / x.exp() - 1.0).abs() < 5e-16, "exp {x}");
        let y = x.exp();
        assert!((Real::ln(y) - y.ln()).abs() <= 5e-16 * y.ln().abs(), "ln {y}");
    }
}

#[test]
fn exp_and_ln_at_the_ends() {
    let infinity = f64::INFINITY;
    assert_eq!(
        [0.0, -709.0, -1e300, -infinity, 710.0, infinity].map(Real::exp),
        [1.0, 0.0, 0.0, 0.0, infinity, infinity]
    );
    assert_eq!([1.0, 0.0, infinity].map(Real::ln), [0.0, -infinity, infinity]);
    assert!((Real::ln(5e-324) - 5e-324f64.ln()).abs() < 1e-12);
    assert!(
        [Real::ln(-1.0), Real::ln(f64::NAN), Real::exp(f64::NAN)]
            .iter()
            .all(|value| value.is_nan())
    );
}
