//! Gathers what a modelled PSF needs, from a step's parameters and else from the image's metadata.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::psf::{Microscope, Modality};
use super::{Domain, Input, Parameter, Step, Value};
use crate::error::{Error, Result};
use crate::picture::Axis;
use crate::picture::Info;

pub const APERTURE: Parameter = Parameter::new(
    "na",
    "The objective's numerical aperture, for a modelled PSF. Auto takes it from the file.",
    Domain::real(0.01..=1.7, 0.1..=1.5),
    Value::Auto,
)
.only_if(has_modelled_psf);

pub const WAVELENGTH: Parameter = Parameter::new(
    "wavelength",
    "Of the emitted light in nanometres, for a modelled PSF. Auto takes each channel's from the file.",
    Domain::Text("a number from 100 to 3000, one for each channel with spaces between them, or auto"),
    Value::Text(Cow::Borrowed("auto")),
)
.only_if(has_modelled_psf)
.in_units("nm")
.optional();

pub const INDEX: Parameter = Parameter::new(
    "index",
    "The immersion's refractive index: 1 for air, 1.33 for water, 1.515 for oil. Auto takes it from the file.",
    Domain::real(1.0..=2.0, 1.0..=1.6),
    Value::Auto,
)
.only_if(has_modelled_psf);

const WAVELENGTHS: RangeInclusive<f64> = 100.0..=3000.0;
/// Outside these sizes of a pixel, in Airy radii, it is the calibration that is wrong.
const PIXELS_IN_AIRY_RADII: RangeInclusive<f64> = 0.02..=20.0;

/// One for each channel.
pub fn microscopes(step: &Step, input: &Input, modality: Modality) -> Result<Vec<Microscope>> {
    let optics = input.info.metadata.optics;
    let aperture = step.number_unless_auto(APERTURE.name).or(optics.aperture);
    let index = step.number_unless_auto(INDEX.name).or(optics.index);
    let wavelengths = wavelengths(step, input)?;
    let voxel = voxel(input);
    let (Some(aperture), Some(index), Some(wavelengths), Some(voxel)) = (aperture, index, &wavelengths, voxel) else {
        let needs = [
            (aperture.is_none(), "the numerical aperture (give na=...)"),
            (wavelengths.is_none(), "each channel's wavelength (give wavelength=..., in nm)"),
            (index.is_none(), "the immersion's refractive index (give index=...)"),
            (voxel.is_none(), "the size of the voxels (put set-scale:size=...,z=...,unit=... first)"),
        ];
        let missing: Vec<&str> =
            needs.into_iter().filter(|(is_missing, _)| *is_missing).map(|(_, what)| what).collect();
        return Err(Error::Failed(format!(
            "deconvolve cannot model a {} PSF, because the image does not state {}.",
            step.text("psf"),
            missing.join(", or ")
        )));
    };
    if aperture >= index {
        return Err(Error::Failed(format!(
            "deconvolve's na of {aperture} must be below the immersion's index, which is {index}; correct one of them."
        )));
    }
    let mut microscopes = Vec::new();
    for &wavelength in wavelengths {
        let microscope = Microscope { modality, aperture, index, wavelength, voxel };
        if !PIXELS_IN_AIRY_RADII.contains(&(voxel[0] / microscope.airy_radius())) {
            return Err(Error::Failed(format!(
                "deconvolve cannot model a PSF for pixels of {} nm, since these optics resolve {:.0} nm; correct the \
                pixel size with set-scale.",
                voxel[0] as f32,
                microscope.airy_radius()
            )));
        }
        microscopes.push(microscope);
    }
    Ok(microscopes)
}

/// In nanometres. A single plane needs no spacing.
fn voxel(input: &Input) -> Option<[f64; 3]> {
    let size = input.info.metadata.calibration.as_ref()?.in_unit("nm")?;
    let spacing = if input.info.extent.along(Axis::Z) == 1 { size.x } else { size.z? };
    Some([size.x, size.y, spacing.abs()])
}

fn wavelengths(step: &Step, input: &Input) -> Result<Option<Vec<f64>>> {
    let channel_count = input.info.extent.along(Axis::C);
    let text = step.text(WAVELENGTH.name).trim();
    if text.is_empty() || text.eq_ignore_ascii_case("auto") {
        let stated = |channel: usize| input.info.metadata.channels.get(channel)?.wavelength;
        return Ok((0..channel_count).map(|channel| stated(channel).filter(|nm| WAVELENGTHS.contains(nm))).collect());
    }
    let number = |word: &str| word.parse().ok().filter(|number| WAVELENGTHS.contains(number));
    let Some(given) = text.split_whitespace().map(number).collect::<Option<Vec<f64>>>() else {
        return Err(Error::Usage(format!("deconvolve's wavelength must be {}, not {text:?}.", WAVELENGTH.accepts())));
    };
    if ![1, channel_count].contains(&given.len()) {
        let count = given.len();
        return Err(Error::Failed(format!(
            "deconvolve got {count} wavelengths for an image with {channel_count} channels."
        )));
    }
    Ok(Some(given.into_iter().cycle().take(channel_count).collect()))
}

fn has_modelled_psf(step: &Step, _: &Info) -> bool {
    matches!(step.word("psf"), Some("widefield" | "confocal"))
}
