use super::gaussian::blur;
use super::laplacian::Laplacian;
use super::pointwise::Formula;
use super::projection::{Method, Projection};
use super::soft_mean::SoftMean;
use super::window::WindowFilter;
use super::{Binding, Declaration, Domain, Input, Operand, Parameter, Parts, Purpose, Step, Value};
use crate::error::Result;
use crate::picture::{Axis, DEVIATION_PER_MEDIAN, SampleType, Size};

pub static PROJECT: Declaration = Declaration {
    name: "project",
    title: "Project",
    purpose: Purpose::Stacks,
    help: "Combines the pages along one axis, leaving out missing values. max and min keep the type; the others give f32.",
    parameters: &[
        Parameter::new(
            "method",
            "std is the sample's, with n - 1. clipped-mean is the mean of the values near the median, which drops \
            cosmic rays and satellites. focus takes each place from its sharpest page.",
            Domain::Choice(&["max", "min", "mean", "sum", "median", "std", "clipped-mean", "focus"]),
            Value::Choice("max"),
        ),
        Parameter::new(
            "axis",
            "Slices, frames or channels. Auto is the slices, or else the frames.",
            Domain::Choice(&["auto", "z", "t", "c"]),
            Value::Choice("auto"),
        ).only_if(|_, info| info.page_axes().len() > 1)
        .optional(),
        Parameter::new(
            "sigmas",
            "How near is near for clipped-mean, in units of 1.4826 times the median absolute deviation. Where that \
            deviation is 0 and the values are whole numbers, it counts as 1.",
            Domain::real(0.1..=1000.0, 1.0..=6.0),
            Value::Number(3.0),
        ).only_if(|step, _| step.choice("method") == "clipped-mean").in_units("σ")
        .optional(),
        Parameter::new(
            "limit",
            "For clipped-mean. A soft limit is wider by the median's contrast with its neighbours, and fades out at twice \
            that, which keeps the light of stars whose shape varies. Auto is soft after align, and else hard.",
            Domain::Choice(&["auto", "hard", "soft"]),
            Value::Choice("auto"),
        ).only_if(|step, _| step.choice("method") == "clipped-mean")
        .optional(),
    ],
    examples: &[
        "method=max",
        "method=min,axis=t",
        "method=mean",
        "method=std",
        "method=median",
        "method=clipped-mean",
        "method=clipped-mean,limit=soft",
        "method=focus",
    ],
    bind,
};

/// Sharpness is judged after this blur, so that noise does not count as detail.
const FOCUS_NOISE_SIGMA: f64 = 1.0;
/// It is averaged over this one, so that neighbouring places come from the same page.
const FOCUS_AREA_SIGMA: f64 = 5.0;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let axis = input.page_axis(step, wanted_axis(step, input))?;
    let method = match step.choice("method") {
        "max" => Method::Greatest,
        "min" => Method::Least,
        "mean" => Method::Mean,
        "sum" => Method::Sum,
        "median" => Method::Median,
        "std" => Method::Deviation,
        "clipped-mean" => Method::ClippedMean { deviations: (step.number("sigmas") * DEVIATION_PER_MEDIAN) as f32 },
        _ => Method::Sharpest,
    };
    let count = input.info.extent.along(axis);
    let projection = Projection { axis, count, method };
    let is_soft = match step.choice("limit") {
        "auto" => input.info.metadata.frames.are_aligned_along(axis),
        limit => limit == "soft",
    };
    let parts = if method == Method::Sharpest {
        let sharpness = sharpness(input.size);
        let operands = [Operand::InputWithMissing, sharpness.latest()];
        sharpness.then_on(&operands, projection)
    } else if is_soft && matches!(method, Method::ClippedMean { .. }) {
        let were_counts = input.first_type.is_integer();
        SoftMean { axis, count, size: input.size, sigmas: step.number("sigmas"), were_counts, drops: None }.parts()
    } else {
        Parts::default().then_on(&[Operand::InputWithMissing], projection)
    };
    Ok(match method {
        Method::Greatest | Method::Least => Binding::new(parts),
        Method::Sum | Method::Deviation => Binding::new(parts).giving_other_quantity(),
        _ => Binding::new(parts).giving(SampleType::F32),
    })
}

fn wanted_axis(step: &Step, input: &Input) -> Axis {
    let extent = input.info.extent;
    match step.choice("axis") {
        "z" => Axis::Z,
        "t" => Axis::T,
        "c" => Axis::C,
        _ if extent.along(Axis::Z) > 1 => Axis::Z,
        _ if extent.along(Axis::T) > 1 || input.has_axis(Axis::T) => Axis::T,
        _ => Axis::Z,
    }
}

fn sharpness(size: Size) -> Parts {
    Parts::of(blur(size, FOCUS_NOISE_SIGMA))
        .then(Laplacian.over(size))
        .then(Formula::Magnitude)
        .then(blur(size, FOCUS_AREA_SIGMA))
}
