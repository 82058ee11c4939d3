use std::f64::consts::PI;

use super::axis_weights::{AxisWeights, Taps};
use super::separable::Separable;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Step, Value};
use crate::error::{Error, Result};
use crate::picture::{Plane, Size};

const SIDE: Domain = Domain::whole(1.0..=1e6, 1.0..=8192.0);

pub static RESIZE: Declaration = Declaration {
    name: "resize",
    help: "Changes the size, by a scale or to a width and height. With one side given, the other keeps the proportions.",
    parameters: &[
        Parameter::new(
            "scale",
            "Output size over input size. It is 2 when no side is given either.",
            Domain::real(0.001..=1000.0, 0.1..=8.0),
            Value::Auto,
        ),
        Parameter::new("width", "The output's width, in pixels.", SIDE, Value::Auto),
        Parameter::new("height", "The output's height, in pixels.", SIDE, Value::Auto),
        Parameter::new(
            "filter",
            "How values between pixels are found. All but nearest widen when shrinking.",
            Domain::Choice(&["nearest", "bilinear", "bicubic", "mitchell", "lanczos3"]),
            Value::Choice("lanczos3"),
        ),
        Parameter::new(
            "conserve",
            "Divides by the change in area, so that the image keeps its total and not its brightness.",
            Domain::Switch,
            Value::Switch(false),
        ),
    ],
    examples: &["scale=2.5", "width=50,filter=bicubic"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = output_size(step, input.size)?;
    Plane::check_size(size)?;
    let axis = |from: usize, to: usize| {
        let axis = AxisWeights::new(from, to, |output| taps(step.choice("filter"), from, to, output));
        if step.switch("conserve") { axis.scaled(from as f64 / to as f64) } else { axis }
    };
    let parts = Parts::of(Separable::new(axis(input.size.width, size.width), axis(input.size.height, size.height)));
    Ok(Binding { has_new_range: step.switch("conserve"), ..Binding::new(parts) })
}

fn output_size(step: &Step, input: Size) -> Result<Size> {
    let (width, height) = (input.width as f64, input.height as f64);
    let (width, height) = match ["scale", "width", "height"].map(|key| step.number_unless_auto(key)) {
        [scale, None, None] => (width * scale.unwrap_or(2.0), height * scale.unwrap_or(2.0)),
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

/// Mitchell and Netravali's family. With b = 0 it is Keys's cubic for a = -c.
fn cubic(distance: f64, b: f64, c: f64) -> f64 {
    let coefficients = if distance < 1.0 {
        [12.0 - 9.0 * b - 6.0 * c, -18.0 + 12.0 * b + 6.0 * c, 0.0, 6.0 - 2.0 * b]
    } else {
        [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c]
    };
    coefficients.iter().fold(0.0, |sum, coefficient| sum * distance + coefficient) / 6.0
}

fn sinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) }
}
