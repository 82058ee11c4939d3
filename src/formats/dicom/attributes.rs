//! The attributes that explain a DICOM file's pixels. No other is ever kept.

use std::collections::HashMap;

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::{Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};

use crate::formats::cause::Caused;
use crate::formats::raster::swap_bytes;

const IMAGE_GROUP: u16 = 0x0028;
const OTHER_WANTED: &[Tag] = &[
    tags::IMAGE_TYPE,
    tags::IMAGER_PIXEL_SPACING,
    tags::NOMINAL_SCANNED_PIXEL_SPACING,
    tags::IMAGE_PLANE_PIXEL_SPACING,
    tags::TOTAL_PIXEL_MATRIX_COLUMNS,
    tags::SLICE_THICKNESS,
    tags::SPACING_BETWEEN_SLICES,
    tags::FRAME_TIME,
    tags::SERIES_INSTANCE_UID,
    tags::INSTANCE_NUMBER,
    tags::IMAGE_POSITION_PATIENT,
    tags::IMAGE_ORIENTATION_PATIENT,
    tags::GRID_FRAME_OFFSET_VECTOR,
    tags::DOSE_GRID_SCALING,
];
/// Sequences that are understood, each with what is wanted of its first item, and of that sequence only.
const SEQUENCES: [(Tag, &[Tag]); 3] = [
    (tags::MODALITY_LUT_SEQUENCE, &[tags::LUT_DESCRIPTOR, tags::LUT_DATA]),
    (
        tags::REAL_WORLD_VALUE_MAPPING_SEQUENCE,
        &[
            tags::REAL_WORLD_VALUE_SLOPE,
            tags::REAL_WORLD_VALUE_INTERCEPT,
            tags::REAL_WORLD_VALUE_FIRST_VALUE_MAPPED,
            tags::REAL_WORLD_VALUE_LUT_DATA,
        ],
    ),
    (
        tags::SEQUENCE_OF_ULTRASOUND_REGIONS,
        &[
            tags::PHYSICAL_UNITS_X_DIRECTION,
            tags::PHYSICAL_UNITS_Y_DIRECTION,
            tags::PHYSICAL_DELTA_X,
            tags::PHYSICAL_DELTA_Y,
        ],
    ),
];
const FUNCTIONAL_GROUPS: [Tag; 2] =
    [tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE];

/// An open sequence, and how many of its items have begun.
pub type OpenSequence = (Tag, usize);

/// An attribute of one frame has its index.
type Key = (Option<usize>, Tag);

enum Value {
    Text(String),
    /// Little-endian numbers.
    Binary(VR, Vec<u8>),
}

#[derive(Default)]
pub struct Attributes {
    values: HashMap<Key, Value>,
}

impl Attributes {
    pub fn is_known_sequence(tag: Tag) -> bool {
        FUNCTIONAL_GROUPS.contains(&tag) || SEQUENCES.iter().any(|(known, _)| *known == tag)
    }

    /// None for an attribute that is not wanted where it stands.
    pub fn key(tag: Tag, sequences: &[OpenSequence]) -> Option<Key> {
        // Vendors repeat standard attributes, with other meanings, in private sequences.
        if sequences.iter().any(|(sequence, _)| sequence.group() % 2 == 1) {
            return None;
        }
        let frame = match sequences.first() {
            Some((tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, items)) => items.checked_sub(1),
            _ => None,
        };
        let is_of_image =
            |sequences: &[OpenSequence]| sequences.first().is_none_or(|(outer, _)| FUNCTIONAL_GROUPS.contains(outer));
        let is_wanted = match SEQUENCES.iter().find(|(_, members)| members.contains(&tag)) {
            Some((home, _)) => {
                sequences.split_last().is_some_and(|(last, outer)| *last == (*home, 1) && is_of_image(outer))
            }
            None => (tag.group() == IMAGE_GROUP || OTHER_WANTED.contains(&tag)) && is_of_image(sequences),
        };
        is_wanted.then_some((frame, tag))
    }

