use super::page_maps::{PageMap, PageMaps};
use super::rearrange::Rearrange;
use super::warp::Warp;
use super::{
    Binding, Declaration, Domain, Input, Measured, Operand, Parameter, Parts, Purpose, Scope, Step, StepNotice, Value,
    Values,
};
use crate::error::Result;
use crate::picture::{Extent, Motion, Orientation, Placement, skew_in_degrees};

pub static ROTATE: Declaration = Declaration {
    name: "rotate",
    title: "Rotate",
    purpose: Purpose::Geometry,
    help: "Turns about the middle. Right angles are exact. At any other, the page has the size that it has at the \
        nearest right angle, values are bicubic, and what comes from outside is missing.",
    parameters: &[Parameter::new(
        "degrees",
        "Clockwise. Auto levels each page's lines of text, by up to 20 degrees, and fills the corners from the edge.",
        Domain::real(-360.0..=360.0, -180.0..=180.0),
        Value::Number(90.0),
    )
    .in_units("°")
    .or_auto()],
    examples: &["degrees=90", "degrees=-12.5", "degrees=auto"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let extent = input.info.extent;
    let Some(degrees) = step.number_unless_auto("degrees") else { return Ok(levelling(extent)) };
    let placement = nearest_right_angle(extent, degrees);
    if degrees % 90.0 == 0.0 {
        return Ok(Binding::new(Parts::of(Rearrange(placement))));
    }
    let turn = turn(placement, degrees);
    let mut binding = Binding::new(Parts::default().then_on(&[Operand::InputWithMissing], turn));
    binding.notices.push(StepNotice::CornersCut);
    Ok(Binding { turns_freely: true, makes_missing: true, values: Values::INTERPOLATED, ..binding })
}

fn levelling(extent: Extent) -> Binding {
    let measured = Measured::new(Scope::Page, move |statistics| {
        let degrees = statistics.choose("degrees", 0.0 - skew_in_degrees(&*statistics.page()?));
        let turn = Warp { repeats_edge: true, ..turn(Placement::unmoved(extent), degrees) };
        Ok(Parts::default().then_on(&[Operand::InputWithMissing], turn))
    });
    Binding { turns_freely: true, ..Binding::new(Measured { sees_missing: true, ..measured }) }
}

/// Clockwise about the middle, into a page of the size that the placement gives.
fn turn(placement: Placement, degrees: f64) -> Warp {
    let input = placement.from.rect().size();
    let map = PageMap::new(Motion::turn(-degrees.to_radians()), input, placement.to.page_size(), [1.0; 2]);
    Warp { placement, maps: PageMaps::alike(input, map), repeats_edge: false }
}

fn nearest_right_angle(extent: Extent, degrees: f64) -> Placement {
    let quarters = ((degrees / 90.0).round() as i32).rem_euclid(4);
    let mirror_x = matches!(quarters, 1 | 2);
    let mirror_y = matches!(quarters, 2 | 3);
    Placement::turned(extent, Orientation { transpose: mirror_x != mirror_y, mirror_x, mirror_y })
}
