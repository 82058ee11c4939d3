use super::axis_weights::{AxisWeights, Taps};
use super::separable::Separable;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, StepNotice, Value, Values};
use crate::error::{Error, Result};
use crate::picture::Size;

pub static BIN: Declaration = Declaration {
    name: "bin",
    title: "Bin pixels",
    purpose: Purpose::Size,
    help: "Makes one pixel of each square, as a camera's binning does. Columns and rows that fill no square are left \
        out, with a notice.",
    parameters: &[
        Parameter::new("factor", "The square's side.", Domain::whole(1.0..=1000.0, 2.0..=8.0), Value::Number(2.0))
            .in_units("px"),
        Parameter::new(
            "method",
            "The mean keeps the brightness and the type. The sum keeps the total, and gives f32.",
            Domain::Choice(&["mean", "sum"]),
            Value::Choice("mean"),
        ),
    ],
    examples: &["factor=3", "method=sum"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let factor = step.count("factor");
    let is_sum = step.choice("method") == "sum";
    let Size { width, height } = input.size;
    if factor > width.min(height) {
        return Err(Error::Failed(format!("{step} does not fit in an image of {}; lower the factor.", input.size)));
    }
    let weights = |length: usize| {
        let mean =
            AxisWeights::new(length / factor * factor, length / factor, |_| Taps::normalised(0, vec![1.0; factor]));
        if is_sum { mean.scaled(factor as f64) } else { mean }
    };
    let mut binding = Binding::new(Parts::of(Separable::new(weights(width), weights(height))));
    if width % factor > 0 || height % factor > 0 {
        binding.notices.push(StepNotice::Unbinned { columns: width % factor, rows: height % factor });
    }
    Ok(if is_sum {
        binding.giving_other_quantity()
    } else {
        binding.with_values(Values::Averaged((factor * factor) as f64))
    })
}
