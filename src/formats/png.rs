use std::fs::File;
use std::io;
use std::path::Path;

use png::text_metadata::{EncodableTextChunk, ITXtChunk};
use png::{BitDepth, ColorType, Transformations};

use super::cause::{Caused, TRUNCATED};
use super::exif::Exif;
use super::file_cursor::FileCursor;
use super::photo::OnePage;
use super::png_bands::{Pixels, compress};
use super::png_text::{self, HISTORY_KEY};
use super::raster::{Colour, Number, Raster};
use super::{Contents, EncodedPage, FileNotice, Format, Page, PageEncoder, Writing};
use crate::picture::{Metadata, SampleType, Size};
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
    room: png_text::ROOM,
};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// A chunk's length, kind and checksum.
const CHUNK_FRAME_BYTES: usize = 12;
/// Where the first chunk, which gives the size, ends.
const HEADER_BYTES: usize = SIGNATURE.len() + CHUNK_FRAME_BYTES + 13;
const PIXEL_CHUNK_BYTES: usize = 256 << 10;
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

/// What is in a file besides its pixels. Text and EXIF may follow those, where the decoder gets only by decoding.
#[derive(Default)]
struct OtherChunks {
    /// A file that ends as its pixels begin.
    stream: Vec<u8>,
    /// The contents of the sCAL chunk.
    scale: Option<Vec<u8>>,
    calibrates_values: bool,
}

fn other_chunks(file: &File) -> Caused<OtherChunks> {
    let mut chunks = OtherChunks { stream: SIGNATURE.to_vec(), ..OtherChunks::default() };
    let stream = &mut chunks.stream;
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
            if kind == b"sCAL" {
                chunks.scale = Some(stream[end + start.len()..][..length - CHUNK_FRAME_BYTES].into());
            }
            chunks.calibrates_values |= kind == b"pCAL";
        }
        position += length as u64;
    }
    stream.extend(b"\0\0\0\x01IDAT\x78");
    Ok(chunks)
}

fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let chunks = other_chunks(file).unwrap_or_default();
    // Damage after the pixels costs none of them.
    let info = match start_decoding(io::Cursor::new(&chunks.stream)) {
        Ok(reader) => reader.info().clone(),
        Err(_) => start_decoding(FileCursor::at(file, 0))?.info().clone(),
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

    let exif = info.exif_metadata.as_deref().map(Exif::parse).unwrap_or_default();
    let metadata = png_text::read(&info, chunks.scale.as_deref(), &exif);
    let mut contents = OnePage { raster, orientation: exif.orientation, fill: Box::new(fill) }.contents(metadata)?;
    if chunks.calibrates_values {
        contents.notices.push(FileNotice::values_as_stored("its calibration of the values (pCAL)"));
    }
    Ok(contents)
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
    let mut info = png::Info::with_size(page.size.width as u32, page.size.height as u32);
    info.color_type = colour;
    info.bit_depth = depth;
    png_text::write(page.metadata, &mut info, &mut notices);
    let mut writer = png::Encoder::with_info(&mut bytes, info)?.write_header()?;
    let sample_bytes = depth as usize / 8;
    let pixels = Pixels { bytes: page.samples, width: page.size.width, samples: colour.samples(), sample_bytes };
    let mut chunks = io::BufWriter::with_capacity(PIXEL_CHUNK_BYTES, PixelChunks(&mut writer));
    compress(pixels, &mut chunks)?;
    chunks.into_inner().map_err(io::IntoInnerError::into_error)?;
    writer.finish()?;
    Ok(EncodedPage { bytes, history_offset: HEADER_BYTES, notices })
}

/// Makes a chunk of each part of the compressed pixels.
struct PixelChunks<'a, W: io::Write>(&'a mut png::Writer<W>);

impl<W: io::Write> io::Write for PixelChunks<'_, W> {
    fn write(&mut self, part: &[u8]) -> io::Result<usize> {
        self.0.write_chunk(png::chunk::IDAT, part)?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn encode_history(history: &[String]) -> Caused<Vec<u8>> {
    let mut bytes = Vec::new();
    if !history.is_empty() {
        ITXtChunk::new(HISTORY_KEY, history.join("\n")).encode(&mut bytes)?;
    }
    Ok(bytes)
}
