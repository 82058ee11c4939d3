//! A PNG's chunks of text, profiles and sizes.

use png::{PixelDimensions, Unit};

use super::exif::Exif;
use super::provenance::{self, Room};
use super::{FileNotice, history_in};
use crate::picture::{Calibration, Metadata};

pub const HISTORY_KEY: &str = "Software";
/// "x y unit", exactly. pHYs, which other programs read, is rounded to whole pixels per metre.
const PIXEL_SIZE_KEY: &str = "Pixel size";
const XMP_KEY: &str = "XML:com.adobe.xmp";
/// A few kilobytes of compressed text can claim gigabytes.
const MOST_TEXT_BYTES: usize = 2 << 20;
const MOST_TEXTS: usize = 100;

pub const ROOM: Room = Room { holds_text: |_, _| true, most_bytes: i32::MAX as usize / 2, holds_gamma: true };

/// `scale` is the contents of the sCAL chunk, which the crate does not read.
pub fn read(info: &png::Info, scale: Option<&[u8]>, exif: &Exif) -> Metadata {
    let mut metadata = Metadata::default();
    exif.add_to(&mut metadata);
    let mut exact = None;
    for (key, text) in texts(info) {
        match (key.as_str(), text) {
            (_, None) => metadata.note_unkept("text that is damaged or too long"),
            (HISTORY_KEY, Some(text)) => metadata.history.extend(history_in(&text)),
            (PIXEL_SIZE_KEY, Some(text)) => exact = parse_size(&text),
            (XMP_KEY, Some(text)) => provenance::add_xmp(&mut metadata, text.as_bytes(), exif.orientation),
            // ImageMagick notes its files' times in every PNG.
            (key, _) if key.starts_with("date:") => {}
            (key, Some(text)) => provenance::add_text(&mut metadata, key, &text),
        }
    }
    provenance::add_icc_profile(&mut metadata, info.icc_profile.as_deref().unwrap_or_default());
    metadata.provenance.gamma = info.gamma().map(png::ScaledFloat::into_value).filter(|gamma| *gamma > 0.0);
    if info.animation_control.is_some() {
        metadata.note_unkept("the animation's later frames");
    }

    let per_metre = info.pixel_dims.filter(|dims| dims.unit == Unit::Meter).map(|dims| [dims.xppu, dims.yppu]);
    // Another program may have resized the image and kept the text.
    let exact = exact.filter(|exact| per_metre.is_some() && pixels_per_metre(exact) == per_metre);
    let rounded = per_metre.and_then(|[x, y]| from_pixels_per_metre(x, y));
    metadata.calibration = scale.and_then(subjects_scale).or(exact).or(rounded).or(metadata.calibration);
    metadata
}

fn texts(info: &png::Info) -> Vec<(String, Option<String>)> {
    let mut texts = Vec::new();
    for chunk in info.uncompressed_latin1_text.iter().take(MOST_TEXTS) {
        texts.push((chunk.keyword.clone(), Some(chunk.text.clone())));
    }
    for mut chunk in info.compressed_latin1_text.iter().take(MOST_TEXTS).cloned() {
        let text = chunk.decompress_text_with_limit(MOST_TEXT_BYTES).and_then(|()| chunk.get_text());
        texts.push((chunk.keyword, text.ok()));
    }
    for mut chunk in info.utf8_text.iter().take(MOST_TEXTS).cloned() {
        let text = chunk.decompress_text_with_limit(MOST_TEXT_BYTES).and_then(|()| chunk.get_text());
        texts.push((chunk.keyword, text.ok()));
    }
    texts
}

fn parse_size(text: &str) -> Option<Calibration> {
    let [x, y, unit] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
    Calibration::new(x.parse().ok()?, y.parse().ok()?, unit)
}

/// sCAL has a byte for metres or radians, and then a pixel's width and height as text.
fn subjects_scale(chunk: &[u8]) -> Option<Calibration> {
    let (unit, sizes) = chunk.split_first()?;
    let (x, y) = std::str::from_utf8(sizes).ok()?.split_once('\0')?;
    let x: f64 = x.parse().ok()?;
    let y: f64 = y.trim_end_matches('\0').parse().ok()?;
    match unit {
        1 => Calibration::new(x, y, "m"),
        2 => Calibration::new(x.to_degrees(), y.to_degrees(), "deg"),
        _ => None,
    }
}

fn pixels_per_metre(calibration: &Calibration) -> Option<[u32; 2]> {
    let metres = calibration.in_unit("m")?;
    let counts = [metres.x, metres.y].map(|size| (1.0 / size).round());
    counts.iter().all(|count| (1.0..=f64::from(i32::MAX)).contains(count)).then(|| counts.map(|count| count as u32))
}

/// 11,811 pixels per metre is how PNG says 300 dpi.
fn from_pixels_per_metre(x: u32, y: u32) -> Option<Calibration> {
    let [x_dpi, y_dpi] = [x, y].map(|count| (f64::from(count) * 0.0254).round());
    let is_usual = |calibration: &Calibration| pixels_per_metre(calibration) == Some([x, y]) && x_dpi >= 50.0;
    let in_inches = Calibration::new(1.0 / x_dpi, 1.0 / y_dpi, "inch").filter(is_usual);
    in_inches.or(Calibration::new(1.0 / f64::from(x), 1.0 / f64::from(y), "m"))
}

pub fn write(metadata: &Metadata, info: &mut png::Info, notices: &mut Vec<FileNotice>) {
    let mut add_text = |key: &str, text: &str| info.utf8_text.push(png::text_metadata::ITXtChunk::new(key, text));
    let provenance = &metadata.provenance;
    for (key, text) in &provenance.texts {
        add_text(key, text);
    }
    if let Some(xmp) = &provenance.xmp {
        add_text(XMP_KEY, xmp);
    }
    if let Some(calibration @ Calibration { x, y, unit, .. }) = &metadata.calibration {
        match pixels_per_metre(calibration) {
            Some([xppu, yppu]) => {
                add_text(PIXEL_SIZE_KEY, &format!("{x} {y} {unit}"));
                info.pixel_dims = Some(PixelDimensions { xppu, yppu, unit: Unit::Meter });
            }
            None => notices.push(FileNotice::calibration_lost(super::png::PNG.name, calibration)),
        }
    }
    info.icc_profile = provenance.icc_profile.as_ref().map(|profile| profile.to_vec().into());
    info.source_gamma = provenance.gamma.map(png::ScaledFloat::new);
}
