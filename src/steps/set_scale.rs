use std::borrow::Cow;

use super::page_axes::has_slices;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, Value};
use crate::error::{Error, Result};
use crate::picture::{Axis, Calibration};

const LENGTH: Domain = Domain::real(1e-15..=1e15, 0.01..=100.0);

pub static SET_SCALE: Declaration = Declaration {
    name: "set-scale",
    title: "Set the scale",
    purpose: Purpose::Geometry,
    help: "States the size of a pixel, the spacing of the slices, or both. It changes no value.",
    parameters: &[
        Parameter::new(
            "size",
            "A pixel's width and height, or with the unit dpi, how many make an inch.",
            LENGTH,
            Value::Absent,
        )
        .optional(),
        Parameter::new("z", "The distance from one slice to the next.", LENGTH, Value::Absent)
            .only_if(has_slices)
            .optional(),
        Parameter::new(
            "unit",
            "The unit of both.",
            Domain::Text("a unit such as nm, um, mm, arcsec or dpi"),
            Value::Text(Cow::Borrowed("um")),
        ),
    ],
    examples: &["size=0.13,z=0.3"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = step.number_unless_auto("size");
    let z = step.number_unless_auto("z");
    let is_dpi = step.text("unit").trim().eq_ignore_ascii_case("dpi");
    if is_dpi && z.is_some() {
        return Err(Error::Usage("set-scale's z is a length, so it needs another unit than dpi.".into()));
    }
    let Some(one_unit) = Calibration::new(1.0, 1.0, if is_dpi { "inch" } else { step.text("unit") }) else {
        return Err(Error::Usage("set-scale needs the unit of a length, such as unit=um.".into()));
    };
    if z.is_some() {
        input.page_axis(step, Axis::Z)?;
    }
    // What the step does not state stays as it was, where that can be said in the new unit.
    let old = input.info.metadata.calibration.as_ref();
    let old =
        old.and_then(|old| if old.unit == one_unit.unit { Some(old.clone()) } else { old.in_unit(&one_unit.unit) });
    let calibration = match (size, old) {
        (Some(size), old) => {
            let side = if is_dpi { 1.0 / size } else { size };
            Calibration { x: side, y: side, z: z.or(old.and_then(|old| old.z)), ..one_unit }
        }
        (None, _) if z.is_none() => {
            return Err(Error::Usage("set-scale needs a size, as in set-scale:size=0.13,unit=um.".into()));
        }
        (None, Some(old)) => Calibration { z, ..old },
        (None, None) => {
            let unit = one_unit.unit;
            return Err(Error::Failed(format!(
                "set-scale needs a size beside z, because the image states none in {unit}."
            )));
        }
    };
    Ok(Binding { calibration: Some(calibration), ..Binding::new(Parts::default()) })
}
