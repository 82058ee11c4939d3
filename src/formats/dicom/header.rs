//! One pass over a data set: the attributes that explain the pixels, and where the pixels lie.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use dicom_core::{Tag, VR};
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::{Endianness, TransferSyntax, TransferSyntaxIndex};
use dicom_parser::StatefulDecode;
use dicom_parser::dataset::{LazyDataToken, lazy_read::LazyDataSetReader};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use super::attributes::{Attributes, OpenSequence};
use super::{MAGIC, PREAMBLE_BYTES};
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::file_cursor::FileCursor;

const PIXEL_TAGS: [Tag; 3] = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA];
/// The longest table has 65,536 numbers of eight bytes.
const MOST_ATTRIBUTE_BYTES: u32 = 8 << 16;
const MOST_FILE_META_BYTES: u64 = 1 << 16;
const MOST_INFLATED_BYTES: u64 = 4 << 30;

pub enum Pixels {
    Native { bytes: Range<u64>, are_floats: bool, in_words: bool },
    Fragments(Vec<Range<u64>>),
}

pub struct Header {
    pub syntax: &'static TransferSyntax,
    pub pixels: Pixels,
    pub attributes: Attributes,
    /// Whether the file offers a choice of real-world mappings.
    pub has_several_mappings: bool,
    /// Whether a sequence that bears on the pixels was passed on as unknown bytes.
    pub has_opaque_sequence: bool,
}

impl Header {
    /// With the inflated data set, if the file is deflated. The ranges of `pixels` then count in that.
    pub fn read(file: &File) -> Caused<(Self, Option<File>)> {
        let (start, uid, states_types) = read_file_meta(file)?;
        if uid != uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN {
            return Ok((Self::read_data_set(file, start, &uid, states_types)?, None));
        }
        let mut inflated = tempfile::tempfile()?;
        let stream = flate2::bufread::DeflateDecoder::new(FileCursor::at(file, start));
        io::copy(&mut stream.take(MOST_INFLATED_BYTES), &mut inflated)?;
        Ok((Self::read_data_set(&inflated, 0, uids::EXPLICIT_VR_LITTLE_ENDIAN, true)?, Some(inflated)))
    }

    fn read_data_set(file: &File, start: u64, uid: &str, states_types: bool) -> Caused<Self> {
        let unknown = || format!("Greyscope does not read its transfer syntax, {uid}");
        let syntax = TransferSyntaxRegistry.get(uid).ok_or_else(unknown)?;
        let big_endian = syntax.endianness() == Endianness::Big;
        let file_bytes = file.metadata()?.len();
        // Some writers leave out the types under a syntax that has them.
        let encoding = TransferSyntaxRegistry.get(if states_types { uid } else { uids::IMPLICIT_VR_LITTLE_ENDIAN });
        let mut reader = LazyDataSetReader::new_with_ts(FileCursor::at(file, start), encoding.unwrap_or(syntax))?;
        let mut attributes = Attributes::default();
        let mut has_several_mappings = false;
        let mut has_opaque_sequence = false;
        let mut sequences: Vec<OpenSequence> = Vec::new();
        let mut fragments = Vec::new();
        let within_file = |position: u64, length: u32| {
            Some(position..position + u64::from(length)).filter(|range| range.end <= file_bytes).ok_or(TRUNCATED)
        };
        let pixels = loop {
            match reader.advance().ok_or("it has no pixel data")?? {
                LazyDataToken::SequenceStart { tag, .. } => sequences.push((tag, 0)),
                LazyDataToken::PixelSequenceStart => sequences.push((tags::PIXEL_DATA, 0)),
                LazyDataToken::ItemStart { .. } => {
                    let sequence = sequences.last_mut().ok_or("its data set is damaged")?;
                    sequence.1 += 1;
                    has_several_mappings |= *sequence == (tags::REAL_WORLD_VALUE_MAPPING_SEQUENCE, 2);
                }
                LazyDataToken::SequenceEnd if matches!(sequences[..], [(tags::PIXEL_DATA, _)]) => {
                    break Pixels::Fragments(fragments);
                }
                LazyDataToken::SequenceEnd => drop(sequences.pop()),
                LazyDataToken::LazyItemValue { len, decoder } => {
                    let bytes = within_file(decoder.position(), len)?;
                    // The first item is a table of offsets.
                    if matches!(sequences[..], [(tags::PIXEL_DATA, 2..)]) {
                        fragments.push(bytes);
                    }
                    decoder.skip_bytes(len)?;
                }
                LazyDataToken::LazyValue { header, decoder } => {
                    let length = header.len.0;
                    let bytes = within_file(decoder.position(), length)?;
                    if sequences.is_empty() && PIXEL_TAGS.contains(&header.tag) {
                        let are_floats = header.tag != tags::PIXEL_DATA;
                        break Pixels::Native { bytes, are_floats, in_words: header.vr == VR::OW };
                    }
                    has_opaque_sequence |= length > 0 && Attributes::is_known_sequence(header.tag);
                    match Attributes::key(header.tag, &sequences).filter(|_| length <= MOST_ATTRIBUTE_BYTES) {
                        Some(key) => {
                            let mut value = Vec::new();
                            decoder.read_to_vec(length, &mut value)?;
                            attributes.insert(key, header.vr, value, big_endian);
                        }
                        None => decoder.skip_bytes(length)?,
                    }
                }
                _ => {}
            }
        };
        Ok(Self { syntax, pixels, attributes, has_several_mappings, has_opaque_sequence })
    }
}

