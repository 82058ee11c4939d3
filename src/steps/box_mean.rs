use super::square_fold::{Fold, SquareFold};
use super::{Binding, Declaration, Parameter, Parts};

pub static BOX: Declaration = Declaration {
    name: "box",
    help: "Blurs with the mean of a square.",
    parameters: &[Parameter::radius(1.0, 500.0, 50.0)],
    examples: &["radius=3"],
    bind: |step, input| {
        Ok(Binding::new(Parts::of(SquareFold { size: input.size, radius: step.count("radius"), fold: Fold::Mean })))
    },
};
