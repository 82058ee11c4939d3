use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};

use png::{BitDepth, ColorType, PixelDimensions, Transformations, Unit};

use super::exif::Exif;
use super::png_bands::{Pixels, compress};
use super::raster::{Colour, Number, Raster};
use super::{Caused, Format, OnePage, Page, PageWriter, Writing, history_in, note_loss};
use crate::picture::{Calibration, Metadata, Notice, Plane, SampleType, Size};

pub static PNG: Format = Format {
    name: "PNG",
    extensions: &["png"],
    recognises: |head| head.starts_with(b"\x89PNG\r\n\x1a\n"),
    open: |file| Ok(Box::new(OnePage { file, decode: read })),
    writing: Some(Writing {
        types: &[SampleType::U8, SampleType::U16],
        holds_many_pages: false,
        create: || Box::new(Writer),
    }),
};

const HISTORY_KEY: &str = "Software";
/// "x y unit", exactly. pHYs, which other programs read, is rounded to whole pixels per metre.
const PIXEL_SIZE_KEY: &str = "Pixel size";
/// For chunks and one row. The image itself is decoded straight into its plane.
const MOST_DECODER_BYTES: usize = 256 << 20;

fn read(file: &mut File) -> Caused<Page> {
    let mut decoder = png::Decoder::new_with_limits(BufReader::new(file), png::Limits { bytes: MOST_DECODER_BYTES });
    decoder.set_transformations(Transformations::IDENTITY);
    let mut reader = decoder.read_info().map_err(io::Error::from)?;
    let info = reader.info();
    let (size, bits) = (Size::new(info.width as usize, info.height as usize), info.bit_depth as usize);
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
    let page = raster.decode(|bytes| Ok(reader.next_frame(bytes).map(drop).map_err(io::Error::from)?))?;
    // Chunks may follow the image. Damage there costs no pixel.
    reader.finish().ok();

    let info = reader.info();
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
    page.upright(exif.orientation, metadata)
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

struct Writer;

impl PageWriter for Writer {
    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Caused<()> {
        let depth = if plane.sample_type() == SampleType::U8 { BitDepth::Eight } else { BitDepth::Sixteen };
        encode(file, plane.size(), (ColorType::Grayscale, depth), plane.bytes(), metadata, notices)
    }
}

pub fn write_colour(
    file: &mut File,
    size: Size,
    rgb: &[u8],
    metadata: &Metadata,
    notices: &mut Vec<Notice>,
) -> Caused<()> {
    encode(file, size, (ColorType::Rgb, BitDepth::Eight), rgb, metadata, notices)
}

fn encode(
    file: &mut File,
    size: Size,
    (colour, depth): (ColorType, BitDepth),
    bytes: &[u8],
    metadata: &Metadata,
    notices: &mut Vec<Notice>,
) -> Caused<()> {
    let mut file = BufWriter::new(file);
    let mut encoder = png::Encoder::new(&mut file, size.width as u32, size.height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if !metadata.history.is_empty() {
        encoder.add_itxt_chunk(HISTORY_KEY.into(), metadata.history.join("\n"))?;
    }
    if let Some(calibration @ Calibration { x, y, unit, .. }) = &metadata.calibration {
        match pixels_per_metre(calibration) {
            Some([xppu, yppu]) => {
                encoder.set_pixel_dims(Some(PixelDimensions { xppu, yppu, unit: Unit::Meter }));
                encoder.add_itxt_chunk(PIXEL_SIZE_KEY.into(), format!("{x} {y} {unit}"))?;
            }
            None => note_loss(notices, PNG.name, format_args!("the calibration of {calibration}")),
        }
    }
    let mut writer = encoder.write_header()?;
    let pixels = Pixels { bytes, width: size.width, samples: colour.samples(), sample_bytes: depth as usize / 8 };
    compress(pixels, |part| writer.write_chunk(png::chunk::IDAT, part))?;
    writer.finish()?;
    Ok(file.flush()?)
}
