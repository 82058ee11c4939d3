use std::borrow::Cow;
use std::sync::Arc;

use super::deconvolve_gaussian::{self, local_background};
use super::gaussian::SIGMA;
use super::optics::{self, microscopes};
use super::page_axes::Lengths;
use super::page_axes::has_slices;
use super::pointwise::Formula;
use super::psf::{self, Modality, Psf};
use super::richardson_lucy::{Levels, Pace, RichardsonLucy, iterations_that_keep_noise};
use super::statistics::{SCOPE, noise};
use super::{Binding, Declaration, Domain, Input, Measured, Operand, Parameter, Parts, Purpose, Scope, Step, Value};
use crate::error::{Error, Result};
use crate::picture::Info;
use crate::picture::{Axis, Noise, NoiseModel, RoughHistogram};
use crate::source::{Choice, Statistics};

pub static DECONVOLVE: Declaration = Declaration {
    name: "deconvolve",
    title: "Deconvolve",
    purpose: Purpose::Detail,
    help: "Undoes the blur of a PSF by Richardson-Lucy, in the plane or in 3D. It sharpens what lies above the \
        background, so that a star on a bright sky gets no dark ring and keeps its flux. Gives f32.",
    parameters: &[
        Parameter::new(
            "psf",
            "Widefield and confocal are modelled from the optics. A file is the image of a bead or a star.",
            Domain::Text("gaussian, widefield, confocal, or the path of an image"),
            Value::Text(Cow::Borrowed("gaussian")),
        )
        .naming_file_or(&["gaussian", "widefield", "confocal"])
        .optional(),
        SIGMA.only_if(has_gaussian),
        Parameter::new(
            "z",
            "The Gaussian's sigma along the slices. Auto is the same physical length as in the plane.",
            Domain::real(0.0..=250.0, 0.0..=10.0),
            Value::Number(0.0),
        )
        .only_if(|step, info| has_gaussian(step, info) && has_slices(step, info))
        .in_units("slices")
        .optional()
        .or_auto(),
        Parameter::new(
            "iterations",
            "More give sharper detail, and more noise. Auto is 10 for a Gaussian in the plane. With any other PSF they \
                are accelerated, and auto is from 5 to 20, as many as the PSF allows without amplifying noise.",
            Domain::whole(1.0..=200.0, 1.0..=50.0),
            Value::Auto,
        ),
        optics::APERTURE,
        optics::WAVELENGTH,
        optics::INDEX,
        SCOPE,
    ],
    examples: &["sigma=0.7,iterations=2", "sigma=0.8,z=0.6,iterations=3"],
    bind,
};

const PLAIN_ITERATIONS: usize = 10;
/// From this sigma on, Fourier transforms are quicker than blurring along each axis in turn.
const LEAST_WIDE_SIGMA: f64 = 14.0;
/// A Gaussian with more voxels than this would take gigabytes before any pixel is read.
const MOST_GAUSSIAN_VOXELS: f64 = 1e8;
/// Noise hardly ever reaches further below the background than so many deviations.
const PEDESTAL_IN_DEVIATIONS: f64 = 5.0;
/// The darkest areas have some haze in them, and their noise must be free to go both ways. So the background is taken to
/// lie so many deviations below them.
const ROOM_IN_DEVIATIONS: f64 = 2.0;
/// Of the spread of the values. It keeps rounding errors from being divided by each other where there is no noise.
const LEAST_PEDESTAL: f64 = 1e-4;

fn has_gaussian(step: &Step, _: &Info) -> bool {
    step.word("psf") == Some("gaussian")
}

