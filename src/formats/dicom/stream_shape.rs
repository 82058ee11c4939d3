//! What a compressed frame says of itself. The codecs' adapters assume that it agrees with the file's header, and
//! otherwise give scrambled rows or panic.

use crate::formats::jpeg::segments;
use crate::picture::Size;

/// Those of baseline, extended, progressive and lossless JPEG, and of JPEG-LS.
const FRAME_MARKERS: [u8; 5] = [0xc0, 0xc1, 0xc2, 0xc3, 0xf7];
/// A JPEG 2000 stream starts with the segment that gives its size. A wrapper may come before it.
const JPEG_2000_START: &[u8] = b"\xff\x4f\xff\x51";

pub struct StreamShape {
    pub size: Size,
    pub channels: usize,
    pub bits: usize,
}

impl StreamShape {
    pub fn of_jpeg(stream: &[u8]) -> Option<Self> {
        let (_, frame) = segments(stream).find(|(marker, _)| FRAME_MARKERS.contains(marker))?;
        let &[bits, y_high, y_low, x_high, x_low, channels] = frame.first_chunk()?;
        let size = Size::new(u16::from_be_bytes([x_high, x_low]).into(), u16::from_be_bytes([y_high, y_low]).into());
        Some(Self { size, channels: channels.into(), bits: bits.into() })
    }

    /// None too if any channel has fewer samples than the image has pixels.
    pub fn of_jpeg_2000(stream: &[u8]) -> Option<Self> {
        let start = stream.windows(JPEG_2000_START.len()).position(|bytes| bytes == JPEG_2000_START)?;
        let segment = stream.get(start + JPEG_2000_START.len()..)?;
        let word = |offset: usize| Some(u32::from_be_bytes(*segment.get(offset..)?.first_chunk()?) as usize);
        // The far corner comes first, and then the near one.
        let size = Size::new(word(4)?.checked_sub(word(12)?)?, word(8)?.checked_sub(word(16)?)?);
        let (count, rest) = segment.get(36..)?.split_first_chunk()?;
        let channels = rest.as_chunks().0.get(..u16::from_be_bytes(*count).into())?;
        let mut bits = 0;
        for &[depth, x_step, y_step] in channels {
            if [x_step, y_step] != [1, 1] {
                return None;
            }
            // The top bit is the sign.
            bits = bits.max(usize::from(depth & 0x7f) + 1);
        }
        Some(Self { size, channels: channels.len(), bits })
    }
}
