//! One pass over a data set: the attributes that explain the pixels, and where the pixels lie.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use dicom_core::{Tag, VR};
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::{TransferSyntax, TransferSyntaxIndex};
use dicom_object::FileMetaTable;
use dicom_parser::StatefulDecode;
use dicom_parser::dataset::{LazyDataToken, lazy_read::LazyDataSetReader};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use super::PREAMBLE_BYTES;
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::file_cursor::FileCursor;

const IMAGE_GROUP: u16 = 0x0028;
const OTHER_WANTED: &[Tag] = &[
    tags::IMAGER_PIXEL_SPACING,
    tags::SPACING_BETWEEN_SLICES,
    tags::FRAME_TIME,
    tags::SERIES_INSTANCE_UID,
    tags::INSTANCE_NUMBER,
    tags::IMAGE_POSITION_PATIENT,
    tags::IMAGE_ORIENTATION_PATIENT,
];
const PIXEL_TAGS: [Tag; 3] = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA];
const MOST_ATTRIBUTE_BYTES: u32 = 1024;
const MOST_FILE_META_BYTES: u64 = 1 << 16;
const MOST_INFLATED_BYTES: u64 = 4 << 30;

pub enum Pixels {
    Native { bytes: Range<u64>, are_floats: bool, in_words: bool },
    Fragments(Vec<Range<u64>>),
}

pub struct Header {
    pub syntax: &'static TransferSyntax,
    pub pixels: Pixels,
    pub has_modality_table: bool,
    /// Those of one frame have its index.
    attributes: HashMap<(Option<usize>, Tag), String>,
}

impl Header {
    /// With the inflated data set, if the file is deflated. The ranges of `pixels` then count in that.
    pub fn read(file: &File) -> Caused<(Self, Option<File>)> {
        let (start, uid) = read_file_meta(file)?;
        if uid != uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN {
            return Ok((Self::read_data_set(file, start, &uid)?, None));
        }
        let mut inflated = tempfile::tempfile()?;
        let stream = sirocco::inflate::Reader::new(sirocco::Format::Deflate, FileCursor::at(file, start));
        io::copy(&mut stream.take(MOST_INFLATED_BYTES), &mut inflated)?;
        Ok((Self::read_data_set(&inflated, 0, uids::EXPLICIT_VR_LITTLE_ENDIAN)?, Some(inflated)))
    }

    fn read_data_set(file: &File, start: u64, uid: &str) -> Caused<Self> {
        let syntax = TransferSyntaxRegistry
            .get(uid)
            .ok_or_else(|| format!("Greyscope does not read its transfer syntax, {uid}"))?;
        let file_bytes = file.metadata()?.len();
        let mut reader = LazyDataSetReader::new_with_ts(FileCursor::at(file, start), syntax)?;
        let mut attributes = HashMap::new();
        let mut has_modality_table = false;
        // The open sequences, each with how many of its items have begun.
        let mut sequences = Vec::<(Tag, usize)>::new();
        let mut fragments = Vec::new();
        let within_file = |position: u64, length: u32| {
            Some(position..position + u64::from(length)).filter(|range| range.end <= file_bytes).ok_or(TRUNCATED)
        };
        let pixels = loop {
            match reader.advance().ok_or("it has no pixel data")?? {
                LazyDataToken::SequenceStart { tag, .. } => {
                    has_modality_table |= tag == tags::MODALITY_LUT_SEQUENCE;
                    sequences.push((tag, 0));
                }
                LazyDataToken::PixelSequenceStart => sequences.push((tags::PIXEL_DATA, 0)),
                LazyDataToken::ItemStart { .. } => sequences.last_mut().ok_or("its data set is damaged")?.1 += 1,
                LazyDataToken::SequenceEnd if matches!(sequences[..], [(tags::PIXEL_DATA, _)]) => {
                    break Pixels::Fragments(fragments);
                }
                LazyDataToken::SequenceEnd => drop(sequences.pop()),
                LazyDataToken::LazyItemValue { len, decoder } => {
                    let bytes = within_file(decoder.position(), len)?;
                    // The first item is a table of offsets.
                    fragments.extend(matches!(sequences[..], [(tags::PIXEL_DATA, 2..)]).then_some(bytes));
                    decoder.skip_bytes(len)?;
                }
                LazyDataToken::LazyValue { header, decoder } => {
                    let bytes = within_file(decoder.position(), header.len.0)?;
                    if sequences.is_empty() && PIXEL_TAGS.contains(&header.tag) {
                        break Pixels::Native {
                            bytes,
                            are_floats: header.tag != tags::PIXEL_DATA,
                            in_words: header.vr == VR::OW,
                        };
                    }
                    let frame = match sequences.first() {
                        None | Some((tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, _)) => Some(None),
                        Some((tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, items)) => Some(items.checked_sub(1)),
                        Some(_) => None,
                    };
                    let is_wanted = header.tag.group() == IMAGE_GROUP || OTHER_WANTED.contains(&header.tag);
                    match frame.filter(|_| is_wanted && header.len.0 <= MOST_ATTRIBUTE_BYTES) {
                        Some(frame) => {
                            let text = decoder.read_value_preserved(&header)?.to_str().into_owned();
                            attributes.entry((frame, header.tag)).or_insert(text);
                        }
                        None => decoder.skip_bytes(header.len.0)?,
                    }
                }
                _ => {}
            }
        };
        Ok(Self { syntax, pixels, has_modality_table, attributes })
    }

    pub fn text(&self, frame: usize, tag: Tag) -> Option<&str> {
        let text = [Some(frame), None].iter().find_map(|&frame| self.attributes.get(&(frame, tag)))?;
        Some(text.trim_matches([' ', '\0'])).filter(|text| !text.is_empty())
    }

    /// One of the attribute's values. A value that is there but is no number is an error.
    pub fn number(&self, frame: usize, tag: Tag, index: usize) -> Caused<Option<f64>> {
        let Some(text) = self.text(frame, tag).and_then(|text| text.split('\\').nth(index)) else { return Ok(None) };
        let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        Ok(Some(number.ok_or_else(|| format!("its attribute {tag} is {text:?}, which is not a number"))?))
    }
}

/// Where the data set starts, and its transfer syntax.
fn read_file_meta(file: &File) -> Caused<(u64, String)> {
    // The crate allocates whatever length an element claims, so the claims are checked first.
    let mut meta = Vec::new();
    FileCursor::at(file, PREAMBLE_BYTES as u64).take(MOST_FILE_META_BYTES).read_to_end(&mut meta)?;
    let mut end = 4;
    while let Some([2, 0, _, _, kind @ .., _, _]) = meta.get(end..end + 8) {
        let has_long_length = [&b"OB"[..], b"OW", b"UN", b"UT", b"UR", b"SQ"].contains(&kind);
        let length = meta.get(if has_long_length { end + 8..end + 12 } else { end + 6..end + 8 }).ok_or(TRUNCATED)?;
        end += if has_long_length { 12 } else { 8 } + length.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    }
    let meta = FileMetaTable::from_reader(meta.get(..end).ok_or(TRUNCATED)?)?;
    Ok(((PREAMBLE_BYTES + end) as u64, meta.transfer_syntax().into()))
}
