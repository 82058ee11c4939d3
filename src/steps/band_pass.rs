use super::gaussian::{SIGMA_DOMAIN, blur};
use super::pointwise::Formula;
use super::{Declaration, Parameter, Parts, Value};

pub static BAND_PASS: Declaration = Declaration {
    name: "band-pass",
    help: "Keeps detail between two sizes: gaussian(fine) - gaussian(coarse). Gives f32.",
    parameters: &[
        Parameter {
            name: "fine",
            help: "The sigma that removes noise.",
            domain: SIGMA_DOMAIN,
            default: Value::Number(1.0),
        },
        Parameter {
            name: "coarse",
            help: "The sigma that finds the background.",
            domain: SIGMA_DOMAIN,
            default: Value::Number(8.0),
        },
    ],
    examples: &["fine=1,coarse=3"],
    bind: |step, input| {
        let coarse = Parts::of(blur(input.size, step.number("coarse")));
        let background = coarse.latest();
        let fine = coarse.then_on(&[Parts::INPUT], blur(input.size, step.number("fine")));
        Ok(fine.then_with(background, Formula::Difference { sign: 1.0 }.over(input.size)).giving_float())
    },
};
