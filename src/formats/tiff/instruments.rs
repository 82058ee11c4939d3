//! The pixel size that an instrument states in a tag of its own. Its resolution tags are usually those of a screen.

use tiff::tags::Tag;

use super::tags::Tags;
use super::{metamorph, other_tags};
use crate::formats::time_unit::TimeUnit;
use crate::formats::{FileNotice, HISTORY_PREFIX};
use crate::picture::{Axis, Calibration, Info};

const FEI: [Tag; 2] = [Tag::Unknown(34682), Tag::Unknown(34680)];
const ZEISS_SEM: Tag = Tag::Unknown(34118);
const OLYMPUS: Tag = Tag::Unknown(33560);
const TESCAN: Tag = Tag::Unknown(50431);
/// Each is followed by the tags for y and for the pages.
const GATAN_X_UNIT: u16 = 65003;
const GATAN_X_SCALE: u16 = 65009;

/// In the make, model, software or description, any of these marks an instrument's file.
const INSTRUMENT_WORDS: &[&str] = &[
    "andor",
    "axiocam",
    "axiovision",
    "bruker",
    "cellsens",
    "gatan",
    "hamamatsu",
    "hitachi",
    "jeol",
    "keyence",
    "leica microsystems",
    "metamorph",
    "metaseries",
    "micro-manager",
    "microscope",
    "nis-elements",
    "phenom",
    "scanimage",
    // ScanImage's later versions name themselves only in the keys of their settings.
    "si.hchannels",
    "soft imaging",
    "tescan",
    "thorlabs",
    "zeiss",
];
/// No screen, printer or camera sensor has pixels this small, so such a resolution is the specimen's.
const LEAST_DEVICE_MICRONS: f64 = 1.0;
const SCREEN_DPI: [f64; 4] = [64.0, 72.0, 96.0, 144.0];

/// For an image whose calibration, if it has one, is only that of the resolution tags.
pub fn correct_calibration(tags: &Tags, has_unknown_tag: bool, info: &mut Info, notices: &mut Vec<FileNotice>) {
    let text = |tag: Tag| tags.text(tag).unwrap_or_default();
    let description = text(Tag::ImageDescription);
    let resolution = info.metadata.calibration.take();
    info.metadata.calibration = metamorph::calibration(tags)
        .or_else(|| metamorph::series_calibration(&description))
        .or_else(|| gatan(tags))
        .or_else(|| FEI.into_iter().find_map(|tag| from_keys(&text(tag), "PixelWidth", "PixelHeight")))
        .or_else(|| from_keys(&text(TESCAN), "PixelSizeX", "PixelSizeY"))
        .or_else(|| zeiss_sem(&text(ZEISS_SEM), info.extent.along(Axis::X)))
        .or_else(|| olympus(tags))
        .or_else(|| jeol(&description, resolution.as_ref()?))
        .or_else(|| aperio(&description));
    if info.metadata.calibration.is_some() {
        return name_gatans_pages(tags, info);
    }
    let Some(resolution) = resolution else { return };
    let microns = resolution.in_unit("µm").map_or(0.0, |size| size.x);
    let is_screens = SCREEN_DPI.iter().any(|dpi| (25400.0 / microns - dpi).abs() < 0.5);
    if is_instruments(tags) && microns >= LEAST_DEVICE_MICRONS || has_unknown_tag && is_screens {
        FileNotice::ResolutionInDoubt(resolution).add_once(notices);
    } else {
        info.metadata.calibration = Some(resolution);
    }
}

/// An instrument may store its channels or positions in turn, and a step across pages would then mix them.
pub fn doubt_order(tags: &Tags, info: &Info, notices: &mut Vec<FileNotice>) {
    if info.has_unnamed_axis() && is_instruments(tags) {
        let what = "what the instrument's pages are".into();
        let outcome = "they form one unnamed axis, even if they are of several channels or positions";
        FileNotice::NotUnderstood { what, outcome }.add_once(notices);
    }
}

fn is_instruments(tags: &Tags) -> bool {
    let text = |tag: Tag| tags.text(tag).unwrap_or_default();
    if text(Tag::Software).starts_with(HISTORY_PREFIX) {
        return false;
    }
    let makers = [Tag::Make, Tag::Model, Tag::Software, Tag::ImageDescription].map(text).join(" ").to_lowercase();
    other_tags::has_instruments_tag(tags) || INSTRUMENT_WORDS.iter().any(|word| makers.contains(word))
}

