//! The algebra of least squares with a few unknowns.

use std::array;

pub type Vector<const N: usize = 3> = [f64; N];
pub type Matrix<const ROWS: usize = 3, const COLUMNS: usize = ROWS> = [Vector<COLUMNS>; ROWS];

pub fn dot<const N: usize>(first: Vector<N>, second: Vector<N>) -> f64 {
    (1..N).fold(first[0] * second[0], |sum, index| sum + first[index] * second[index])
}

pub fn times<const ROWS: usize, const N: usize>(matrix: &Matrix<ROWS, N>, vector: Vector<N>) -> Vector<ROWS> {
    array::from_fn(|row| dot(matrix[row], vector))
}

pub fn add_scaled<const N: usize>(sums: &mut Vector<N>, terms: Vector<N>, factor: f64) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

pub fn add_product<const ROWS: usize, const N: usize>(
    matrix: &mut Matrix<ROWS, N>,
    column: Vector<ROWS>,
    row: Vector<N>,
    factor: f64,
) {
    for (sums, term) in matrix.iter_mut().zip(column) {
        add_scaled(sums, row, factor * term);
    }
}

/// By Gauss and Jordan's elimination. None unless its leading minors are positive, as they are near a best fit.
pub fn inverse<const N: usize>(mut matrix: Matrix<N>) -> Option<Matrix<N>> {
    let mut inverse: Matrix<N> = array::from_fn(|row| array::from_fn(|column| f64::from(row == column)));
    for row in 0..N {
        let pivot = Some(matrix[row][row]).filter(|&pivot| pivot > 0.0)?;
        let own = matrix[row].map(|value| value / pivot);
        let of_inverse = inverse[row].map(|value| value / pivot);
        for (other, other_of_inverse) in matrix.iter_mut().zip(&mut inverse) {
            let factor = -other[row];
            add_scaled(other, own, factor);
            add_scaled(other_of_inverse, of_inverse, factor);
        }
        matrix[row] = own;
        inverse[row] = of_inverse;
    }
    Some(inverse)
}
