use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;
use jpeg_encoder::{ColorType, Encoder, PixelDensity, PixelDensityUnit};
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

use super::cause::{Caused, TRUNCATED};
use super::exif::calibration_from_resolution;
use super::file_cursor::read_whole;
use super::provenance::{self, Room};
use super::{Contents, EncodedPage, FileNotice, Format, HISTORY_PREFIX, Page, PageEncoder, Writing, history_in, photo};
use crate::picture::{Calibration, Metadata, SampleType, Size};

pub static JPEG: Format = Format {
    name: "JPEG",
    extensions: &["jpg", "jpeg", "jpe", "jfif"],
    recognises: |head| head.starts_with(b"\xff\xd8\xff"),
    open,
    writing: Some(Writing::FilePerPage(PageEncoder { types: &[SampleType::U8], encode, encode_history })),
    room: Room { most_bytes: MOST_SEGMENT_BYTES - XMP_PREFIX.len(), ..Room::NONE },
};

const QUALITY: u8 = 95;
pub const START_OF_SCAN: u8 = 0xda;
const JFIF: u8 = 0xe0;
const COMMENT: u8 = 0xfe;
const PHOTOSHOP: u8 = 0xed;
const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const MOST_SEGMENT_BYTES: usize = u16::MAX as usize - 2;

/// Each segment's marker and contents. The last is the first scan, with the rest of the file.
pub fn segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = bytes.get(2..).unwrap_or_default();
    std::iter::from_fn(move || {
        let start = rest.windows(2).position(|pair| pair[0] == 0xff && ![0, 0xff].contains(&pair[1]))?;
        let (&[_, marker, high, low], after) = rest[start..].split_first_chunk()?;
        let length = usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?;
        let contents;
        (contents, rest) = after.split_at_checked(if marker == START_OF_SCAN { after.len() } else { length })?;
        Some((marker, contents))
    })
}

fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let bytes = read_whole(file)?;
    let mut metadata = Metadata::default();
    let mut scan_bytes = None;
    for segment in segments(&bytes) {
        match segment {
            (JFIF, &[b'J', b'F', b'I', b'F', 0, _, _, unit @ 1..=2, x_high, x_low, y_high, y_low, ..]) => {
                let [x, y] = [[x_high, x_low], [y_high, y_low]].map(u16::from_be_bytes).map(f64::from);
                metadata.calibration = calibration_from_resolution(x, y, u64::from(unit) + 1);
            }
            (COMMENT, text) if text.starts_with(HISTORY_PREFIX.as_bytes()) => {
                metadata.history.extend(history_in(&String::from_utf8_lossy(text)));
            }
            (COMMENT, text) => provenance::add_text(&mut metadata, "Comment", &String::from_utf8_lossy(text)),
            (PHOTOSHOP, _) => metadata.note_unkept("the IPTC metadata"),
            (START_OF_SCAN, rest) => scan_bytes = rest.windows(2).rposition(|pair| pair == b"\xff\xd9"),
            _ => {}
        }
    }
    // The decoder would fill what is missing with grey.
    let scan_bytes = scan_bytes.ok_or(TRUNCATED)?;
    let decoder = JpegDecoder::new(Cursor::new(&bytes))?;
    let (width, height) = decoder.dimensions();
    let least_bits = u64::from(width / 8) * u64::from(height / 8);
    if (scan_bytes as u64) * 8 < least_bits {
        return Err(TRUNCATED.into());
    }
    photo::contents(decoder, metadata, Box::new(fill))
}

fn fill(file: &File, samples: &mut [u8]) -> Caused<()> {
    Ok(JpegDecoder::new(Cursor::new(read_whole(file)?))?.read_image(samples)?)
}

/// For a JPEG inside another format, which says itself what the channels mean. It has the width of `size`.
pub fn decode_as_stored(stream: &[u8], size: Size) -> Option<Vec<u8>> {
    let options = DecoderOptions::default().set_max_width(size.width).set_max_height(size.height.next_multiple_of(16));
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(stream), options);
    decoder.decode_headers().ok().filter(|()| decoder.dimensions().is_some_and(|(width, _)| width == size.width))?;
    decoder.set_options(options.jpeg_set_out_colorspace(decoder.input_colorspace()?));
    decoder.decode().ok()
}

fn encode(page: Page) -> Caused<EncodedPage> {
    let [Ok(width), Ok(height)] = [page.size.width, page.size.height].map(u16::try_from) else {
        return Err(format!("JPEG holds at most {} pixels a side", u16::MAX).into());
    };
    let mut bytes = Vec::new();
    let mut notices = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, QUALITY);
    if let Some(calibration) = &page.metadata.calibration {
        match density(calibration) {
            Some(density) => encoder.set_density(density),
            None => notices.push(FileNotice::calibration_lost(JPEG.name, calibration)),
        }
    }
    if let Some(xmp) = &page.metadata.provenance.xmp {
        encoder.add_app_segment(1, [XMP_PREFIX, xmp.as_bytes()].concat())?;
    }
    if let Some(profile) = &page.metadata.provenance.icc_profile {
        encoder.add_icc_profile(profile)?;
    }
    encoder.encode(page.samples, width, height, ColorType::Luma)?;
    notices.push(FileNotice::Lossy { quality: QUALITY });
    // Comments follow the JFIF segment, which must come first.
    let history_offset = 6 + segments(&bytes).next().map_or(0, |(_, contents)| contents.len());
    Ok(EncodedPage { bytes, history_offset, notices })
}

fn encode_history(history: &[String]) -> Caused<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in history {
        let text = &line.as_bytes()[..line.len().min(MOST_SEGMENT_BYTES)];
        bytes.extend([0xff, COMMENT]);
        bytes.extend((text.len() as u16 + 2).to_be_bytes());
        bytes.extend(text);
    }
    Ok(bytes)
}

/// JFIF holds whole pixels per inch or centimetre, which must come within 0.1%.
fn density(calibration: &Calibration) -> Option<PixelDensity> {
    [("inch", PixelDensityUnit::Inches), ("cm", PixelDensityUnit::Centimeters)].into_iter().find_map(|(name, unit)| {
        let size = calibration.in_unit(name)?;
        let count =
            |size: f64| Some((1.0 / size).round() as u16).filter(|&count| (f64::from(count) * size - 1.0).abs() < 1e-3);
        Some(PixelDensity { density: (count(size.x)?, count(size.y)?), unit })
    })
}
