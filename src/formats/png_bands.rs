//! Compresses a PNG's pixels on all cores: bands of rows are deflated apart, and joined into one stream.

use rayon::prelude::*;
use sirocco::deflate::{Encoder, Flush, Level, compress_bound};

use super::raster::swap_bytes;

const BAND_BYTES: usize = 512 << 10;
const SAMPLE_BYTES: usize = 8 << 10;
const PAETH: u8 = 4;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// What follows the three header bits of an empty stored block, from the next whole byte.
const NO_BYTES: [u8; 4] = [0, 0, 0xff, 0xff];

/// Rows of little-endian samples.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
    pub samples: usize,
    pub sample_bytes: usize,
}

/// Gives `write` the zlib stream in parts.
pub fn compress<E>(pixels: Pixels, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    let rows = BAND_BYTES.div_ceil(pixels.row_bytes());
    let tops: Vec<usize> = (0..pixels.bytes.len() / pixels.row_bytes()).step_by(rows).collect();
    let mut checksum = simd_adler32::Adler32::new();
    write(&ZLIB_HEADER)?;
    for tops in tops.chunks(4 * rayon::current_num_threads()) {
        let bands = tops.par_iter().map(|&top| pixels.filtered(top, rows)).map(|band| (deflate(&band), band));
        for (deflated, band) in bands.collect::<Vec<_>>() {
            checksum.write(&band);
            write(&deflated)?;
        }
    }
    write(&[&[1][..], &NO_BYTES, &checksum.finish().to_be_bytes()].concat())
}

impl Pixels<'_> {
    fn row_bytes(self) -> usize {
        self.width * self.samples * self.sample_bytes
    }

    /// At most `count` rows, each as its filter's number and its differences from the prediction.
    fn filtered(self, top: usize, count: usize) -> Vec<u8> {
        let (length, step) = (self.row_bytes(), self.samples * self.sample_bytes);
        let (mut band, zeros) = (Vec::with_capacity(count * (length + 1)), vec![0; length]);
        let mut above = top.checked_sub(1).map_or(&zeros[..], |y| &self.bytes[y * length..][..length]);
        for row in self.bytes[top * length..].chunks_exact(length).take(count) {
            band.push(PAETH);
            let start = band.len();
            band.extend(row[..step].iter().zip(above).map(|(own, above)| own.wrapping_sub(*above)));
            let around = row.iter().zip(&above[step..]).zip(above);
            let difference = |(own, ((left, above), corner)): (&u8, ((&u8, &u8), &u8))| {
                own.wrapping_sub(paeth(*left, *above, *corner))
            };
            band.extend(row[step..].iter().zip(around).map(difference));
            swap_bytes(&mut band[start..], self.sample_bytes);
            above = row;
        }
        band
    }
}

/// Whichever is nearest to `left + above - corner`, in a form that stays within a byte.
fn paeth(left: u8, above: u8, corner: u8) -> u8 {
    let (from_left, from_above) = (above.abs_diff(corner), left.abs_diff(corner));
    let from_corner = if (left < corner) == (corner < above) { from_left.abs_diff(from_above) } else { u8::MAX };
    let (nearer, distance) = if from_left <= from_above { (left, from_left) } else { (above, from_above) };
    if distance <= from_corner { nearer } else { corner }
}

/// Blocks that are not the last, and end on a whole byte.
fn deflate(band: &[u8]) -> Vec<u8> {
    // fdeflate is several times the faster, but its fixed code suits only small differences.
    let sample = &band[band.len().saturating_sub(SAMPLE_BYTES)..];
    if 5 * fdeflate::compress_to_vec(sample).len() > 4 * sample.len() {
        let mut blocks = vec![0; compress_bound(sirocco::Format::Deflate, band.len()) + 64];
        let progress = Encoder::new(sirocco::Format::Deflate, Level::new(1)).compress(band, &mut blocks, Flush::Sync);
        assert!(progress.consumed == band.len() && !progress.full, "there is room for stored blocks");
        return progress.output.into();
    }
    // It gives a whole zlib stream of one block, whose last bit is set. The zeros after that start an empty block.
    let stream = fdeflate::compress_to_vec(band);
    let block = &stream[ZLIB_HEADER.len()..stream.len() - size_of::<u32>()];
    let more_zeros = &[0][..usize::from(block[block.len() - 1].leading_zeros() < 3)];
    [&[block[0] & !1], &block[1..], more_zeros, &NO_BYTES].concat()
}
