//! Finds how a file is coded, and reads all of it but the pixels.

use std::fs::File;
use std::io::{self, Read};

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::{Endianness, TransferSyntax, TransferSyntaxIndex};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use super::attributes::Attributes;
use super::data_set::{DataSet, Pixels};
use super::elements::{Coding, Elements, states_type};
use super::{MAGIC, PREAMBLE_BYTES};
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::file_cursor::FileCursor;

const MOST_FILE_META_BYTES: u64 = 1 << 16;
const MOST_INFLATED_BYTES: u64 = 4 << 30;

pub struct Header {
    pub syntax: &'static TransferSyntax,
    pub pixels: Pixels,
    pub attributes: Attributes,
    /// Whether the file offers a choice of real-world mappings.
    pub has_several_mappings: bool,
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
        // Some writers leave out the types under a syntax that has them.
        let coding = Coding { big_endian: syntax.endianness() == Endianness::Big && states_types, states_types };
        let mut data_set = DataSet::new(Elements::at(file, start)?);
        let pixels = data_set.read_to_pixels(coding)?;
        let DataSet { attributes, has_several_mappings, .. } = data_set;
        Ok(Self { syntax, pixels, attributes, has_several_mappings })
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
