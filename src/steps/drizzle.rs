use super::align::{CHANNEL, MODEL, tracked, tracking};
use super::drop_mean::DropMean;
use super::drops::{DropShape, Drops};
use super::page_maps::PageMaps;
use super::projection::{Method, Projection};
use super::{Binding, Declaration, Domain, Input, Operand, Parameter, Parts, Step, Value};
use crate::error::Result;
use crate::picture::Size;
use crate::source::Choice;

pub static DRIZZLE: Declaration = Declaration {
    name: "drizzle",
    help: "Aligns the frames and combines them on a finer grid, without their outliers. Frames that are undersampled \
        and dithered gain real detail. It keeps the brightness, and gives f32.",
    parameters: &[
        Parameter::new(
            "scale",
            "Pixels of the result to one of a frame.",
            Domain::real(1.0..=8.0, 1.0..=4.0),
            Value::Number(2.0),
        ),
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
/// Where most counts are equal, as in a dim image, those that differ by so little are data and not outliers.
const LEAST_OUTLIER_OF_COUNTS: f64 = 4.0;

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
    let least_allowed = if input.sample_type.is_integer() { LEAST_OUTLIER_OF_COUNTS } else { 1e-30 };

    let mut dropping = tracked(input, tracking, move |matches| {
        let maps = PageMaps::of_frames(axis, matches, coarse, size);
        Parts::default().then_on(&[Operand::InputWithMissing], Drops { maps, shape, output: size })
    });
    // In a pass of its own, this reads the same rows of every frame, however far apart those lie in the input.
    let combining = tracked(input, tracking, move |matches| {
        let maps = PageMaps::of_frames(axis, matches, coarse, size);
        let mean = DropMean { axis, count, maps, shape, size, least_allowed };
        Parts::default()
            .then_on(&[Operand::InputWithMissing], Projection { axis, count, method: Method::Median })
            .then_on(&[Operand::InputWithMissing, Operand::Output(0)], mean)
    });
    dropping.choices.extend(step.is_auto("drop").then_some(Choice { parameter: "drop", value: auto_drop }));
    Ok(Binding { next: Some(Box::new(combining)), ..dropping })
}
