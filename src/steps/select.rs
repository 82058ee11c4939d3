use std::borrow::Cow;
use std::ops::Range;

use super::page_axes::{has_channels, has_frames, has_slices};
use super::rearrange::Rearrange;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, Value};
use crate::error::{Error, Result};
use crate::picture::{Axis, Placement};

const FORM: &str = "a place such as 2, or a range such as 10..20 with both ends included";

const fn places(name: &'static str, help: &'static str) -> Parameter {
    Parameter::new(name, help, Domain::Text(FORM), Value::Text(Cow::Borrowed(""))).optional()
}

pub static SELECT: Declaration = Declaration {
    name: "select",
    title: "Select pages",
    purpose: Purpose::Stacks,
    help: "Keeps some of the channels, slices or frames, counted from 1. It keeps all of those that are not named.",
    parameters: &[
        places("c", "The channels.").only_if(has_channels),
        places("z", "The slices.").only_if(has_slices),
        places("t", "The frames.").only_if(has_frames),
    ],
    examples: &["z=2..4,t=3"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let extent = input.info.extent;
    let mut region = extent.whole();
    let mut taken = Vec::new();
    for (key, wanted) in [("c", Axis::C), ("z", Axis::Z), ("t", Axis::T)] {
        let text = step.text(key).trim();
        if text.is_empty() {
            continue;
        }
        let range = parse(text)
            .ok_or_else(|| Error::Usage(format!("select's {key} must be {FORM}, counted from 1, not {text:?}.")))?;
        let axis = match input.page_axis(step, wanted) {
            Ok(axis) => axis,
            // Every image has a first channel, slice and frame.
            Err(_) if range == (0..1) => continue,
            Err(error) => return Err(error),
        };
        if taken.contains(&axis) {
            return Err(Error::Failed(
                "select cannot take both z and t, because the image's pages form a single axis; give only one.".into(),
            ));
        }
        let length = extent.along(axis);
        if range.end > length {
            let noun = wanted.noun();
            return Err(Error::Failed(format!("{step} goes past the image's last {noun}; choose from 1 to {length}.")));
        }
        taken.push(axis);
        region = region.with(axis, range);
    }
    Ok(Binding::new(Parts::of(Rearrange(Placement::cropped(region)))))
}

fn parse(text: &str) -> Option<Range<usize>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let first: usize = first.trim().parse().ok()?;
    let last: usize = last.trim().parse().ok()?;
    (1..=last).contains(&first).then(|| first - 1..last)
}
