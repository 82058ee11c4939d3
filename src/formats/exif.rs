//! What is taken from EXIF. The rest, which may say where a photo was taken, never leaves the input.

use exif::{In, Tag, Value};

use super::provenance::{self, AUTHOR, COPYRIGHT, DATE};
use crate::picture::{Calibration, Metadata, Orientation};

const TEXT_TAGS: [(Tag, &str); 3] = [(Tag::Artist, AUTHOR), (Tag::Copyright, COPYRIGHT), (Tag::DateTime, DATE)];
const GEOMETRY_TAGS: [Tag; 5] =
    [Tag::Orientation, Tag::XResolution, Tag::YResolution, Tag::ResolutionUnit, Tag::YCbCrPositioning];

#[derive(Default)]
pub struct Exif {
    pub orientation: Orientation,
    calibration: Option<Calibration>,
    texts: Vec<(&'static str, String)>,
    has_more: bool,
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
        let mut texts = Vec::new();
        for (tag, key) in TEXT_TAGS {
            if let Some(Value::Ascii(parts)) = value(tag) {
                texts.push((key, String::from_utf8_lossy(&parts.join(&b' ')).into_owned()));
            }
        }
        let is_taken = |tag: Tag| GEOMETRY_TAGS.contains(&tag) || TEXT_TAGS.iter().any(|(own, _)| *own == tag);
        Self {
            orientation: Orientation::from_exif(code(Tag::Orientation).unwrap_or(1) as u16),
            calibration: density(Tag::XResolution)
                .zip(density(Tag::YResolution))
                .and_then(|(x, y)| calibration_from_resolution(x, y, code(Tag::ResolutionUnit).unwrap_or(2).into())),
            texts,
            has_more: exif.fields().any(|field| !is_taken(field.tag)),
        }
    }

    /// A calibration that the metadata has already comes first.
    pub fn add_to(&self, metadata: &mut Metadata) {
        metadata.calibration = metadata.calibration.take().or(self.calibration.clone());
        for (key, text) in &self.texts {
            provenance::add_text(metadata, key, text);
        }
        if self.has_more {
            metadata.note_unkept("the EXIF data");
        }
    }
}

/// From pixels per unit, with TIFF's code for the unit.
pub fn calibration_from_resolution(x: f64, y: f64, unit: u64) -> Option<Calibration> {
    let unit = [(2, "inch"), (3, "cm"), (4, "mm"), (5, "µm")].iter().find(|(code, _)| *code == unit)?.1;
    Calibration::new(1.0 / x, 1.0 / y, unit)
}