/// Where the data set starts, its transfer syntax, and whether its attributes state their types.
/// Older files lack the preamble, or all that precedes the data set.
fn read_file_meta(file: &File) -> Caused<(u64, String, bool)> {
    let mut head = Vec::new();
    FileCursor::at(file, 0).take(MOST_FILE_META_BYTES).read_to_end(&mut head)?;
    let magic = [PREAMBLE_BYTES, 0].into_iter().find(|&start| head.get(start..start + MAGIC.len()) == Some(MAGIC));
    let mut position = magic.map_or(0, |start| start + MAGIC.len());
    let mut stated = None;
    while let Some([2, 0, element, 0 | 1, kind @ .., _, _]) = head.get(position..position + 8) {
        let length_field = match kind {
            b"OB" | b"OW" | b"UN" | b"UT" | b"UR" | b"SQ" => position + 8..position + 12,
            _ if states_type(kind) => position + 6..position + 8,
            _ => position + 4..position + 8,
        };
        let start = length_field.end;
        let length =
            head.get(length_field).ok_or(TRUNCATED)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
        let value = head.get(start..start + length).ok_or(TRUNCATED)?;
        if Tag(2, u16::from_le_bytes([*element, head[position + 3]])) == tags::TRANSFER_SYNTAX_UID {
            stated = Some(String::from_utf8_lossy(value).trim_matches([' ', '\0']).to_owned());
        }
        position = start + length;
    }
    let first = head.get(position..position + 6).ok_or(TRUNCATED)?;
    let evident = match first {
        _ if !states_type(&first[4..]) => uids::IMPLICIT_VR_LITTLE_ENDIAN,
        [0, 1..=255, ..] => EXPLICIT_VR_BIG_ENDIAN,
        _ => uids::EXPLICIT_VR_LITTLE_ENDIAN,
    };
    // Some writers state one of the two plain syntaxes and use the other.
    let plain = ["", uids::IMPLICIT_VR_LITTLE_ENDIAN, uids::EXPLICIT_VR_LITTLE_ENDIAN];
    Ok((
        position as u64,
        stated.filter(|uid| !plain.contains(&uid.as_str())).unwrap_or(evident.into()),
        states_type(&first[4..]),
    ))
}

/// The standard has retired it, and with it the crate's name for it.
const EXPLICIT_VR_BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";

/// Whether the two bytes after a tag name a type. Otherwise they start a length.
pub fn states_type(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|letters| VR::from_binary(*letters).is_some())
}
