//! The two things taken from EXIF. The rest, which may say where a photo was taken, never leaves the input.

use exif::{In, Tag, Value};

use crate::picture::{Calibration, Orientation};

#[derive(Default)]
pub struct Exif {
    pub orientation: Orientation,
    pub calibration: Option<Calibration>,
}

impl Exif {
    /// Takes what it can from a damaged block.
    pub fn parse(block: &[u8]) -> Self {
        let block = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
        let read = exif::Reader::new().continue_on_error(true).read_raw(block.into());
        let Ok(exif) = read.or_else(|error| error.distill_partial_result(|_| {})) else { return Self::default() };
        let value = |tag| exif.get_field(tag, In::PRIMARY).map(|field| &field.value);
        let code = |tag| value(tag).and_then(|value| value.get_uint(0));
        let density =
            |tag| if let Value::Rational(ratios) = value(tag)? { Some(ratios.first()?.to_f64()) } else { None };
        Self {
            orientation: Orientation::from_exif(code(Tag::Orientation).unwrap_or(1) as u16),
            calibration: density(Tag::XResolution)
                .zip(density(Tag::YResolution))
                .and_then(|(x, y)| calibration_from_resolution(x, y, code(Tag::ResolutionUnit).unwrap_or(2).into())),
        }
    }
}

/// From pixels per unit, with TIFF's code for the unit.
pub fn calibration_from_resolution(x: f64, y: f64, unit: u64) -> Option<Calibration> {
    let unit = [(2, "inch"), (3, "cm"), (4, "mm"), (5, "µm")].iter().find(|(code, _)| *code == unit)?.1;
    Calibration::new(1.0 / x, 1.0 / y, unit)
}
