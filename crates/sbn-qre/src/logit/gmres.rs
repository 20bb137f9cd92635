//! GMRES (Saad and Schultz, 1986), which also tells the sign of the determinant that it saw.

use sbn_core::lanes::vectorized;

use crate::dense::{add_columns, dot};

#[derive(Default)]
pub(super) struct Gmres {
    /// Orthonormal vectors, one after another.
    basis: Vec<f64>,
}

impl Gmres {
    /// Solves in place, to a residual of `tolerance` times the first, or gives up after `most` steps.
    ///
    /// The answer is whether the matrix has a negative determinant within the space searched. From
    /// a random start, that space holds a vector for every negative eigenvalue.
    pub fn solve(
        &mut self,
        values: &mut [f64],
        tolerance: f64,
        most: usize,
        mut multiply: impl FnMut(&[f64], &mut [f64]),
    ) -> Option<bool> {
        let (size, length) = (values.len(), dot(values, values).sqrt());
        if length == 0.0 || !length.is_finite() {
            return Some(false);
        }
        self.basis.clear();
        self.basis.extend(values.iter().map(|value| value / length));
        // The triangular factor by columns, the rotations that made it, and the rotated right side.
        let (mut triangle, mut rotations) = (Vec::<Vec<f64>>::new(), Vec::<(f64, f64)>::new());
        let mut target = vec![length];
        for step in 0..most {
            sbn_core::interrupt::check();
            multiply(&self.basis[step * size..], values);
            let mut column = self.orthogonalise(values);
            let below = dot(values, values).sqrt();
            for (row, &(cosine, sine)) in rotations.iter().enumerate() {
                let (upper, lower) = (column[row], column[row + 1]);
                column[row] = cosine * upper + sine * lower;
                column[row + 1] = cosine * lower - sine * upper;
            }
            let pivot = column[step];
            column[step] = (pivot * pivot + below * below).sqrt();
            let (cosine, sine) = (pivot / column[step], below / column[step]);
            let left = -sine * target[step];
            target[step] *= cosine;
            rotations.push((cosine, sine));
            triangle.push(column);
            if left.abs() <= tolerance * length {
                for (step, column) in triangle.iter().enumerate().rev() {
                    target[step] /= column[step];
                    (0..step).for_each(|row| target[row] -= column[row] * target[step]);
                }
                values.fill(0.0);
                add_columns(&self.basis, &target, values);
                return Some(pivot < 0.0);
            }
            target.push(left);
            self.basis.extend(values.iter().map(|value| value / below));
        }
        None
    }

    /// Takes the basis out of a vector, and gives how much of each there was.
    fn orthogonalise(&self, vector: &mut [f64]) -> Vec<f64> {
        let mut shares = Vec::with_capacity(self.basis.len() / vector.len());
        vectorized(
            #[inline(always)]
            || {
                for earlier in self.basis.chunks_exact(vector.len()) {
                    let share = dot(earlier, vector);
                    for (value, earlier) in vector.iter_mut().zip(earlier) {
                        *value -= share * earlier;
                    }
                    shares.push(share);
                }
            },
        );
        shares
    }
}
