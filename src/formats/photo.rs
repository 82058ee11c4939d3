//! BMP and WebP, and the road from any of the `image` crate's decoders to a page.

use std::fs::File;
use std::path::Path;

use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, webp::WebPDecoder};

use super::cause::Caused;
use super::exif::Exif;
use super::file_cursor::FileCursor;
use super::provenance::{self, Room};
use super::raster::{Fidelity, Raster, decode_upright};
use super::{Band, Contents, Format, Reader};
use crate::picture::{Calibration, Metadata, Orientation, Size};
use crate::platform::FileAt;

pub static BMP: Format = Format {
    name: "BMP",
    extensions: &["bmp"],
    recognises: |head| head.starts_with(b"BM") && head.get(15..18) == Some(&[0; 3]),
    open: open_bmp,
    writing: None,
    room: Room::NONE,
};

pub static WEBP: Format = Format {
    name: "WebP",
    extensions: &["webp"],
    recognises: |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP"),
    open: open_webp,
    writing: None,
    room: Room::NONE,
};

/// Fills the bytes with a file's samples as they are stored.
type Fill = Box<dyn Fn(&File, &mut [u8]) -> Caused<()> + Send + Sync>;

/// The reader of a format of one page, which is decoded whole when it is asked for.
pub struct OnePage {
    pub raster: Raster,
    pub orientation: Orientation,
    pub fill: Fill,
}

impl OnePage {
    /// `metadata` describes the page as it is stored.
    pub fn contents(self, metadata: Metadata) -> Caused<Contents> {
        let info = self.raster.upright_info(self.orientation, metadata)?;
        Ok(Contents::new(vec![info], self.raster.notices(), self))
    }
}

impl Reader for OnePage {
    fn read(&self, file: &File, _: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let raster = &self.raster;
        let decode = |stored: &mut [u8]| raster.decode(stored, |bytes| (self.fill)(file, bytes));
        decode_upright(raster.size, self.orientation, raster.sample_type(), target, decode)
    }
}

/// The metadata's calibration comes before the EXIF block's.
pub fn contents(mut decoder: impl ImageDecoder, mut metadata: Metadata, fill: Fill) -> Caused<Contents> {
    let exif = decoder.exif_metadata().ok().flatten().map(|block| Exif::parse(&block)).unwrap_or_default();
    exif.add_to(&mut metadata);
    if let Ok(Some(xmp)) = decoder.xmp_metadata() {
        provenance::add_xmp(&mut metadata, &xmp, exif.orientation);
    }
    if let Ok(Some(profile)) = decoder.icc_profile() {
        provenance::add_icc_profile(&mut metadata, &profile);
    }
    let (width, height) = decoder.dimensions();
    let channels = usize::from(decoder.color_type().channel_count());
    let bits = usize::from(decoder.color_type().bits_per_pixel()) / channels;
    let raster = Raster::interleaved(Size::new(width as usize, height as usize), bits, channels);
    OnePage { raster, orientation: exif.orientation, fill }.contents(metadata)
}

fn open_bmp(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let field = |offset: u64| {
        let mut bytes = [0; 4];
        file.read_exact_at(&mut bytes, offset).ok()?;
        Some(f64::from(i32::from_le_bytes(bytes)))
    };
    let has_resolution = field(14) >= Some(40.0);
    let per_metre = field(38).zip(field(42)).filter(|_| has_resolution);
    let calibration = per_metre.and_then(|(x, y)| Calibration::new(1.0 / x, 1.0 / y, "m"));
    let decoder = BmpDecoder::new(FileCursor::at(file, 0))?;
    let is_grey = decoder
        .get_palette()
        .is_some_and(|palette| palette.iter().all(|[red, green, blue]| red == green && green == blue));
    let fill: Fill = Box::new(|file, bytes| Ok(BmpDecoder::new(FileCursor::at(file, 0))?.read_image(bytes)?));
    let mut contents = contents(decoder, Metadata { calibration, ..Metadata::default() }, fill)?;
    if is_grey {
        contents.notices.clear();
    }
    Ok(contents)
}

fn open_webp(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let decoder = WebPDecoder::new(FileCursor::at(file, 0))?;
    let mut metadata = Metadata::default();
    if decoder.has_animation() {
        metadata.note_unkept("the animation's later frames");
    }
    let fill: Fill = Box::new(|file, bytes| Ok(WebPDecoder::new(FileCursor::at(file, 0))?.read_image(bytes)?));
    contents(decoder, metadata, fill)
}
