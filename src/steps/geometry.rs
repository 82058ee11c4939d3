//! Steps that move the pixels within each page.

use std::ops::Range;

use super::rearrange::Rearrange;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, Value};
use crate::error::{Error, Result};
use crate::picture::{Orientation, Placement, Rect};

const CORNER: Domain = Domain::whole(0.0..=1e8, 0.0..=2048.0);
const SIDE: Domain = Domain::whole(1.0..=1e8, 1.0..=4096.0);

pub static CROP: Declaration = Declaration {
    name: "crop",
    title: "Crop",
    purpose: Purpose::Geometry,
    help: "Keeps a rectangle.",
    parameters: &[
        Parameter::new("x", "Its first column, from 0 at the left.", CORNER, Value::Number(0.0)).in_units("px"),
        Parameter::new("y", "Its first row, from 0 at the top.", CORNER, Value::Number(0.0)).in_units("px"),
        Parameter::new("width", "Auto reaches the right edge.", SIDE, Value::Auto).in_units("px"),
        Parameter::new("height", "Auto reaches the bottom edge.", SIDE, Value::Auto).in_units("px"),
    ],
    examples: &["height=1"],
    bind: crop,
};

pub static FLIP: Declaration = Declaration {
    name: "flip",
    title: "Flip",
    purpose: Purpose::Geometry,
    help: "Mirrors the image.",
    parameters: &[Parameter::new(
        "axis",
        "Horizontal swaps left and right.",
        Domain::Choice(&["horizontal", "vertical"]),
        Value::Choice("horizontal"),
    )],
    examples: &["axis=vertical"],
    bind: |step, input| {
        let mirror_x = step.choice("axis") == "horizontal";
        let orientation = Orientation { transpose: false, mirror_x, mirror_y: !mirror_x };
        Ok(Binding::new(Parts::of(Rearrange(Placement::turned(input.info.extent, orientation)))))
    },
};

fn crop(step: &Step, input: &Input) -> Result<Binding> {
    let span = |start: &str, length: &str, limit: usize| -> Result<Range<usize>> {
        let start = step.count(start);
        let end = step.number_unless_auto(length).map_or(limit, |length| start + length as usize);
        if start >= end || end > limit {
            return Err(Error::Failed(format!("{step} does not fit in an image of {}.", input.size)));
        }
        Ok(start..end)
    };
    let rect = Rect::new(span("x", "width", input.size.width)?, span("y", "height", input.size.height)?);
    Ok(Binding::new(Parts::of(Rearrange(Placement::cropped(input.info.extent.whole().with_rect(rect))))))
}
