//! What a DICOM file's stored numbers mean: its rescale, tables, palette and padding.

use std::ops::RangeInclusive;

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::attributes::Attributes;
use super::header::Header;
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::formats::meaning::Mapping;
use crate::formats::raster::Colour;
use crate::picture::SampleType;

const DAMAGED_TABLE: &str = "one of its lookup tables is damaged";
const MOST_ENTRIES: usize = 1 << 16;

/// From stored numbers to the modality's, such as Hounsfield units or gray. The stored window counts in those.
pub fn modality_mapping(attributes: &Attributes, frame: usize) -> Caused<Mapping> {
    if let Some(data) = attributes.bytes(frame, tags::LUT_DATA) {
        let (first, values) = table(attributes, frame, tags::LUT_DESCRIPTOR, data)?;
        return Ok(Mapping::Table { first, values: values.into() });
    }
    let factor = |tag: Tag| Caused::Ok(attributes.number(frame, tag, 0)?.filter(|factor| *factor != 0.0));
    let slope = factor(tags::DOSE_GRID_SCALING)?.or(factor(tags::RESCALE_SLOPE)?).unwrap_or(1.0);
    Ok(Mapping::Linear { slope, intercept: attributes.number(frame, tags::RESCALE_INTERCEPT, 0)?.unwrap_or(0.0) })
}

/// From stored numbers straight to a physical quantity. It takes the place of the modality's mapping.
pub fn real_world_mapping(header: &Header, frame: usize) -> Option<Mapping> {
    let attributes = &header.attributes;
    if header.has_several_mappings {
        return None;
    }
    if let Some(data) = attributes.bytes(frame, tags::REAL_WORLD_VALUE_LUT_DATA).filter(|data| data.len() >= 8) {
        let first = attributes.pixel_value(frame, tags::REAL_WORLD_VALUE_FIRST_VALUE_MAPPED, 0)?;
        return Some(Mapping::Table {
            first,
            values: data.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect(),
        });
    }
    let slope = attributes.sound_number(frame, tags::REAL_WORLD_VALUE_SLOPE, 0).filter(|slope| slope.is_normal())?;
    let intercept = attributes.sound_number(frame, tags::REAL_WORLD_VALUE_INTERCEPT, 0).unwrap_or(0.0);
    Some(Mapping::Linear { slope, intercept })
}

/// The range to show, if it counts in the values that are read.
pub fn window(header: &Header, notices: &mut Vec<FileNotice>) -> Caused<Option<(f64, f64)>> {
    let attributes = &header.attributes;
    let modality = modality_mapping(attributes, 0)?;
    if let Some(real) = real_world_mapping(header, 0) {
        let agree_at =
            |stored: f64| (real.apply(stored) - modality.apply(stored)).abs() <= 1e-4 * modality.apply(stored).abs();
        if !agree_at(1.0) || !agree_at(1000.0) {
            if !modality.is_identity() {
                notices.push(FileNotice::RealWorldValues);
            }
            return Ok(None);
        }
    }
    let width = attributes.sound_number(0, tags::WINDOW_WIDTH, 0).filter(|width| *width > 0.0);
    let window = attributes.sound_number(0, tags::WINDOW_CENTER, 0).zip(width);
    Ok(window.map(|(centre, width)| (centre - width / 2.0, centre + width / 2.0)))
}

/// The stored numbers that fill the corners outside a scan.
pub fn padding(attributes: &Attributes) -> Option<RangeInclusive<f64>> {
    let float =
        |single: Tag, double: Tag| attributes.sound_number(0, single, 0).or(attributes.sound_number(0, double, 0));
    let value = attributes
        .pixel_value(0, tags::PIXEL_PADDING_VALUE, 0)
        .or(float(tags::FLOAT_PIXEL_PADDING_VALUE, tags::DOUBLE_FLOAT_PIXEL_PADDING_VALUE))?;
    let limit = attributes
        .pixel_value(0, tags::PIXEL_PADDING_RANGE_LIMIT, 0)
        .or(float(tags::FLOAT_PIXEL_PADDING_RANGE_LIMIT, tags::DOUBLE_FLOAT_PIXEL_PADDING_RANGE_LIMIT))
        .unwrap_or(value);
    Some(value.min(limit)..=value.max(limit))
}

/// The first stored number that a table maps, and its entries. Those of 8 bits may each have a byte or a word.
fn table(attributes: &Attributes, frame: usize, descriptor: Tag, data: &[u8]) -> Caused<(f64, Vec<f64>)> {
    let count = attributes.sound_number(frame, descriptor, 0).ok_or(DAMAGED_TABLE)? as i64 as u16;
    let count = if count == 0 { MOST_ENTRIES } else { count.into() };
    let first = attributes.pixel_value(frame, descriptor, 1).ok_or(DAMAGED_TABLE)?;
    let has_bytes = attributes.sound_number(frame, descriptor, 2) == Some(8.0) && data.len() < 2 * count;
    let mut entries: Vec<f64> = match has_bytes {
        true => data.iter().copied().map(f64::from).collect(),
        false => words(data).map(f64::from).collect(),
    };
    entries.truncate(count);
    if entries.len() == count { Ok((first, entries)) } else { Err(DAMAGED_TABLE.into()) }
}

fn words(data: &[u8]) -> impl Iterator<Item = u16> {
    data.as_chunks().0.iter().copied().map(u16::from_le_bytes)
}

pub fn palette(attributes: &Attributes, bits: usize) -> Caused<Colour> {
    let mut mappings = Vec::new();
    // The tags for green and blue follow that for red.
    for colour in 0..3 {
        let tag = |red: Tag| Tag(red.group(), red.element() + colour);
        let data = match attributes.bytes(0, tag(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA)) {
            Some(data) => data.to_vec(),
            None => {
                let segments = attributes.bytes(0, tag(tags::SEGMENTED_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA));
                expand_segments(segments.ok_or("its palette is missing")?).ok_or(DAMAGED_TABLE)?
            }
        };
        let (first, values) = table(attributes, 0, tag(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR), &data)?;
        mappings.push(Mapping::Table { first, values: values.into() });
    }
    let entry = |index: usize| [0, 1, 2].map(|colour| mappings[colour].apply(index as f64));
    let entries: Vec<[f64; 3]> = (0..1 << bits.min(16)).map(entry).collect();
    let is_bytes = attributes.sound_number(0, tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, 2) == Some(8.0)
        && entries.as_flattened().iter().all(|level| *level <= 255.0);
    Ok(Colour::Palette { entries, sample_type: if is_bytes { SampleType::U8 } else { SampleType::U16 } })
}

/// Each segment is a kind and a length: entries that follow, or a ramp from the last entry to the one that follows.
fn expand_segments(data: &[u8]) -> Option<Vec<u8>> {
    let mut words = words(data);
    let mut entries: Vec<u16> = Vec::new();
    while let (Some(kind), Some(length)) = (words.next(), words.next()) {
        match kind {
            _ if entries.len() >= MOST_ENTRIES => break,
            0 => entries.extend(words.by_ref().take(length.into())),
            1 => {
                let start = f64::from(*entries.last()?);
                let slope = (f64::from(words.next()?) - start) / f64::from(length);
                entries.extend((1..=length).map(|step| (start + slope * f64::from(step)).round() as u16));
            }
            _ => return None,
        }
    }
    Some(entries.into_iter().flat_map(u16::to_le_bytes).collect())
}
