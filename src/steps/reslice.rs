use super::rearrange::Rearrange;
use super::{Binding, Declaration, Domain, Parameter, Parts, Purpose, Value};
use crate::picture::{Axis, Placement};

pub static RESLICE: Declaration = Declaration {
    name: "reslice",
    title: "Reslice",
    purpose: Purpose::Stacks,
    help: "Cuts a volume the other way. Its slices then run down each page.",
    parameters: &[Parameter::new(
        "from",
        "From the top, there is a page for each row. From the left, there is one for each column.",
        Domain::Choice(&["top", "left"]),
        Value::Choice("top"),
    )],
    examples: &["from=top", "from=left"],
    bind: |step, input| {
        input.page_axis(step, Axis::Z)?;
        let mut placement = Placement::unmoved(input.info.extent).exchanging(Axis::Y, Axis::Z);
        if step.choice("from") == "left" {
            placement = placement.exchanging(Axis::X, Axis::Z);
        }
        Ok(Binding::new(Parts::of(Rearrange(placement))))
    },
};
