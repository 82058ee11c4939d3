//! Hands one compressed frame to its codec.

use std::borrow::Cow;

use dicom_dictionary_std::uids;
use dicom_encoding::TransferSyntax;
use dicom_encoding::adapters::{PixelDataObject, RawPixelData};

use crate::formats::cause::{Caused, DAMAGED};
use crate::formats::jpeg::decode_as_stored;
use crate::formats::raster::Raster;
use crate::formats::tiff::unpack_bits;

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
        if self.syntax.uid() == uids::RLE_LOSSLESS {
            return Ok(self.decode_runs(bytes).ok_or(DAMAGED)?);
        }
        let mut decoded = Vec::new();
        let is_lossy_jpeg = [uids::JPEG_BASELINE8_BIT, uids::JPEG_EXTENDED12_BIT].contains(&self.syntax.uid());
        if [uids::JPEGLS_LOSSLESS, uids::JPEGLS_NEAR_LOSSLESS].contains(&self.syntax.uid()) {
            if self.raster.channels > 1 {
                return Err("Greyscope does not read JPEG-LS in colour".into());
            }
            let size = self.raster.size;
            let (samples, ..) = jpegls::decode(self.data, size.width as u32, size.height as u32)?;
            decoded
                .extend(samples.iter().flat_map(|sample| sample.to_le_bytes().into_iter().take(self.raster.bits / 8)));
        } else if is_lossy_jpeg && self.bits_stored > 8 {
            return Err(format!("Greyscope does not read lossy JPEG of {} bits", self.bits_stored).into());
        } else if is_lossy_jpeg && let Some(stream) = self.stream_of_rgb() {
            decoded = decode_as_stored(&stream, self.raster.size).ok_or(DAMAGED)?;
        } else {
            let unknown = || format!("Greyscope does not read its compression, {}", self.syntax.name());
            self.syntax.pixel_data_reader().ok_or_else(unknown)?.decode_frame(self, 0, &mut decoded)?;
        }
        if decoded.len() != bytes.len() {
            return Err("its compressed frame does not have the size that its header states".into());
        }
        bytes.copy_from_slice(&decoded);
        Ok(())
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
