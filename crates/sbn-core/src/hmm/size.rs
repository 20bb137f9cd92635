//! A length that may be known when compiling, so that one loop is unrolled and kept in registers
//! for small models and still serves large ones.

pub(super) trait Size: Copy + Send + 'static {
    type Row<T: Copy>: AsRef<[T]> + AsMut<[T]>;
    fn get(self) -> usize;
    fn row<T: Copy>(self, fill: T) -> Self::Row<T>;

    /// Row number `index` of rows of this length.
    #[inline(always)]
    fn nth<T>(self, rows: &[T], index: usize) -> &[T] {
        &rows[index * self.get()..][..self.get()]
    }

    #[inline(always)]
    fn nth_mut<T>(self, rows: &mut [T], index: usize) -> &mut [T] {
        &mut rows[index * self.get()..][..self.get()]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Fixed<const N: usize>;

impl<const N: usize> Size for Fixed<N> {
    type Row<T: Copy> = [T; N];
    #[inline(always)]
    fn get(self) -> usize {
        N
    }
    #[inline(always)]
    fn row<T: Copy>(self, fill: T) -> [T; N] {
        [fill; N]
    }
    // One bounds check in place of two.
    #[inline(always)]
    fn nth<T>(self, rows: &[T], index: usize) -> &[T] {
        &rows.as_chunks::<N>().0[index]
    }
    #[inline(always)]
    fn nth_mut<T>(self, rows: &mut [T], index: usize) -> &mut [T] {
        &mut rows.as_chunks_mut::<N>().0[index]
    }
}

impl Size for usize {
    type Row<T: Copy> = Vec<T>;
    #[inline(always)]
    fn get(self) -> usize {
        self
    }
    #[inline(always)]
    fn row<T: Copy>(self, fill: T) -> Vec<T> {
        vec![fill; self]
    }
}

/// Evaluates an expression with a length as a [`Size`]: a [`Fixed`] one if it is small.
macro_rules! with_size {
    ($length:expr, |$size:ident| $body:expr) => {
        with_size!($length, $size, $body, 2 3 4)
    };
    ($length:expr, $size:ident, $body:expr, $($small:literal)*) => {
        match $length {
            $($small => {
                let $size = $crate::hmm::size::Fixed::<$small>;
                $body
            })*
            $size => $body,
        }
    };
}
pub(super) use with_size;
