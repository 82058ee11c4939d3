//! Which axis of its input a step works along, and how far.

use super::{Binding, Domain, Input, Parameter, Parts, Step, Value};
use crate::error::{Error, Result};
use crate::picture::{Axis, Info};
use crate::source::Choice;

pub const fn z_of_filter(domain: Domain) -> Parameter {
    let help = "The same along the slices. Auto is the same physical length as in the plane.";
    Parameter::new("z", help, domain, Value::Number(0.0)).only_if(has_slices).in_units("slices").optional().or_auto()
}

pub const fn t_of_filter(domain: Domain) -> Parameter {
    Parameter::new("t", "The same along the frames.", domain, Value::Number(0.0))
        .only_if(has_frames)
        .in_units("frames")
        .optional()
}

pub fn has_slices(_: &Step, info: &Info) -> bool {
    info.extent.along(Axis::Z) > 1
}

/// Pages whose meaning is not stated count as frames too.
pub fn has_frames(_: &Step, info: &Info) -> bool {
    info.extent.along(Axis::T) > 1 || info.has_unnamed_axis()
}

pub fn has_slices_or_frames(step: &Step, info: &Info) -> bool {
    has_slices(step, info) || has_frames(step, info)
}

pub fn has_channels(_: &Step, info: &Info) -> bool {
    info.extent.along(Axis::C) > 1
}

/// A filter's sigma or radius along each axis.
pub struct Lengths {
    /// It may be 0 if there are others.
    pub in_plane: f64,
    /// Only those above 0.
    pub along_pages: Vec<(Axis, f64)>,
    pub choices: Vec<Choice>,
}

impl Lengths {
    pub fn of_sigma(step: &Step, input: &Input) -> Result<Self> {
        Self::new(step, input, "sigma", |sigma| sigma)
    }

    pub fn of_radius(step: &Step, input: &Input) -> Result<Self> {
        Self::new(step, input, "radius", f64::round)
    }

    fn new(step: &Step, input: &Input, key: &str, nearest: fn(f64) -> f64) -> Result<Self> {
        let name = step.name();
        let in_plane = step.number(key);
        let mut choices = Vec::new();
        let z = match step.number_unless_auto("z") {
            Some(z) => z,
            None => {
                let z = step.allow("z", nearest(in_plane / input.slice_spacing_in_pixels(step)?))?;
                choices.push(Choice { parameter: "z", value: z });
                z
            }
        };
        let mut along_pages: Vec<(Axis, f64)> = Vec::new();
        for (wanted, length) in [(Axis::Z, z), (Axis::T, step.number_unless_auto("t").unwrap_or(0.0))] {
            if length > 0.0 {
                along_pages.push((input.page_axis(step, wanted)?, length));
            }
        }
        match along_pages[..] {
            [] if in_plane == 0.0 => Err(Error::Usage(format!("{name}'s {key} must be above 0, unless z or t is."))),
            [(first, _), (second, _)] if first == second => Err(Error::Failed(format!(
                "{name} cannot take both z and t, because the image's pages form a single axis; give only one."
            ))),
            _ => Ok(Self { in_plane, along_pages, choices }),
        }
    }

    /// How many pixels the filter takes in, given how many that is along an axis with some length.
    pub fn pixel_count(&self, along_axis: impl Fn(f64) -> f64) -> f64 {
        let pages: f64 = self.along_pages.iter().map(|&(_, length)| along_axis(length)).product();
        pages * along_axis(self.in_plane).powi(2)
    }

    pub fn bind(self, parts: Parts) -> Binding {
        Binding { choices: self.choices, ..Binding::new(parts) }
    }
}

impl Input<'_> {
    /// The axis that holds the slices, frames or channels that a step asks for.
    pub(super) fn page_axis(&self, step: &Step, wanted: Axis) -> Result<Axis> {
        if self.has_axis(wanted) {
            return Ok(wanted);
        }
        if wanted == Axis::T && self.has_axis(Axis::Z) && !self.info.metadata.z_is_depth {
            return Ok(Axis::Z);
        }
        let others: Vec<String> = Axis::OF_PAGES
            .into_iter()
            .filter(|&axis| self.has_axis(axis))
            .map(|axis| format!("{}s ({})", self.info.noun_of(axis), axis.letter().to_ascii_lowercase()))
            .collect();
        let cause = match others.is_empty() {
            true => "is a single page; give a stack, or several files with one output file".into(),
            false => format!("has only {}; choose an axis that it has", others.join(" and ")),
        };
        Err(Error::Failed(format!("{step} needs {}s, but the image {cause}.", wanted.noun())))
    }

    pub(super) fn has_axis(&self, axis: Axis) -> bool {
        self.info.extent.along(axis) > 1 || self.first_extent.along(axis) > 1
    }

    /// How many pixels' widths lie between one slice and the next.
    pub(super) fn slice_spacing_in_pixels(&self, step: &Step) -> Result<f64> {
        self.page_axis(step, Axis::Z)?;
        let calibration = self.info.metadata.calibration.as_ref();
        calibration.and_then(|calibration| Some(calibration.z? / calibration.x)).ok_or_else(|| {
            Error::Failed(format!(
                "{}'s z=auto needs the pixel size and the spacing of the slices, which the image does not state; \
                give z a number, or put set-scale:size=...,z=... first.",
                step.name()
            ))
        })
    }
}
