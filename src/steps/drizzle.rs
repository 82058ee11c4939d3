use super::align::{CHANNEL, MODEL, tracked, tracking};
use super::axis_weights::{AxisWeights, Taps};
use super::drops::{DropShape, Drops};
use super::page_maps::PageMaps;
use super::separable::Separable;
use super::soft_mean::SoftMean;
use super::{Binding, Declaration, Domain, Input, Operand, Parameter, Parts, Purpose, Step, Value};
use crate::error::Result;
use crate::picture::{Match, Size};
use crate::source::Choice;

pub static DRIZZLE: Declaration = Declaration {
    name: "drizzle",
    title: "Drizzle",
    purpose: Purpose::Stacks,
    help: "Aligns the frames and combines them on a finer grid, without their outliers. Frames that are undersampled \
        and dithered gain real detail. It keeps the brightness, and gives f32.",
    parameters: &[
        Parameter::new(
            "scale",
            "Pixels of the result to one of a frame.",
            Domain::real(1.0..=8.0, 1.0..=4.0),
            Value::Number(2.0),
        )
        .in_units("×"),
        Parameter::new(
            "drop",
            "The share of its side to which each pixel shrinks. Less is sharper and noisier. Auto goes from 1 for two \
            frames to 0.3 for 25 or more.",
            Domain::real(0.05..=1.0, 0.1..=1.0),
            Value::Auto,
        ),
        MODEL,
        CHANNEL,
    ],
    examples: &["scale=2", "scale=1.5,drop=0.8,model=rigid"],
    bind,
};

/// The automatic drops of all the frames have this area together, in pixels, unless they would be too small to matter.
const AREA_OF_ALL_DROPS: f64 = 2.25;
const LEAST_AUTO_DROP: f64 = 0.3;
const KEPT_SIGMAS: f64 = 3.0;
/// The blur of large drops is undone only so far, since more would mostly raise the noise.
const MOST_SHARPENING: f64 = 0.06;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let tracking = tracking(step, input)?;
    let axis = tracking.axis;
    let count = input.info.extent.along(axis);
    let scale = step.number("scale");
    let coarse = input.size;
    let [width, height] = [coarse.width, coarse.height].map(|length| (length as f64 * scale).round() as usize);
    let size = Size::new(width, height);
    let auto_drop = (AREA_OF_ALL_DROPS / count as f64).sqrt().clamp(LEAST_AUTO_DROP, 1.0);
    let shape = DropShape { drop: step.number_unless_auto("drop").unwrap_or(auto_drop), fine_pixel: 1.0 / scale };
    let were_counts = input.first_type.is_integer();
    // Neighbouring pixels draw on different frames, so a sky that changes would leave a grid if it were not levelled.
    let maps = move |matches: &[Option<Match>]| PageMaps::of_frames(axis, matches, [coarse, size], true);

    let mut dropping = tracked(input, tracking, move |matches| {
        Parts::default().then_on(&[Operand::InputWithMissing], Drops { maps: maps(matches), shape, output: size })
    });
    // In a pass of its own, this reads the same rows of every frame, however far apart those lie in the input.
    let combining = tracked(input, tracking, move |matches| {
        SoftMean { axis, count, size, sigmas: KEPT_SIGMAS, were_counts, drops: Some((maps(matches), shape)) }.parts()
    });
    dropping.choices.extend(step.is_auto("drop").then_some(Choice { parameter: "drop", value: auto_drop }));
    let sharpening = Binding::new(Parts::of(undoing_blur(size, shape, count)));
    Ok(Binding { rest: vec![combining, sharpening], ..dropping })
}

/// A drop and a fine pixel are boxes, whose blur is drizzle's own and not the camera's. This has the opposite variance.
fn undoing_blur(size: Size, shape: DropShape, count: usize) -> Separable {
    let variance = (1.0 + (shape.drop / shape.fine_pixel).powi(2)) / 12.0;
    // A few drops give steps and no even blur, and sharpening those would dig dark pixels beside stars.
    let drops_per_fine_pixel = count as f64 * shape.fine_pixel.powi(2);
    let evenness = ((drops_per_fine_pixel - 1.0) / 3.0).clamp(0.0, 1.0);
    let side = -evenness * (variance / 2.0).min(MOST_SHARPENING);
    let along =
        |length: usize| AxisWeights::new(length, length, |_| Taps::normalised(-1, vec![side, 1.0 - 2.0 * side, side]));
    Separable::new(along(size.width), along(size.height))
}
