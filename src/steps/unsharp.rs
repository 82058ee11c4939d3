use super::gaussian::{SIGMA, blur};
use super::separable::Separable;
use super::{Declaration, Domain, Parameter, Parts, Value};

pub static UNSHARP: Declaration = Declaration {
    name: "unsharp",
    help: "Sharpens: x + amount (x - gaussian(x)).",
    parameters: &[
        SIGMA,
        Parameter {
            name: "amount",
            help: "How much of the fine detail is added.",
            domain: Domain::real(0.0..=20.0, 0.0..=5.0),
            default: Value::Number(1.0),
        },
    ],
    examples: &["sigma=2,amount=1"],
    bind: |step, input| {
        Ok(Parts::of(Separable { sharpen: Some(step.number("amount")), ..blur(input.size, step.number("sigma")) }))
    },
};
