use std::f64::consts::PI;

use super::across_pages::AcrossPages;
use super::axis_weights::{AxisWeights, Taps};
use super::page_axes::has_slices;
use super::separable::Separable;
use super::square_fold::Fold;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, Value, Values};
use crate::error::{Error, Result};
use crate::formats::MOST_PAGES;
use crate::picture::{Axis, Plane, Size, cubic};
use crate::source::Choice;

const SIDE: Domain = Domain::whole(1.0..=1e6, 1.0..=8192.0);

pub static RESIZE: Declaration = Declaration {
    name: "resize",
    title: "Resize",
    purpose: Purpose::Size,
    help: "Changes the size, by a scale or to a width and height. With one side given, the other keeps the proportions.",
    parameters: &[
        Parameter::new(
            "scale",
            "Output size over input size. It is 2 when no side is given, nor z.",
            Domain::real(0.001..=1000.0, 0.1..=8.0),
            Value::Auto,
        )
        .in_units("×"),
        Parameter::new("width", "The output's width, in pixels.", SIDE, Value::Auto)
            .only_if(|step, _| step.is_auto("scale"))
            .in_units("px"),
        Parameter::new("height", "The output's height, in pixels.", SIDE, Value::Auto)
            .only_if(|step, _| step.is_auto("scale"))
            .in_units("px"),
        Parameter::new(
            "z",
            "The scale along the slices. Auto makes the voxels cubic. Given alone, it keeps the size of the pages.",
            Domain::real(0.001..=1000.0, 0.1..=8.0),
            Value::Absent,
        )
        .only_if(has_slices)
        .in_units("×")
        .optional()
        .or_auto(),
        Parameter::new(
            "filter",
            "How values between pixels are found. All but nearest widen when shrinking.",
            Domain::Choice(&["nearest", "bilinear", "bicubic", "mitchell", "lanczos3"]),
            Value::Choice("lanczos3"),
        ),
        Parameter::new(
            "conserve",
            "Divides by the change in area or volume, so that the image keeps its total and not its brightness. \
                Gives f32.",
            Domain::Switch,
            Value::Switch(false),
        ),
    ],
    examples: &["scale=2.5", "width=50,filter=bicubic", "z=1.7"],
    bind,
};

const USUAL_SCALE: f64 = 2.0;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let given_z = step.number_unless_auto("z");
    let has_z = given_z.is_some() || step.is_auto("z");
    let size = output_size(step, input.size, if has_z { 1.0 } else { USUAL_SCALE })?;
    Plane::check_size(size)?;
    let weights = |from: usize, to: usize| {
        let weights = AxisWeights::new(from, to, |output| taps(step.choice("filter"), from, to, output));
        if step.switch("conserve") { weights.scaled(from as f64 / to as f64) } else { weights }
    };
    let in_plane = Separable::new(weights(input.size.width, size.width), weights(input.size.height, size.height));
    let mut binding = Binding::new(Parts::default());
    if step.switch("conserve") {
        binding = binding.giving_other_quantity();
    } else if step.choice("filter") != "nearest" {
        binding.values =
            Values::INTERPOLATED.followed_by(Values::Averaged(input.size.area() as f64 / size.area() as f64));
    }
    if !has_z {
        if ["scale", "width", "height"].iter().all(|key| step.is_auto(key)) {
            binding.choices.push(Choice { parameter: "scale", value: USUAL_SCALE });
        }
        return Ok(Binding { work: Parts::of(in_plane).into(), ..binding });
    }

    let axis = input.page_axis(step, Axis::Z)?;
    let scale = match given_z {
        Some(scale) => scale,
        None => {
            let spacing = input.slice_spacing_in_pixels(step)?;
            let scale = step.allow("z", spacing * size.width as f64 / input.size.width as f64)?;
            binding.choices.push(Choice { parameter: "z", value: scale });
            scale
        }
    };
    let slices = input.info.extent.along(axis);
    let new_slices = ((slices as f64 * scale).round() as usize).max(1);
    if new_slices > MOST_PAGES {
        return Err(Error::Failed(format!("{step} would give more than {MOST_PAGES} slices, which is the limit.")));
    }
    let across = AcrossPages { axis, weights: weights(slices, new_slices), fold: Fold::Mean };
    // The pages are resized while there are fewest of them.
    let parts = match (size == input.size, new_slices < slices) {
        (true, _) => Parts::of(across),
        (false, true) => Parts::of(across).then(in_plane),
        (false, false) => Parts::of(in_plane).then(across),
    };
    Ok(Binding { work: parts.into(), ..binding })
}

pub(super) fn bicubic(from: Size, to: Size) -> Separable {
    let weights = |from: usize, to: usize| AxisWeights::new(from, to, |output| taps("bicubic", from, to, output));
    Separable::new(weights(from.width, to.width), weights(from.height, to.height))
}

fn output_size(step: &Step, input: Size, default_scale: f64) -> Result<Size> {
    let width = input.width as f64;
    let height = input.height as f64;
    let (width, height) = match ["scale", "width", "height"].map(|key| step.number_unless_auto(key)) {
        [scale, None, None] => (width * scale.unwrap_or(default_scale), height * scale.unwrap_or(default_scale)),
        [None, Some(new_width), Some(new_height)] => (new_width, new_height),
        [None, Some(new_width), None] => (new_width, height * new_width / width),
        [None, None, Some(new_height)] => (width * new_height / height, new_height),
        [Some(_), ..] => return Err(Error::Usage("resize takes a scale, or a width and height, but not both.".into())),
    };
    Ok(Size::new((width.round() as usize).max(1), (height.round() as usize).max(1)))
}

fn taps(filter: &str, from: usize, to: usize, output: usize) -> Taps {
    let (radius, curve): (f64, fn(f64) -> f64) = match filter {
        "nearest" => return Taps::normalised(((2 * output + 1) * from / (2 * to)) as isize, vec![1.0]),
        "bilinear" => (1.0, |distance| 1.0 - distance),
        "bicubic" => (2.0, |distance| cubic(distance, 0.0, 0.5)),
        "mitchell" => (2.0, |distance| cubic(distance, 1.0 / 3.0, 1.0 / 3.0)),
        _ => (3.0, |distance| sinc(distance) * sinc(distance / 3.0)),
    };
    let widening = (from as f64 / to as f64).max(1.0);
    let centre = ((2 * output + 1) * from) as f64 / (2 * to) as f64 - 0.5;
    let inputs = (centre - radius * widening).floor() as isize + 1..(centre + radius * widening).ceil() as isize;
    Taps::normalised(inputs.start, inputs.map(|input| curve((input as f64 - centre).abs() / widening)).collect())
}

fn sinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) }
}
