//! PSFs from a user's file.

use std::array;
use std::path::Path;
use std::sync::Arc;

use super::Psf;
use super::bead::Bead;
use crate::control::Control;
use crate::error::{Error, Result, file_name};
use crate::formats::Picture;
use crate::picture::{Axis, Info, Patches};
use crate::source::{FileImage, Source};
use crate::steps::fourier::Xyz;

/// Several times what any microscope needs, and still prepared in seconds.
const MOST_VOXELS: usize = 1 << 26;
/// Voxels whose sizes differ by less than this share were meant to be the same.
const MOST_MISMATCH: f64 = 0.01;
/// Voxels that differ by more than this factor come from a slip in one file's calibration.
const MOST_RESCALING: f64 = 10.0;
/// A value may lie so far below the background, in shares of the peak and in deviations of the noise.
const MOST_UNDERSHOOT: (f64, f64) = (0.1, 6.0);

/// One for each of the image's channels.
pub fn measured(path: &Path, image: &Info) -> Result<Vec<Arc<Psf>>> {
    let name = file_name(path);
    let wrong = |cause: String| Error::Failed(format!("deconvolve cannot use {name} as the PSF, because {cause}."));
    let picture = Arc::new(Picture::open_stack(&[path.into()])?);
    if picture.images().len() > 1 {
        return Err(wrong(format!("it holds {} images; save the right one by itself", picture.images().len())));
    }
    let file = FileImage { picture, index: 0 };
    let pixels = pixel_ratios(file.info(), image).map_err(wrong)?;
    check_extent(file.info(), image, pixels).map_err(wrong)?;

    let extent = file.info().extent;
    let mut psfs = Vec::new();
    for channel in extent.whole().parts(extent.with(Axis::C, 1)) {
        let patches = Patches::of_block(&file.read(channel, &Control::default())?, channel);
        let values = patches.iter().flat_map(|(_, patch)| patch.values()).copied().collect();
        let size = [Axis::X, Axis::Y, Axis::Z].map(|axis| extent.along(axis));
        psfs.push(Arc::new(prepare(&Bead { size, values }, pixels, image).map_err(|cause| wrong(cause.into()))?));
    }
    Ok(psfs.into_iter().cycle().take(image.extent.along(Axis::C)).collect())
}

/// The image's voxel in the PSF's voxels. Unless both state theirs, they are taken to be the same.
fn pixel_ratios(psf: &Info, image: &Info) -> std::result::Result<[f64; 3], String> {
    let in_microns = |info: &Info| info.metadata.calibration.as_ref().filter(|size| size.unit != "inch")?.in_unit("µm");
    let Some((of_psf, of_image)) = in_microns(psf).zip(in_microns(image)) else { return Ok([1.0; 3]) };
    let ratio = |axis: Axis| {
        let ratio = of_image.along(axis).zip(of_psf.along(axis)).map(|(of_image, of_psf)| of_image / of_psf);
        ratio.filter(|ratio| (ratio - 1.0).abs() > MOST_MISMATCH && psf.extent.along(axis) > 1).unwrap_or(1.0)
    };
    let ratios = [Axis::X, Axis::Y, Axis::Z].map(ratio);
    if ratios.iter().any(|ratio| ratio.max(1.0 / ratio) > MOST_RESCALING) {
        return Err(format!(
            "its voxels and the image's differ more than {MOST_RESCALING} times ({of_psf}, and {of_image}); \
            correct the wrong one with set-scale"
        ));
    }
    Ok(ratios)
}

/// A PSF may be nearly twice as deep as the stack, since light from its first slice reaches its last.
fn check_extent(psf: &Info, image: &Info, pixels: [f64; 3]) -> std::result::Result<(), String> {
    let (own, of_image) = (psf.extent, image.extent);
    let rescaled = |axis: Axis, pixel: f64| (own.along(axis) as f64 / pixel).round() as usize;
    if own.along(Axis::T) > 1 {
        Err(format!("it has {} frames; a PSF has only slices and channels", own.along(Axis::T)))
    } else if ![1, of_image.along(Axis::C)].contains(&own.along(Axis::C)) {
        Err(format!("it has {} channels, and the image has {}", own.along(Axis::C), of_image.along(Axis::C)))
    } else if own.along(Axis::Z) > 1 && of_image.along(Axis::Z) == 1 {
        Err(format!("it has {} slices, and the image has none; select its focal plane", own.along(Axis::Z)))
    } else if rescaled(Axis::X, pixels[0]) > of_image.along(Axis::X)
        || rescaled(Axis::Y, pixels[1]) > of_image.along(Axis::Y)
        || rescaled(Axis::Z, pixels[2]) >= 2 * of_image.along(Axis::Z)
    {
        Err(format!("it is {own}, which is larger than the image of {of_image}; crop it around its centre"))
    } else if own.pixel_count() > MOST_VOXELS {
        Err(format!("it has more than {MOST_VOXELS} voxels; crop it around its centre"))
    } else {
        Ok(())
    }
}

fn prepare(bead: &Bead, pixels: [f64; 3], image: &Info) -> std::result::Result<Psf, &'static str> {
    if bead.values.iter().any(|value| !value.is_finite()) {
        return Err("it has missing pixels");
    }
    let least = bead.values.iter().copied().fold(f64::INFINITY, f64::min);
    let most = bead.values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if least == most && (most == 0.0 || bead.values.len() > 1) {
        return Err("it is empty: all its values are the same");
    }
    let peak = bead.peak();
    let background = bead.background(peak);
    let undershoot = (MOST_UNDERSHOOT.0 * (most - background.level)).max(MOST_UNDERSHOOT.1 * background.deviation);
    // A dead pixel of a camera is far below the background too, but it is alone.
    let dark_count = bead.values.iter().filter(|&&value| value < background.level - undershoot).count();
    if most <= 0.0 || least < -undershoot || dark_count > 1 && background.level - least > most - background.level {
        return Err("it is negative; a PSF is a bright spot on a dark ground");
    }
    if bead.at(peak) - background.level <= MOST_UNDERSHOOT.1 * background.deviation {
        return Err("it is empty: nothing in it stands out from the noise");
    }
    let mut bead = bead.cleared_of(background, peak);
    let centre = bead.centre(peak);
    let sides = [Axis::X, Axis::Y, Axis::Z].map(|axis| image.extent.along(axis));
    let radii: Xyz = array::from_fn(|axis| {
        let farthest = centre[axis].max((bead.size[axis] - 1) as f64 - centre[axis]);
        ((farthest / pixels[axis]).round() as usize).min(sides[axis] - 1)
    });
    for axis in 0..3 {
        bead = bead.resampled(axis, centre[axis], pixels[axis], radii[axis]);
    }
    Ok(Psf::normalised(radii, bead.values.into_iter().map(|value| value.max(0.0)).collect()))
}
