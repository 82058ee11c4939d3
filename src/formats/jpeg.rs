use std::fs::File;
use std::io::{Cursor, Write};

use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;
use jpeg_encoder::{ColorType, Encoder, PixelDensity, PixelDensityUnit};
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

use super::exif::calibration_from_resolution;
use super::photo::{decode, read_whole};
use super::reader::TRUNCATED;
use super::{Caused, Format, OnePage, Page, PageWriter, Writing, history_in, note_loss};
use crate::picture::{Calibration, Metadata, Notice, Plane, SampleType, Size};

pub static JPEG: Format = Format {
    name: "JPEG",
    extensions: &["jpg", "jpeg", "jpe", "jfif"],
    recognises: |head| head.starts_with(b"\xff\xd8\xff"),
    open: |file| Ok(Box::new(OnePage { file, decode: read })),
    writing: Some(Writing { types: &[SampleType::U8], holds_many_pages: false, create: || Box::new(Writer) }),
};

const QUALITY: u8 = 95;
const START_OF_SCAN: u8 = 0xda;
const JFIF: u8 = 0xe0;
const COMMENT: u8 = 0xfe;

/// Each segment's marker and contents. The last is the first scan, with the rest of the file.
fn segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = &bytes[2..];
    std::iter::from_fn(move || {
        let start = rest.windows(2).position(|pair| pair[0] == 0xff && ![0, 0xff].contains(&pair[1]))?;
        let (&[_, marker, high, low], after) = rest[start..].split_first_chunk()?;
        let length = usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?;
        let contents;
        (contents, rest) = after.split_at_checked(if marker == START_OF_SCAN { after.len() } else { length })?;
        Some((marker, contents))
    })
}

fn read(file: &mut File) -> Caused<Page> {
    let bytes = read_whole(file)?;
    let (mut metadata, mut scan_bytes) = (Metadata::default(), None);
    for segment in segments(&bytes) {
        match segment {
            (JFIF, &[b'J', b'F', b'I', b'F', 0, _, _, unit @ 1..=2, x_high, x_low, y_high, y_low, ..]) => {
                let [x, y] = [[x_high, x_low], [y_high, y_low]].map(u16::from_be_bytes).map(f64::from);
                metadata.calibration = calibration_from_resolution(x, y, u64::from(unit) + 1);
            }
            (COMMENT, text) => metadata.history.extend(history_in(&String::from_utf8_lossy(text))),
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
    decode(decoder, metadata)
}

/// For a JPEG inside another format, which says itself what the channels mean. It has the width of `size`.
pub fn decode_as_stored(stream: &[u8], size: Size) -> Option<Vec<u8>> {
    let options = DecoderOptions::default().set_max_width(size.width).set_max_height(size.height.next_multiple_of(16));
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(stream), options);
    decoder.decode_headers().ok().filter(|()| decoder.dimensions().is_some_and(|(width, _)| width == size.width))?;
    decoder.set_options(options.jpeg_set_out_colorspace(decoder.input_colorspace()?));
    decoder.decode().ok()
}

struct Writer;

impl PageWriter for Writer {
    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Caused<()> {
        let [Ok(width), Ok(height)] = [plane.size().width, plane.size().height].map(u16::try_from) else {
            return Err(format!("JPEG holds at most {} pixels a side", u16::MAX).into());
        };
        let mut bytes = Vec::new();
        let mut encoder = Encoder::new(&mut bytes, QUALITY);
        if let Some(calibration) = &metadata.calibration {
            match density(calibration) {
                Some(density) => encoder.set_density(density),
                None => note_loss(notices, JPEG.name, format_args!("the calibration of {calibration}")),
            }
        }
        encoder.encode(plane.bytes(), width, height, ColorType::Luma)?;
        notices.push(format!("JPEG is lossy: at quality {QUALITY}, values change slightly. PNG and TIFF keep them."));

        // Comments follow the JFIF segment, which must come first.
        let (header, rest) = bytes.split_at(6 + segments(&bytes).next().map_or(0, |(_, contents)| contents.len()));
        file.write_all(header)?;
        for line in &metadata.history {
            let text = &line.as_bytes()[..line.len().min(usize::from(u16::MAX) - 2)];
            file.write_all(&[&[0xff, COMMENT], &(text.len() as u16 + 2).to_be_bytes(), text].concat())?;
        }
        Ok(file.write_all(rest)?)
    }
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
