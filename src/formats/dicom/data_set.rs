//! One pass over a data set, for the attributes that explain the pixels and for where the pixels lie.

use std::ops::Range;

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::{Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};

use super::attributes::{Attributes, OpenSequence};
use super::elements::{Coding, Element, Elements, ITEM, ITEM_END, SEQUENCE_END};
use crate::formats::cause::Caused;

const PIXEL_TAGS: [Tag; 3] = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA];
/// The longest table has 65,536 numbers of eight bytes.
const MOST_ATTRIBUTE_BYTES: u32 = 8 << 16;
/// Far beyond any real file's, and within any thread's stack.
const MOST_DEPTH: usize = 64;
const DAMAGED: &str = "its data set is damaged";

pub enum Pixels {
    Native { bytes: Range<u64>, are_floats: bool, in_words: bool },
    Fragments(Vec<Range<u64>>),
}

pub struct DataSet<'a> {
    elements: Elements<'a>,
    sequences: Vec<OpenSequence>,
    pub attributes: Attributes,
    /// Whether the file offers a choice of real-world mappings.
    pub has_several_mappings: bool,
}

impl<'a> DataSet<'a> {
    pub fn new(elements: Elements<'a>) -> Self {
        Self { elements, sequences: Vec::new(), attributes: Attributes::default(), has_several_mappings: false }
    }

    pub fn read_to_pixels(&mut self, coding: Coding) -> Caused<Pixels> {
        while self.elements.position < self.elements.file_bytes {
            let element = self.elements.next(coding)?;
            if !PIXEL_TAGS.contains(&element.tag) {
                self.read_value(&element, coding)?;
                continue;
            }
            let Some(length) = element.length else { return Ok(Pixels::Fragments(self.fragments(coding)?)) };
            let are_floats = element.tag != tags::PIXEL_DATA;
            return Ok(Pixels::Native {
                bytes: self.elements.range(length)?,
                are_floats,
                in_words: element.kind == VR::OW,
            });
        }
        Err("it has no pixel data".into())
    }

    fn read_value(&mut self, element: &Element, coding: Coding) -> Caused<()> {
        match element.length {
            // An icon's pixels are compressed as the image's are.
            None if element.tag == tags::PIXEL_DATA => self.fragments(coding).map(drop),
            None => self.read_sequence(element, coding),
            Some(_) if self.is_wanted_sequence(element) => self.read_sequence(element, coding),
            Some(length) => match Attributes::key(element.tag, &self.sequences) {
                Some(key) if length <= MOST_ATTRIBUTE_BYTES => {
                    self.attributes.insert(key, element.kind, self.elements.read(length)?, coding.big_endian);
                    Ok(())
                }
                _ => self.elements.skip(length),
            },
        }
    }

    /// Any other sequence that states its length is passed over, so that a flaw in it costs nothing.
    fn is_wanted_sequence(&self, element: &Element) -> bool {
        let outermost = self.sequences.first().map_or(element.tag, |(tag, _)| *tag);
        let usual_kind = || StandardDataDictionary.by_tag(element.tag).map(|entry| entry.vr().relaxed());
        Attributes::is_known_sequence(outermost)
            && [VR::SQ, VR::UN].contains(&element.kind)
            && usual_kind() == Some(VR::SQ)
    }

    fn read_sequence(&mut self, sequence: &Element, mut coding: Coding) -> Caused<()> {
        if self.sequences.len() == MOST_DEPTH {
            return Err(DAMAGED.into());
        }
        // A program that does not know a sequence passes it on as UN, little-endian and usually without its types.
        let was_passed_on = sequence.kind == VR::UN && coding.states_types;
        coding.big_endian &= !was_passed_on;
        let end = self.end_of(sequence)?;
        let mut item_count = 0;
        while self.elements.position < end {
            let item = self.elements.next(coding)?;
            if item.tag == SEQUENCE_END {
                break;
            } else if item.tag != ITEM {
                return Err(DAMAGED.into());
            }
            item_count += 1;
            self.has_several_mappings |= sequence.tag == tags::REAL_WORLD_VALUE_MAPPING_SEQUENCE && item_count > 1;
            if was_passed_on {
                coding.states_types = self.elements.next_states_type()?;
            }
            self.sequences.push((sequence.tag, item_count));
            self.read_item(&item, coding)?;
            self.sequences.pop();
        }
        Ok(())
    }

    fn read_item(&mut self, item: &Element, coding: Coding) -> Caused<()> {
        let end = self.end_of(item)?;
        while self.elements.position < end {
            let element = self.elements.next(coding)?;
            if element.tag == ITEM_END {
                break;
            }
            self.read_value(&element, coding)?;
        }
        Ok(())
    }

    /// For an element whose value comes next.
    fn end_of(&self, element: &Element) -> Caused<u64> {
        element.length.map_or(Ok(u64::MAX), |length| Ok(self.elements.range(length)?.end))
    }

    /// The runs of compressed bytes.
    fn fragments(&mut self, coding: Coding) -> Caused<Vec<Range<u64>>> {
        let mut items = Vec::new();
        loop {
            match self.elements.next(coding)? {
                // The first item is a table of offsets.
                Element { tag: SEQUENCE_END, .. } => return Ok(items.into_iter().skip(1).collect()),
                Element { tag: ITEM, length: Some(length), .. } => {
                    items.push(self.elements.range(length)?);
                    self.elements.skip(length)?;
                }
                _ => return Err(DAMAGED.into()),
            }
        }
    }
}
