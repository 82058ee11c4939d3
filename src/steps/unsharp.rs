use super::gaussian::{SIGMA, blur};
use super::separable::Separable;
use super::{Binding, Declaration, Domain, Parameter, Parts, Purpose, Value};

pub static UNSHARP: Declaration = Declaration {
    name: "unsharp",
    title: "Unsharp mask",
    purpose: Purpose::Detail,
    help: "Sharpens: x + amount (x - gaussian(x)).",
    parameters: &[
        SIGMA,
        Parameter::new(
            "amount",
            "How much of the fine detail is added.",
            Domain::real(0.0..=20.0, 0.0..=5.0),
            Value::Number(1.0),
        ),
    ],
    examples: &["sigma=2,amount=1"],
    bind: |step, input| {
        let blur = blur(input.size, step.number("sigma"));
        Ok(Binding::new(Parts::of(Separable { sharpen: Some(step.number("amount")), ..blur })))
    },
};
