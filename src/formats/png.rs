use std::fs::File;
use std::io;
use std::path::Path;

use png::text_metadata::{EncodableTextChunk, ITXtChunk};
use png::{BitDepth, ColorType, PixelDimensions, Transformations, Unit};

use super::cause::{Caused, TRUNCATED};
use super::exif::Exif;
use super::file_cursor::FileCursor;
use super::photo::OnePage;
use super::png_bands::{Pixels, compress};
use super::raster::{Colour, Number, Raster};
use super::{Contents, EncodedPage, FileNotice, Format, Page, PageEncoder, Writing, history_in};
use crate::picture::{Calibration, Metadata, SampleType, Size};
use crate::platform::FileAt;

pub static PNG: Format = Format {
    name: "PNG",
    extensions: &["png"],
    recognises: |head| head.starts_with(SIGNATURE),
    open,
    writing: Some(Writing::FilePerPage(PageEncoder {
        types: &[SampleType::U8, SampleType::U16],
        encode: encode_grey,
        encode_history,
    })),
};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// A chunk's length, kind and checksum.
const CHUNK_FRAME_BYTES: usize = 12;
/// Where the first chunk, which gives the size, ends.
const HEADER_BYTES: usize = SIGNATURE.len() + CHUNK_FRAME_BYTES + 13;
const HISTORY_KEY: &str = "Software";
/// "x y unit", exactly. pHYs, which other programs read, is rounded to whole pixels per metre.
const PIXEL_SIZE_KEY: &str = "Pixel size";
/// For chunks and one row. The image itself is decoded straight into its block.
const MOST_DECODER_BYTES: usize = 256 << 20;

fn start_decoding<R: io::BufRead + io::Seek>(stream: R) -> io::Result<png::Reader<R>> {
    let mut decoder = png::Decoder::new_with_limits(stream, png::Limits { bytes: MOST_DECODER_BYTES });
    decoder.set_transformations(Transformations::IDENTITY);
    Ok(decoder.read_info()?)
}

fn fill(file: &File, bytes: &mut [u8]) -> Caused<()> {
    start_decoding(FileCursor::at(file, 0))?.next_frame(bytes).map_err(io::Error::from)?;
    Ok(())
}

/// The file without its pixels. Text and EXIF may follow those, and the decoder would reach them only by decoding.
fn chunks_without_pixels(file: &File) -> Caused<Vec<u8>> {
    let mut stream = SIGNATURE.to_vec();
    let mut position = stream.len() as u64;
    let mut is_past_pixels = false;
    let mut start = [0; 8];
    while file.read_exact_at(&mut start, position).is_ok() && &start[4..] != b"IEND" {
        let kind = &start[4..];
        let length = u32::from_be_bytes([start[0], start[1], start[2], start[3]]) as usize + CHUNK_FRAME_BYTES;
        is_past_pixels |= kind == b"IDAT";
        if !is_past_pixels || [&b"tEXt"[..], b"zTXt", b"iTXt", b"eXIf", b"tIME"].contains(&kind) {
            let end = stream.len();
            if end + length > MOST_DECODER_BYTES {
                return Err(TRUNCATED.into());
            }
            stream.resize(end + length, 0);
            file.read_exact_at(&mut stream[end..], position)?;
        }
        position += length as u64;
    }
    stream.extend(b"\0\0\0\x01IDAT\x78");
    Ok(stream)
}

fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let with_later_chunks =
        chunks_without_pixels(file).ok().and_then(|bytes| start_decoding(io::Cursor::new(bytes)).ok());
    // Damage after the pixels costs none of them.
    let info = match with_later_chunks {
        Some(reader) => reader.info().clone(),
        None => start_decoding(FileCursor::at(file, 0))?.info().clone(),
    };
    let size = Size::new(info.width as usize, info.height as usize);
    let bits = info.bit_depth as usize;
    let mut raster = Raster { big_endian: true, ..Raster::interleaved(size, bits, info.color_type.samples()) };
    if info.color_type == ColorType::Indexed {
        let entries = info.palette.as_deref().ok_or("its palette is missing")?.as_chunks().0.iter();
        let colour = Colour::Palette {
            entries: entries.map(|entry| entry.map(f64::from)).collect(),
            sample_type: SampleType::U8,
        };
        raster = Raster { colour, ..Raster::grey(size, Number::Unsigned, bits) };
    }
    raster.has_alpha |= info.trns.is_some();

    let text =
        |key: &str| info.utf8_text.iter().find(|chunk| chunk.keyword == key && !chunk.compressed)?.get_text().ok();
    let exact = text(PIXEL_SIZE_KEY).and_then(|text| match text.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [x, y, unit] => Calibration::new(x.parse().ok()?, y.parse().ok()?, unit),
        _ => None,
    });
    let per_metre = info.pixel_dims.filter(|dims| dims.unit == Unit::Meter).map(|dims| [dims.xppu, dims.yppu]);
    // Another program may have resized the image and kept the text.
    let exact = exact.filter(|exact| per_metre.is_some() && pixels_per_metre(exact) == per_metre);
    let rounded = per_metre.and_then(|[x, y]| from_pixels_per_metre(x, y));
    let exif = info.exif_metadata.as_deref().map(Exif::parse).unwrap_or_default();
    let metadata = Metadata {
        calibration: exact.or(rounded).or(exif.calibration),
        history: history_in(&text(HISTORY_KEY).unwrap_or_default()).collect(),
        unkept: info.animation_control.map(|_| "the animation's later frames".to_owned()).into_iter().collect(),
        ..Metadata::default()
    };
    OnePage { raster, orientation: exif.orientation, fill: Box::new(fill) }.contents(metadata)
}

fn pixels_per_metre(calibration: &Calibration) -> Option<[u32; 2]> {
    let metres = calibration.in_unit("m")?;
    let counts = [metres.x, metres.y].map(|size| (1.0 / size).round());
    counts.iter().all(|count| (1.0..=f64::from(i32::MAX)).contains(count)).then(|| counts.map(|count| count as u32))
}

/// 11,811 pixels per metre is how PNG says 300 dpi.
fn from_pixels_per_metre(x: u32, y: u32) -> Option<Calibration> {
    let [x_dpi, y_dpi] = [x, y].map(|count| (f64::from(count) * 0.0254).round());
    let is_usual = |calibration: &Calibration| pixels_per_metre(calibration) == Some([x, y]) && x_dpi >= 50.0;
    Calibration::new(1.0 / x_dpi, 1.0 / y_dpi, "inch").filter(is_usual).or(Calibration::new(
        1.0 / f64::from(x),
        1.0 / f64::from(y),
        "m",
    ))
}

fn encode_grey(page: Page) -> Caused<EncodedPage> {
    let depth = if page.sample_type == SampleType::U8 { BitDepth::Eight } else { BitDepth::Sixteen };
    encode(page, ColorType::Grayscale, depth)
}

pub fn encode_colour(size: Size, rgb: &[u8], metadata: &Metadata) -> Caused<EncodedPage> {
    encode(Page { size, sample_type: SampleType::U8, samples: rgb, metadata }, ColorType::Rgb, BitDepth::Eight)
}

fn encode(page: Page, colour: ColorType, depth: BitDepth) -> Caused<EncodedPage> {
    let mut bytes = Vec::with_capacity(page.samples.len());
    let mut notices = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, page.size.width as u32, page.size.height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if let Some(calibration @ Calibration { x, y, unit, .. }) = &page.metadata.calibration {
        match pixels_per_metre(calibration) {
            Some([xppu, yppu]) => {
                encoder.set_pixel_dims(Some(PixelDimensions { xppu, yppu, unit: Unit::Meter }));
                encoder.add_itxt_chunk(PIXEL_SIZE_KEY.into(), format!("{x} {y} {unit}"))?;
            }
            None => notices.push(FileNotice::calibration_lost(PNG.name, calibration)),
        }
    }
    let mut writer = encoder.write_header()?;
    let sample_bytes = depth as usize / 8;
    let pixels = Pixels { bytes: page.samples, width: page.size.width, samples: colour.samples(), sample_bytes };
    compress(pixels, |part| writer.write_chunk(png::chunk::IDAT, part))?;
    writer.finish()?;
    Ok(EncodedPage { bytes, history_offset: HEADER_BYTES, notices })
}

fn encode_history(history: &[String]) -> Caused<Vec<u8>> {
    let mut bytes = Vec::new();
    if !history.is_empty() {
        ITXtChunk::new(HISTORY_KEY, history.join("\n")).encode(&mut bytes)?;
    }
    Ok(bytes)
}
