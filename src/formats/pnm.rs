//! PGM, with its relations PBM and PPM, and the float form PFM. Stored numbers are kept whatever the maxval.

use std::fs::File;
use std::io::{BufRead, Read, Seek};
use std::path::Path;

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::cause::{Caused, TRUNCATED};
use super::file_cursor::FileCursor;
use super::photo::{self, OnePage};
use super::provenance::Room;
use super::raster::{Number, Raster, swap_bytes};
use super::{Contents, EncodedPage, FileNotice, Format, Page, PageEncoder, Writing};
use crate::picture::{Metadata, Orientation, SampleType, Size};
use crate::platform::FileAt;

pub static PGM: Format = Format {
    name: "PGM",
    extensions: &["pgm", "pnm"],
    recognises: |head| matches!(head, [b'P', b'1'..=b'6', space, ..] if space.is_ascii_whitespace() || *space == b'#'),
    open: open_pgm,
    writing: Some(Writing::FilePerPage(PageEncoder {
        types: &[SampleType::U8, SampleType::U16],
        encode,
        encode_history,
    })),
    room: Room::NONE,
};

pub static PFM: Format = Format {
    name: "PFM",
    extensions: &["pfm"],
    recognises: |head| matches!(head, [b'P', b'f' | b'F', space, ..] if space.is_ascii_whitespace()),
    open: open_pfm,
    writing: None,
    room: Room::NONE,
};

const MAGIC: &str = "P5\n";

fn open_pgm(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let decoder = PnmDecoder::new(FileCursor::at(file, 0))?;
    let (channels, encoding) = match decoder.subtype() {
        PnmSubtype::Graymap(encoding) => (1, encoding),
        PnmSubtype::Pixmap(encoding) => (3, encoding),
        _ => return photo::contents(decoder, Metadata::default(), Box::new(fill_bitmap)),
    };
    // The crate's own decoding would stretch the numbers to the type's range.
    let (mut reader, header) = decoder.into_inner();
    let header_end = reader.stream_position()?;
    let size = Size::new(header.width() as usize, header.height() as usize);
    let most = header.maximal_sample();
    let raster = Raster { big_endian: true, ..Raster::interleaved(size, if most > 255 { 16 } else { 8 }, channels) };
    if encoding == SampleEncoding::Binary {
        return open_binary(file, header_end, raster, Orientation::default());
    }
    let fill =
        Box::new(move |file: &File, bytes: &mut [u8]| fill_from_text(FileCursor::at(file, header_end), most, bytes));
    OnePage { raster, orientation: Orientation::default(), fill }.contents(Metadata::default())
}

fn fill_bitmap(file: &File, bytes: &mut [u8]) -> Caused<()> {
    Ok(PnmDecoder::new(FileCursor::at(file, 0))?.read_image(bytes)?)
}

fn fill_from_text(mut reader: impl BufRead, most: u32, bytes: &mut [u8]) -> Caused<()> {
    let width = if most > 255 { 2 } else { 1 };
    for sample in bytes.chunks_exact_mut(width) {
        let word = next_word(&mut reader)?;
        let number = word.parse::<u32>().ok().filter(|&number| number <= most);
        let number = number.ok_or_else(|| format!("{word:?} is not a value from 0 to {most}"))?;
        sample.copy_from_slice(&number.to_be_bytes()[4 - width..]);
    }
    Ok(())
}

fn open_binary(file: &File, header_end: u64, raster: Raster, orientation: Orientation) -> Caused<Contents> {
    raster.check()?;
    let data_bytes = raster.total_bytes() as u64;
    // A header written as text on Windows ends in CR LF, where the format has one byte of space.
    let mut ending = [0; 2];
    file.read_exact_at(&mut ending, header_end - 1)?;
    let has_extra_byte = &ending == b"\r\n" && file.metadata()?.len() != header_end + data_bytes;
    let start = header_end + u64::from(has_extra_byte);
    let mut metadata = Metadata::default();
    if FileCursor::at(file, start + data_bytes).fill_buf()?.trim_ascii_start().starts_with(b"P") {
        metadata.note_unkept("the images after the first");
    }
    let fill = Box::new(move |file: &File, bytes: &mut [u8]| Ok(file.read_exact_at(bytes, start)?));
    OnePage { raster, orientation, fill }.contents(metadata)
}

/// Skips space and comments, and takes the one space after the word.
fn next_word(reader: &mut impl BufRead) -> Caused<String> {
    let mut word = String::new();
    let mut in_comment = false;
    for byte in reader.bytes() {
        let letter = char::from(byte?);
        in_comment = letter == '#' || in_comment && !['\r', '\n'].contains(&letter);
        if !in_comment && !letter.is_ascii_whitespace() && word.len() < 32 {
            word.push(letter);
        } else if !in_comment && !word.is_empty() {
            break;
        }
    }
    if word.is_empty() { Err(TRUNCATED.into()) } else { Ok(word) }
}

fn open_pfm(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let mut reader = FileCursor::at(file, 0);
    let channels = if next_word(&mut reader)? == "PF" { 3 } else { 1 };
    let mut number = || Caused::Ok(next_word(&mut reader)?.parse::<f64>().map_err(|_| "its header is damaged")?);
    let size = Size::new(number()? as usize, number()? as usize);
    let big_endian = number()? > 0.0;
    let raster = Raster { number: Number::Float, big_endian, ..Raster::interleaved(size, 32, channels) };
    let from_bottom = Orientation { mirror_y: true, ..Orientation::default() };
    open_binary(file, reader.stream_position()?, raster, from_bottom)
}

fn encode(page: Page) -> Caused<EncodedPage> {
    let header = format!("{MAGIC}{} {}\n{}\n", page.size.width, page.size.height, page.sample_type.limits().1);
    let mut bytes = [header.as_bytes(), page.samples].concat();
    swap_bytes(&mut bytes[header.len()..], page.sample_type.bytes());
    let notices = page.metadata.calibration.iter().map(|size| FileNotice::calibration_lost(PGM.name, size)).collect();
    Ok(EncodedPage { bytes, history_offset: MAGIC.len(), notices })
}

fn encode_history(history: &[String]) -> Caused<Vec<u8>> {
    let comment = |line: &String| format!("# {}\n", line.replace(char::is_control, " "));
    Ok(history.iter().map(comment).collect::<String>().into_bytes())
}
