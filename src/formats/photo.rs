//! BMP and WebP, and the road from any of the `image` crate's decoders to a page.

use std::fs::File;
use std::io::{Cursor, Read};

use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, webp::WebPDecoder};

use super::exif::Exif;
use super::raster::Raster;
use super::{Caused, Format, OnePage, Page};
use crate::picture::{Calibration, Metadata, Size, require_memory};

pub static BMP: Format = Format {
    name: "BMP",
    extensions: &["bmp"],
    recognises: |head| head.starts_with(b"BM") && head.get(15..18) == Some(&[0; 3]),
    open: |file| Ok(Box::new(OnePage { file, decode: read_bmp })),
    writing: None,
};

pub static WEBP: Format = Format {
    name: "WebP",
    extensions: &["webp"],
    recognises: |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP"),
    open: |file| Ok(Box::new(OnePage { file, decode: read_webp })),
    writing: None,
};

pub fn read_whole(file: &mut File) -> Caused<Vec<u8>> {
    require_memory(file.metadata()?.len(), || "The file".into())?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The metadata's calibration comes before the EXIF block's.
pub fn decode(mut decoder: impl ImageDecoder, mut metadata: Metadata) -> Caused<Page> {
    let exif = decoder.exif_metadata().ok().flatten().map(|block| Exif::parse(&block)).unwrap_or_default();
    metadata.calibration = metadata.calibration.or(exif.calibration);
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let (channels, bits) = (usize::from(colour.channel_count()), usize::from(colour.bits_per_pixel()));
    let raster = Raster::interleaved(Size::new(width as usize, height as usize), bits / channels, channels);
    raster.decode(|bytes| Ok(decoder.read_image(bytes)?))?.upright(exif.orientation, metadata)
}

fn read_bmp(file: &mut File) -> Caused<Page> {
    let bytes = read_whole(file)?;
    let field = |offset: usize| Some(f64::from(i32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?)));
    let has_resolution = field(14) >= Some(40.0);
    let per_metre = field(38).zip(field(42)).filter(|_| has_resolution);
    let calibration = per_metre.and_then(|(x, y)| Calibration::new(1.0 / x, 1.0 / y, "m"));
    let decoder = BmpDecoder::new(Cursor::new(&bytes))?;
    let is_grey = decoder
        .get_palette()
        .is_some_and(|palette| palette.iter().all(|[red, green, blue]| red == green && green == blue));
    let mut page = decode(decoder, Metadata { calibration, ..Metadata::default() })?;
    if is_grey {
        page.notices.clear();
    }
    Ok(page)
}

fn read_webp(file: &mut File) -> Caused<Page> {
    let decoder = WebPDecoder::new(Cursor::new(read_whole(file)?))?;
    let unkept = decoder.has_animation().then(|| "the animation's later frames".to_owned()).into_iter().collect();
    decode(decoder, Metadata { unkept, ..Metadata::default() })
}