impl Step {
    /// For a `deconvolve`.
    pub(super) fn has_gaussian_in_the_plane(&self) -> bool {
        self.word("psf") == Some("gaussian") && self.number_unless_auto("z") == Some(0.0)
    }
}

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let given_iterations = step.number_unless_auto("iterations").map(|count| count as usize);
    let plain_pace =
        step.has_gaussian_in_the_plane().then(|| Pace::plain(given_iterations.unwrap_or(PLAIN_ITERATIONS)));
    let mut choices = Vec::new();
    if plain_pace.is_some() && given_iterations.is_none() {
        choices.push(Choice { parameter: "iterations", value: PLAIN_ITERATIONS as f64 });
    }
    let sigma = step.number("sigma");
    if let Some(pace) = plain_pace.filter(|_| sigma < LEAST_WIDE_SIGMA) {
        let measured = deconvolve_gaussian::measured(step, input, pace.iterations);
        return Ok(Binding { choices, ..Binding::new(measured) }.giving_other_quantity());
    }

    let psfs = psfs(step, input, &mut choices)?;
    let is_3d = psfs.iter().any(|psf| psf.radii[2] > 0);
    if is_3d && step.scope() == Scope::Page {
        return Err(Error::Usage("deconvolve cannot take scope=page with a PSF that spans several slices.".into()));
    }
    let extent = input.info.extent;
    let result_type = input.info.sample_type;
    let mut measured = Measured::new(step.scope(), move |statistics| {
        let psf = psfs[statistics.channel()].clone();
        let chosen = || statistics.choose("iterations", iterations_that_keep_noise(&psf) as f64) as usize;
        let pace = plain_pace.unwrap_or_else(|| Pace::accelerated(given_iterations.unwrap_or_else(chosen)));
        let noise = noise(statistics, result_type)?;
        let levels = levels(statistics, &noise)?;
        if is_3d {
            return Ok(Parts::of(RichardsonLucy::new(extent, psf, levels, pace)));
        }
        // In a stack, what surrounds an object is its own haze. In a single plane it is sky, which can be uneven.
        let parts = local_background(extent.page_size(), psf.core_sigma(), &noise);
        let background = parts.latest();
        Ok(parts
            .then_with(Operand::Input, Formula::Difference { sign: -1.0 })
            .then(RichardsonLucy::new(extent, psf, Levels { background: 0.0, ..levels }, pace))
            .then_with(background, Formula::Sum))
    });
    measured.mixes_neighbours = true;
    measured.is_by_blocks = true;
    measured.reads_across_slices = is_3d;
    Ok(Binding { choices, ..Binding::new(measured) }.giving_other_quantity())
}

/// One for each channel.
fn psfs(step: &Step, input: &Input, choices: &mut Vec<Choice>) -> Result<Vec<Arc<Psf>>> {
    let extent = input.info.extent;
    let modality = match (step.word("psf"), step.file("psf")) {
        (Some("widefield"), _) => Modality::Widefield,
        (Some("confocal"), _) => Modality::Confocal,
        (Some(_), _) => return Ok(vec![gaussian(step, input, choices)?.into(); extent.along(Axis::C)]),
        (None, Some(path)) if path.extension().is_some() || path.exists() => return psf::measured(path, input.info),
        (None, _) => {
            let accepted = DECONVOLVE.parameters[0].accepts();
            return Err(Error::Usage(format!("deconvolve's psf must be {accepted}, not {:?}.", step.text("psf"))));
        }
    };
    let side = extent.along(Axis::X).max(extent.along(Axis::Y));
    let microscopes = microscopes(step, input, modality)?;
    Ok(microscopes.iter().map(|microscope| microscope.psf(side, extent.along(Axis::Z)).into()).collect())
}

fn gaussian(step: &Step, input: &Input, choices: &mut Vec<Choice>) -> Result<Psf> {
    let lengths = Lengths::of_sigma(step, input)?;
    choices.extend(lengths.choices);
    let sigmas = [lengths.in_plane, lengths.in_plane, lengths.along_pages.first().map_or(0.0, |&(_, sigma)| sigma)];
    if sigmas.iter().map(|sigma| 8.0 * sigma + 1.0).product::<f64>() > MOST_GAUSSIAN_VOXELS {
        return Err(Error::Usage(format!("The Gaussian of {step} is too large for a PSF; bin the stack first.")));
    }
    Ok(Psf::gaussian(sigmas))
}

fn levels(statistics: &Statistics, noise: &NoiseModel) -> Result<Levels> {
    // A sample can miss all of a few spots, and then only the exact range tells their scale.
    let sample = statistics.reduce::<RoughHistogram>()?;
    let (least, most) = match sample.ordinary_range() {
        Some(range) => range,
        None => statistics.range()?,
    };
    let unit = (most - least).max(noise.deviation).clamp(1e-25, 1e37);
    // Where no noise is seen, nothing tells the background but the least value.
    let squares = statistics.reduce::<Noise>()?;
    let darkest = squares.model().and(squares.darkest_level()).unwrap_or(least);
    // A dark corner can be too small to count as an area. On a flat sky, the lowest values are three deviations down.
    let in_any_corner =
        sample.bulk().map_or(least, |(lowest, _)| lowest) + (3.0 - ROOM_IN_DEVIATIONS) * noise.deviation;
    let background = (darkest - ROOM_IN_DEVIATIONS * noise.deviation).min(in_any_corner).max(least);
    // It slows the iterations on whatever is fainter than itself, so sparse counts must have next to none.
    let pedestal = (darkest - least).min(PEDESTAL_IN_DEVIATIONS * noise.deviation).max(LEAST_PEDESTAL * unit);
    Ok(Levels { background: background as f32, pedestal: pedestal as f32, unit: unit as f32 })
}