fn from_metres(x: f64, y: f64) -> Option<Calibration> {
    Calibration::new(x, y, "m")?.in_unit(if x < 1e-8 { "nm" } else { "µm" })
}

/// From lines of `key=metres`.
fn from_keys(text: &str, x_key: &str, y_key: &str) -> Option<Calibration> {
    let value =
        |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')?.trim().parse().ok());
    from_metres(value(x_key)?, value(y_key)?)
}

/// The fourth line is the size of a pixel, were the image 1,024 of them wide.
fn zeiss_sem(text: &str, width: usize) -> Option<Calibration> {
    let metres = text.lines().nth(3)?.trim().parse::<f64>().ok()? * 1024.0 / width as f64;
    from_metres(metres, metres)
}

fn gatan_axis(tags: &Tags, index: u16) -> Option<(f64, String)> {
    Some((tags.real(Tag::Unknown(GATAN_X_SCALE + index))?, tags.text(Tag::Unknown(GATAN_X_UNIT + index)).ok()?))
}

fn gatan(tags: &Tags) -> Option<Calibration> {
    let (x, unit) = gatan_axis(tags, 0)?;
    let (y, _) = gatan_axis(tags, 1).filter(|(_, y_unit)| *y_unit == unit)?;
    Calibration::new(x, y, &unit)
}

/// The unit of its third axis tells frames from slices.
fn name_gatans_pages(tags: &Tags, info: &mut Info) {
    let Some((step, unit)) = gatan_axis(tags, 2).filter(|_| info.page_axes() == [Axis::Z]) else { return };
    if let Some(unit) = TimeUnit::named(&unit) {
        info.extent = info.extent.with(Axis::T, info.extent.along(Axis::Z)).with(Axis::Z, 1);
        info.metadata.interval = unit.to_seconds(step);
    } else if let Some(calibration) = &mut info.metadata.calibration {
        calibration.z = Calibration::new(step, step, &unit).and_then(|z| z.in_unit(&calibration.unit)).map(|z| z.x);
        info.metadata.z_is_depth = calibration.z.is_some();
    }
}

/// The tag points to a list of blocks. The first kind has a power of ten and two sizes, which give metres.
fn olympus(tags: &Tags) -> Option<Calibration> {
    let tiff = tags.tiff;
    let start = Some(tags.offset_of(OLYMPUS)).filter(|_| tags.has(OLYMPUS))?;
    let header = tiff.read(start, 60).ok().filter(|header| header.starts_with(b"SIS0"))?;
    let list = tiff.read(start + 60, 8 * tiff.unsigned(&header[58..])).ok()?;
    let general = list.chunks_exact(8).find(|entry| tiff.unsigned(&entry[..2]) == 1)?;
    let block = tiff.read(tiff.unsigned(&general[4..]), 28).ok()?;
    let metres = 10f64.powi((tiff.unsigned(&block[10..12]) as i16).into());
    let [x, y] = [12, 20].map(|offset| metres * f64::from_bits(tiff.unsigned(&block[offset..offset + 8])));
    // An image that was never calibrated has pixels of 1 m.
    from_metres(x, y).filter(|_| x < 1.0)
}

/// In a transmission image from JEOL's SightX, the resolution is the camera's, and the description has the magnification.
fn jeol(description: &str, camera: &Calibration) -> Option<Calibration> {
    let element = |name: &str| {
        let (before, _) = description.split_once(&format!("{name}>"))?;
        Some(description[before.len() + name.len() + 1..].split('<').next()?.trim())
    };
    if (element("EosMode")?, element("ModeString")?) != ("eosTEM", "MAG") {
        return None;
    }
    let magnification: f64 = element("SelectorValue")?.parse().ok()?;
    let camera = camera.in_unit("m")?;
    from_metres(camera.x / magnification, camera.y / magnification)
}

fn aperio(description: &str) -> Option<Calibration> {
    let field = description.strip_prefix("Aperio")?.split('|').find_map(|field| field.strip_prefix("MPP = "))?;
    let microns = field.trim().parse().ok()?;
    Calibration::new(microns, microns, "µm")
}