    /// A program that does not know an attribute passes it on as UN, in little-endian order whatever the file's.
    pub fn insert(&mut self, key: Key, stated: VR, mut bytes: Vec<u8>, big_endian: bool) {
        // Some writers list every attribute, and leave empty those that they have no value for.
        if bytes.is_empty() {
            return;
        }
        let kind = match StandardDataDictionary.by_tag(key.1) {
            Some(entry) if stated == VR::UN => entry.vr().relaxed(),
            _ => stated,
        };
        let value = match width_of(kind) {
            Some(width) => {
                if big_endian && stated != VR::UN {
                    swap_bytes(&mut bytes, width);
                }
                Value::Binary(kind, bytes)
            }
            None => Value::Text(String::from_utf8_lossy(&bytes).trim_matches([' ', '\0']).into()),
        };
        self.values.entry(key).or_insert(value);
    }

    fn value(&self, frame: usize, tag: Tag) -> Option<&Value> {
        self.values.get(&(Some(frame), tag)).or(self.values.get(&(None, tag)))
    }

    pub fn is_per_frame(&self, tag: Tag) -> bool {
        self.values.contains_key(&(Some(0), tag))
    }

    pub fn text(&self, frame: usize, tag: Tag) -> Option<&str> {
        match self.value(frame, tag)? {
            Value::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn bytes(&self, frame: usize, tag: Tag) -> Option<&[u8]> {
        match self.value(frame, tag)? {
            Value::Binary(_, bytes) => Some(bytes),
            Value::Text(_) => None,
        }
    }

    /// One of the attribute's values. A value that is there but is no number is an error.
    pub fn number(&self, frame: usize, tag: Tag, index: usize) -> Caused<Option<f64>> {
        if let Some(Value::Binary(kind, bytes)) = self.value(frame, tag) {
            return Ok(binary_number(*kind, bytes, index));
        }
        let text = self.text(frame, tag).and_then(|text| text.split('\\').nth(index));
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        Ok(Some(number.ok_or_else(|| format!("its attribute {tag} is {text:?}, which is not a number"))?))
    }

    /// For an attribute whose damage costs only itself.
    pub fn sound_number(&self, frame: usize, tag: Tag, index: usize) -> Option<f64> {
        self.number(frame, tag, index).ok().flatten()
    }

    /// For a number of 16 bits that is signed if the pixels are, whatever type the file gives it.
    pub fn pixel_value(&self, frame: usize, tag: Tag, index: usize) -> Option<f64> {
        let bits = self.sound_number(frame, tag, index)? as i64;
        let is_signed = self.sound_number(frame, tags::PIXEL_REPRESENTATION, 0) == Some(1.0);
        Some(if is_signed { f64::from(bits as i16) } else { f64::from(bits as u16) })
    }
}

fn width_of(kind: VR) -> Option<usize> {
    match kind {
        VR::OB => Some(1),
        VR::US | VR::SS | VR::OW => Some(2),
        VR::UL | VR::SL | VR::FL | VR::OF => Some(4),
        VR::FD | VR::OD => Some(8),
        _ => None,
    }
}

fn binary_number(kind: VR, bytes: &[u8], index: usize) -> Option<f64> {
    let bytes = bytes.get(index * width_of(kind)?..)?;
    Some(match kind {
        VR::OB => (*bytes.first()?).into(),
        VR::SS => i16::from_le_bytes(*bytes.first_chunk()?).into(),
        VR::UL => u32::from_le_bytes(*bytes.first_chunk()?).into(),
        VR::SL => i32::from_le_bytes(*bytes.first_chunk()?).into(),
        VR::FL | VR::OF => f32::from_le_bytes(*bytes.first_chunk()?).into(),
        VR::FD | VR::OD => f64::from_le_bytes(*bytes.first_chunk()?),
        _ => u16::from_le_bytes(*bytes.first_chunk()?).into(),
    })
}
