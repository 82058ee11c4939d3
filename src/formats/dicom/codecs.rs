//! Hands one compressed frame to its codec.

use std::borrow::Cow;

use dicom_dictionary_std::uids;
use dicom_encoding::TransferSyntax;
use dicom_encoding::adapters::{PixelDataObject, RawPixelData};

use super::deep_jpeg;
use super::stream_shape::StreamShape;
use crate::formats::cause::{Caused, DAMAGED};
use crate::formats::jpeg::decode_as_stored;
use crate::formats::raster::Raster;
use crate::formats::tiff::unpack_bits;

const JPEG_2000_SYNTAXES: [&str; 7] = [
    uids::JPEG2000_LOSSLESS,
    uids::JPEG2000,
    uids::JPEG2000MC_LOSSLESS,
    uids::JPEG2000MC,
    uids::HTJ2K_LOSSLESS,
    uids::HTJ2K_LOSSLESS_RPCL,
    uids::HTJ2K,
];
const MISMATCH: &str = "its compressed frame does not have the size that its header states";

/// A frame, posing as a data set that holds nothing else.
pub struct Frame<'a> {
    pub syntax: &'a TransferSyntax,
    pub raster: &'a Raster,
    pub bits_stored: usize,
    pub photometric: &'a str,
    pub data: &'a [u8],
}

impl Frame<'_> {
    /// Fills `bytes` with interleaved little-endian samples.
    pub fn decode(&self, bytes: &mut [u8]) -> Caused<()> {
        let uid = self.syntax.uid();
        if uid == uids::RLE_LOSSLESS {
            return Ok(self.decode_runs(bytes).ok_or(DAMAGED)?);
        }
        let is_jpeg_ls = [uids::JPEGLS_LOSSLESS, uids::JPEGLS_NEAR_LOSSLESS].contains(&uid);
        if !is_jpeg_ls && self.syntax.pixel_data_reader().is_none() {
            return Err(format!("Greyscope does not read its compression, {}", self.syntax.name()).into());
        }
        let is_lossy_jpeg = [uids::JPEG_BASELINE8_BIT, uids::JPEG_EXTENDED12_BIT].contains(&uid);
        let decoded = if is_jpeg_ls {
            self.check_shape(StreamShape::of_jpeg(self.data))?;
            self.decode_jpeg_ls()?
        } else if is_lossy_jpeg || [uids::JPEG_LOSSLESS, uids::JPEG_LOSSLESS_SV1].contains(&uid) {
            let bits = self.check_shape(StreamShape::of_jpeg(self.data))?;
            self.decode_jpeg(bits, is_lossy_jpeg)?
        } else {
            if JPEG_2000_SYNTAXES.contains(&uid) {
                self.check_shape(StreamShape::of_jpeg_2000(self.data))?;
            }
            self.decode_with_adapter()?
        };
        if decoded.len() != bytes.len() {
            return Err(MISMATCH.into());
        }
        bytes.copy_from_slice(&decoded);
        Ok(())
    }

    /// Returns how many bits the stream's samples have.
    fn check_shape(&self, shape: Option<StreamShape>) -> Caused<usize> {
        let shape = shape.ok_or(DAMAGED)?;
        let raster = self.raster;
        let fits = shape.size == raster.size && shape.channels == raster.channels && shape.bits <= raster.bits;
        if fits { Ok(shape.bits) } else { Err(MISMATCH.into()) }
    }

    fn decode_jpeg_ls(&self) -> Caused<Vec<u8>> {
        if self.raster.channels > 1 {
            return Err("Greyscope does not read JPEG-LS in colour".into());
        }
        let size = self.raster.size;
        let (samples, ..) = jpegls::decode(self.data, size.width as u32, size.height as u32)?;
        Ok(self.as_allocated(bytemuck::cast_slice(&samples), 2))
    }

    fn decode_jpeg(&self, bits: usize, is_lossy: bool) -> Caused<Vec<u8>> {
        if is_lossy && bits > 8 {
            if self.raster.channels > 1 {
                return Err(format!("Greyscope does not read lossy JPEG of {bits} bits in colour").into());
            }
            let samples = deep_jpeg::decode(self.data, self.raster.size).ok_or(DAMAGED)?;
            return Ok(self.as_allocated(bytemuck::cast_slice(&samples), 2));
        }
        if is_lossy && let Some(stream) = self.stream_of_rgb() {
            return Ok(decode_as_stored(&stream, self.raster.size).ok_or(DAMAGED)?);
        }
        // The codec gives bytes for 8 bits and words for any other number, whatever the header has allocated.
        let raster = Raster { bits: if bits == 8 { 8 } else { 16 }, ..self.raster.clone() };
        let decoded = Frame { raster: &raster, ..*self }.decode_with_adapter()?;
        Ok(if raster.bits == self.raster.bits { decoded } else { self.as_allocated(&decoded, raster.bits / 8) })
    }

    fn decode_with_adapter(&self) -> Caused<Vec<u8>> {
        let mut decoded = Vec::new();
        let adapter = self.syntax.pixel_data_reader().expect("a syntax without one was refused");
        adapter.decode_frame(self, 0, &mut decoded)?;
        Ok(decoded)
    }

    /// Gives little-endian samples of `width` bytes the width that the header has allocated.
    fn as_allocated(&self, samples: &[u8], width: usize) -> Vec<u8> {
        let allocated = self.raster.bits / 8;
        let padded = |sample: &[u8]| {
            let mut wide = [0; 8];
            wide[..width].copy_from_slice(sample);
            wide.into_iter().take(allocated)
        };
        samples.chunks_exact(width).flat_map(padded).collect()
    }

    /// The JPEG, if its samples are RGB as the header says, which a JPEG decoder would not assume. A first segment
    /// from JFIF says otherwise. One from Adobe ends in 0 if it agrees, and is left out since some are malformed.
    fn stream_of_rgb(&self) -> Option<Vec<u8>> {
        let (start, rest) = self.data.split_at_checked(2).filter(|_| self.photometric == "RGB")?;
        match rest.get(4..8)? {
            b"JFIF" => None,
            b"Adob" => {
                let (segment, rest) = rest.split_at_checked(2 + usize::from(u16::from_be_bytes([rest[2], rest[3]])))?;
                segment.ends_with(&[0]).then(|| [start, rest].concat())
            }
            _ => Some(self.data.into()),
        }
    }

    /// Each byte of each sample has a segment of its own, the highest first. The crate reads only 8 and 16 bits.
    fn decode_runs(&self, bytes: &mut [u8]) -> Option<()> {
        let sample_bytes = self.raster.bits / 8;
        let pixel_bytes = sample_bytes * self.raster.channels;
        let header = self.data.get(..64)?.as_chunks().0;
        let offsets = header.get(1..=pixel_bytes).filter(|_| u32::from_le_bytes(header[0]) as usize == pixel_bytes)?;
        let mut segment = vec![0; bytes.len() / pixel_bytes];
        for (index, offset) in offsets.iter().enumerate() {
            unpack_bits(self.data.get(u32::from_le_bytes(*offset) as usize..)?, &mut segment)?;
            let place = index / sample_bytes * sample_bytes + sample_bytes - 1 - index % sample_bytes;
            for (pixel, byte) in bytes.chunks_exact_mut(pixel_bytes).zip(&segment) {
                pixel[place] = *byte;
            }
        }
        Some(())
    }
}

