use super::axis::{Axis, Taps};
use super::separable::Separable;
use super::{Declaration, Parameter, Parts};

pub static BOX: Declaration = Declaration {
    name: "box",
    help: "Blurs with the mean of a square.",
    parameters: &[Parameter::radius(1.0, 500.0, 50.0)],
    examples: &["radius=3"],
    bind: |step, input| {
        let radius = step.count("radius");
        let axis =
            |length| Axis::new(length, length, |_| Taps::normalised(-(radius as isize), vec![1.0; 2 * radius + 1]));
        Ok(Parts::of(Separable::new(axis(input.size.width), axis(input.size.height))))
    },
};
