//! PGM, with its relations PBM and PPM, and the float form PFM. Stored numbers are kept whatever the maxval.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};

use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::raster::{Number, Raster, big_endian_rows};
use super::reader::TRUNCATED;
use super::{Caused, Format, OnePage, Page, PageWriter, Writing, note_loss, photo};
use crate::picture::{Metadata, Notice, Orientation, Plane, SampleType, Size};

pub static PGM: Format = Format {
    name: "PGM",
    extensions: &["pgm", "pnm"],
    recognises: |head| matches!(head, [b'P', b'1'..=b'6', space, ..] if space.is_ascii_whitespace() || *space == b'#'),
    open: |file| Ok(Box::new(OnePage { file, decode: read_pgm })),
    writing: Some(Writing {
        types: &[SampleType::U8, SampleType::U16],
        holds_many_pages: false,
        create: || Box::new(Writer),
    }),
};

pub static PFM: Format = Format {
    name: "PFM",
    extensions: &["pfm"],
    recognises: |head| matches!(head, [b'P', b'f' | b'F', space, ..] if space.is_ascii_whitespace()),
    open: |file| Ok(Box::new(OnePage { file, decode: read_pfm })),
    writing: None,
};

fn read_pgm(file: &mut File) -> Caused<Page> {
    let decoder = PnmDecoder::new(BufReader::new(file))?;
    let (channels, encoding) = match decoder.subtype() {
        PnmSubtype::Graymap(encoding) => (1, encoding),
        PnmSubtype::Pixmap(encoding) => (3, encoding),
        _ => return photo::decode(decoder, Metadata::default()),
    };
    // The crate's own decoding would stretch the numbers to the type's range.
    let (mut reader, header) = decoder.into_inner();
    let (size, most) = (Size::new(header.width() as usize, header.height() as usize), header.maximal_sample());
    let width = if most > 255 { 2 } else { 1 };
    let raster = Raster { big_endian: true, ..Raster::interleaved(size, 8 * width, channels) };
    let mut page = raster.decode(|bytes| match encoding {
        SampleEncoding::Binary => read_binary(&mut reader, bytes),
        SampleEncoding::Ascii => bytes.chunks_exact_mut(width).try_for_each(|sample| {
            let word = next_word(&mut reader)?;
            let number = word.parse::<u32>().ok().filter(|&number| number <= most);
            let number = number.ok_or_else(|| format!("{word:?} is not a value from 0 to {most}"))?;
            sample.copy_from_slice(&number.to_be_bytes()[4 - width..]);
            Ok(())
        }),
    })?;
    if reader.fill_buf()?.trim_ascii_start().starts_with(b"P") {
        page.metadata.unkept.push("the images after the first".into());
    }
    Ok(page)
}

/// A header written as text on Windows ends in CR LF, where the format has one byte of space.
fn read_binary(reader: &mut BufReader<&mut File>, bytes: &mut [u8]) -> Caused<()> {
    use std::io::Seek;
    let left = reader.get_ref().metadata()?.len() - reader.stream_position()?;
    reader.seek_relative(-1)?;
    let mut ending = [0; 2];
    reader.read_exact(&mut ending)?;
    if &ending != b"\r\n" || left == bytes.len() as u64 {
        reader.seek_relative(-1)?;
    }
    Ok(reader.read_exact(bytes)?)
}

/// Skips space and comments, and takes the one space after the word.
fn next_word(reader: &mut impl BufRead) -> Caused<String> {
    let (mut word, mut in_comment) = (String::new(), false);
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

fn read_pfm(file: &mut File) -> Caused<Page> {
    let mut reader = BufReader::new(file);
    let channels = if next_word(&mut reader)? == "PF" { 3 } else { 1 };
    let mut number = || Caused::Ok(next_word(&mut reader)?.parse::<f64>().map_err(|_| "its header is damaged")?);
    let (size, scale) = (Size::new(number()? as usize, number()? as usize), number()?);
    let raster = Raster { number: Number::Float, big_endian: scale > 0.0, ..Raster::interleaved(size, 32, channels) };
    let from_bottom = Orientation { mirror_y: true, ..Orientation::default() };
    raster.decode(|bytes| read_binary(&mut reader, bytes))?.upright(from_bottom, Metadata::default())
}

struct Writer;

impl PageWriter for Writer {
    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Caused<()> {
        let (mut file, Size { width, height }) = (BufWriter::new(file), plane.size());
        writeln!(file, "P5")?;
        metadata.history.iter().try_for_each(|line| writeln!(file, "# {}", line.replace(char::is_control, " ")))?;
        writeln!(file, "{width} {height}\n{}", plane.sample_type().limits().1)?;
        big_endian_rows(plane).try_for_each(|row| file.write_all(&row))?;
        if let Some(calibration) = &metadata.calibration {
            note_loss(notices, PGM.name, format_args!("the calibration of {calibration}"));
        }
        Ok(file.flush()?)
    }
}
