//! The linear system by elimination and conjugate gradients.
//!
//! Without `d₂` it reads `(I + A H₂ Aᵀ H₁) d₁ = r₁ + A H₂ r₂`. That operator is self-adjoint and
//! positive in the inner product of `H₁`. Its eigenvalues run from 1 to `1 + K²`, and the *coupling*
//! `K` grows as the temperatures fall.

use sbn_core::lanes::{Pack, Vector};

use super::packs::blend;
use super::pair::Pair;

#[derive(Clone, Debug, Default)]
pub(super) struct Conjugate {
    /// The direction of search, and `H₁` of it.
    direction: Vec<Pack>,
    moved: Vec<Pack>,
}

impl Conjugate {
    /// Solves until the error is `tolerance` times the size of `r`. Fails after `most` iterations.
    pub fn solve<V: Vector>(&mut self, pair: &mut Pair, tolerance: f64, most: usize) -> bool {
        let (payoffs, [first, second]) = (&mut pair.payoffs, &mut pair.sides);
        let (own, other) = (&first.strategy, &second.strategy);
        let size = own.differentiate::<V>(&mut first.misfit, &mut first.plan)
            + other.differentiate::<V>(&mut second.misfit, &mut second.plan);
        std::mem::swap(&mut second.step, &mut second.misfit);
        let (left, Self { direction, moved }) = (&mut first.misfit, self);
        payoffs.add::<V>(0, &second.plan, left);
        moved.resize(left.len(), Pack::default());
        let mut square = own.differentiate::<V>(left, moved);
        direction.clone_from(left);
        first.step.fill(Pack::default());

        // What is left over in the first equation returns as `K` times as much in the second.
        let (mut length, mut coupling_squared) = (square, 0.0f64);
        let mut iterations = 0;
        while square > 0.0
            && (iterations == 0 || square * coupling_squared > tolerance * tolerance * size)
        {
            sbn_core::interrupt::check();
            if iterations == most {
                return false;
            }
            iterations += 1;
            payoffs.set::<V>(1, moved, &mut second.scores);
            let reaction = other.differentiate::<V>(&mut second.scores, &mut second.plan);
            let stride = square / (length + reaction);
            coupling_squared = coupling_squared.max(reaction / length);
            blend::<V>(&mut second.step, 1.0, &second.scores, stride);
            payoffs.set::<V>(0, &second.plan, &mut first.scores);
            advance::<V>([&mut first.step, left], direction, &first.scores, stride);

            let remaining = own.differentiate::<V>(left, &mut first.plan);
            let kept = remaining / square;
            blend::<V>(direction, kept, left, 1.0);
            blend::<V>(moved, kept, &first.plan, 1.0);
            (length, square) = (remaining + kept * kept * length, remaining);
        }
        // The inner product hardly sees information sets that are rarely reached. This moves them.
        blend::<V>(&mut first.step, 1.0, left, 1.0);
        square.is_finite()
    }
}

fn advance<V: Vector>(
    [step, left]: [&mut [Pack]; 2],
    direction: &[Pack],
    echo: &[Pack],
    stride: f64,
) {
    V::vectorize(
        #[inline(always)]
        || {
            let changed = V::view_mut(step).iter_mut().zip(V::view_mut(left));
            for ((step, left), (&direction, &echo)) in
                changed.zip(V::view(direction).iter().zip(V::view(echo)))
            {
                *step += direction * stride;
                *left += (echo - direction) * stride;
            }
        },
    )
}
