use super::gaussian::{SIGMA_DOMAIN, blur};
use super::pointwise::Formula;
use super::{Binding, Declaration, Operand, Parameter, Parts, Purpose, Value};

pub static BAND_PASS: Declaration = Declaration {
    name: "band-pass",
    title: "Band-pass",
    purpose: Purpose::Detail,
    help: "Keeps detail between two sizes: gaussian(fine) - gaussian(coarse). Gives f32.",
    parameters: &[
        Parameter::new("fine", "The sigma that removes noise.", SIGMA_DOMAIN, Value::Number(1.0)).in_units("px"),
        Parameter::new("coarse", "The sigma that finds the background.", SIGMA_DOMAIN, Value::Number(8.0))
            .in_units("px"),
    ],
    examples: &["fine=1,coarse=3"],
    bind: |step, input| {
        let coarse = Parts::of(blur(input.size, step.number("coarse")));
        let background = coarse.latest();
        let fine = coarse.then_on(&[Operand::Input], blur(input.size, step.number("fine")));
        Ok(Binding::new(fine.then_with(background, Formula::Difference { sign: 1.0 })).giving_other_quantity())
    },
};
