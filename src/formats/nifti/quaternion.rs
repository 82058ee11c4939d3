//! NIfTI's rigid orientation: a rotation, and a sign for the third axis.

use crate::formats::slices::dot;

/// The header leaves out the real part, which is never negative.
pub fn directions_of([b, c, d]: [f64; 3], handedness: f64) -> [[f64; 3]; 3] {
    let rest = 1.0 - b * b - c * c - d * d;
    // Near a half turn, the real part would be made of the others' rounding errors.
    let a = if rest < 1e-7 { 0.0 } else { rest.sqrt() };
    let sign = if handedness < 0.0 { -1.0 } else { 1.0 };
    [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c + a * d), 2.0 * (b * d - a * c)],
        [2.0 * (b * c - a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d + a * b)],
        [2.0 * (b * d + a * c), 2.0 * (c * d - a * b), a * a + d * d - b * b - c * c].map(|part| sign * part),
    ]
}

/// The quaternion and the handedness of three directions at right angles.
pub fn of_directions([x, y, z]: [[f64; 3]; 3]) -> ([f64; 3], f64) {
    let normal = [x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]];
    let handedness = dot(normal, z).signum();
    let z = normal;
    // Each row is the quaternion times four times one of its parts. The row of the largest part is the most exact.
    let rows = [
        [1.0 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]],
        [y[2] - z[1], 1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]],
        [z[0] - x[2], x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1]],
        [x[1] - y[0], z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2]],
    ];
    let largest = (0..4).max_by(|&own, &other| rows[own][own].total_cmp(&rows[other][other])).expect("there are four");
    let [a, b, c, d] = rows[largest];
    let length = (a * a + b * b + c * c + d * d).sqrt().copysign(a);
    ([b / length, c / length, d / length], handedness)
}
