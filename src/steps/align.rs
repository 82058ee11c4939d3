use std::sync::Arc;

use super::page_axes::has_channels;
use super::page_maps::PageMaps;
use super::warp::Warp;
use super::{Binding, Declaration, Domain, Input, Operand, Parameter, Parts, Purpose, Step, Survey, Value};
use crate::error::{Error, Result};
use crate::picture::{Axis, Match, MotionModel, Placement, SampleType};
use crate::source::Tracking;

pub static ALIGN: Declaration = Declaration {
    name: "align",
    title: "Align frames",
    purpose: Purpose::Stacks,
    help: "Moves each frame onto the first, or each slice if there are no frames. Values are bicubic. What comes from \
        outside a frame is missing, and so is all of a frame that cannot be placed. Gives f32.",
    parameters: &[
        MODEL,
        Parameter::new(
            "to",
            "What each frame is matched with. previous follows a scene that changes, but its errors add up.",
            Domain::Choice(&["first", "previous"]),
            Value::Choice("first"),
        ),
        CHANNEL,
        Parameter::new(
            "background",
            "level adds to each frame what brings its background to that of the mean frame, as a changing sky calls for.",
            Domain::Choice(&["keep", "level"]),
            Value::Choice("keep"),
        )
        .optional(),
    ],
    examples: &["model=shift", "model=rigid,to=previous,background=level"],
    bind,
};

pub const MODEL: Parameter = Parameter::new(
    "model",
    "rigid is a shift and a turn by any angle.",
    Domain::Choice(&["shift", "rigid"]),
    Value::Choice("shift"),
);

pub const CHANNEL: Parameter = Parameter::new(
    "channel",
    "The one in which the motion is measured. All channels move together.",
    Domain::whole(1.0..=1e6, 1.0..=4.0),
    Value::Number(1.0),
)
.only_if(has_channels)
.optional();

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let tracking = Tracking { follows_previous: step.choice("to") == "previous", ..tracking(step, input)? };
    let extent = input.info.extent;
    let levels_background = step.choice("background") == "level";
    let binding = tracked(input, tracking, move |matches| {
        let maps = PageMaps::of_frames(tracking.axis, matches, [extent.page_size(); 2], levels_background);
        let warp = Warp { placement: Placement::unmoved(extent), maps, repeats_edge: false };
        Parts::default().then_on(&[Operand::InputWithMissing], warp)
    });
    Ok(binding)
}

/// For a step that has `MODEL` and `CHANNEL`.
pub fn tracking(step: &Step, input: &Input) -> Result<Tracking> {
    let extent = input.info.extent;
    let has_only_slices = extent.along(Axis::T) == 1 && extent.along(Axis::Z) > 1;
    let axis = input.page_axis(step, if has_only_slices { Axis::Z } else { Axis::T })?;
    let channel = step.count(CHANNEL.name);
    if channel > extent.along(Axis::C) {
        let count = extent.along(Axis::C);
        return Err(Error::Failed(format!(
            "{} cannot use channel {channel}, because the image has only {count}.",
            step.name()
        )));
    }
    let model = if step.choice(MODEL.name) == "rigid" { MotionModel::Rigid } else { MotionModel::Shift };
    Ok(Tracking { axis, channel: channel - 1, model, follows_previous: false })
}

/// The binding of operations that depend on where each frame of the step's input lies.
pub fn tracked(
    input: &Input,
    tracking: Tracking,
    parts: impl Fn(&[Option<Match>]) -> Parts + Send + Sync + 'static,
) -> Binding {
    let unmoved = vec![Some(Match::default()); input.info.extent.along(tracking.axis)];
    let binding = Binding::new(parts(&unmoved)).giving(SampleType::F32);
    let survey = Survey {
        image: None,
        work: tracking.work(input.info.extent),
        run: Arc::new(move |surveyor| Ok(parts(&surveyor.track(tracking)?).into())),
    };
    Binding { survey: Some(survey), frame_axis: Some(tracking.axis), makes_missing: true, ..binding }
}