impl PixelDataObject for Frame<'_> {
    fn transfer_syntax_uid(&self) -> &str {
        self.syntax.uid()
    }

    fn rows(&self) -> Option<u16> {
        self.raster.size.height.try_into().ok()
    }

    fn cols(&self) -> Option<u16> {
        self.raster.size.width.try_into().ok()
    }

    fn samples_per_pixel(&self) -> Option<u16> {
        self.raster.channels.try_into().ok()
    }

    fn bits_allocated(&self) -> Option<u16> {
        self.raster.bits.try_into().ok()
    }

    fn bits_stored(&self) -> Option<u16> {
        self.bits_stored.try_into().ok()
    }

    fn photometric_interpretation(&self) -> Option<&str> {
        Some(self.photometric)
    }

    fn number_of_frames(&self) -> Option<u32> {
        Some(1)
    }

    fn number_of_fragments(&self) -> Option<u32> {
        Some(1)
    }

    fn fragment(&self, index: usize) -> Option<Cow<'_, [u8]>> {
        (index == 0).then_some(self.data.into())
    }

    fn offset_table(&self) -> Option<Cow<'_, [u32]>> {
        None
    }

    fn raw_pixel_data(&self) -> Option<RawPixelData> {
        Some(RawPixelData { fragments: vec![self.data.to_vec()].into(), offset_table: Default::default() })
    }
}
