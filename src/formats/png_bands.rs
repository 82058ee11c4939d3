//! Filters and compresses a PNG's pixels, in bands of rows.

use std::io::{self, Write};

use rayon::prelude::*;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use super::raster::swap_bytes;

const BAND_BYTES: usize = 512 << 10;
const SAMPLED_ROWS: usize = 8;
const PAETH: u8 = 4;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// The last block of a stream, with nothing in it.
const EMPTY_LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
/// A negative size of window asks for a stream with no header.
const RAW_WINDOW_BITS: i32 = -15;

/// Rows of little-endian samples.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
    pub samples: usize,
    pub sample_bytes: usize,
}

/// Writes the zlib stream.
pub fn compress(pixels: Pixels, sink: impl Write) -> io::Result<()> {
    let height = pixels.bytes.len() / pixels.row_bytes();
    let rows = BAND_BYTES.div_ceil(pixels.row_bytes());
    let tops: Vec<usize> = (0..height).step_by(rows).collect();
    let rounds = tops.chunks(4 * rayon::current_num_threads());
    let filter = |tops: &[usize]| tops.par_iter().map(|&top| pixels.filtered(top, rows)).collect();

    // fdeflate is several times the faster, but its fixed code suits only small differences.
    let sampled_rows = (0..SAMPLED_ROWS).map(|index| (2 * index + 1) * height / (2 * SAMPLED_ROWS));
    let sample: Vec<u8> = sampled_rows.flat_map(|row| pixels.filtered(row, 1)).collect();
    if 5 * fdeflate::compress_to_vec(&sample).len() > 4 * sample.len() {
        return compress_apart(rounds.map(filter), sink);
    }
    let mut compressor = fdeflate::Compressor::new(sink)?;
    for bands in rounds.map(filter) {
        for band in bands {
            compressor.write_data(&band)?;
        }
    }
    compressor.finish().map(drop)
}

/// Each band is deflated by itself, on any core, and flushed to a whole byte so that the next can follow it.
fn compress_apart(rounds: impl Iterator<Item = Vec<Vec<u8>>>, mut sink: impl Write) -> io::Result<()> {
    let mut checksum = simd_adler32::Adler32::new();
    sink.write_all(&ZLIB_HEADER)?;
    for bands in rounds {
        let deflated: Vec<Vec<u8>> = bands.par_iter().map(|band| deflate(band)).collect::<io::Result<_>>()?;
        for (band, deflated) in bands.iter().zip(deflated) {
            checksum.write(band);
            sink.write_all(&deflated)?;
        }
    }
    sink.write_all(&EMPTY_LAST_BLOCK)?;
    sink.write_all(&checksum.finish().to_be_bytes())
}

/// Noise has no repeats worth searching for, so only runs of one byte are looked for.
fn deflate(band: &[u8]) -> io::Result<Vec<u8>> {
    let config = DeflateConfig { window_bits: RAW_WINDOW_BITS, strategy: Strategy::Rle, ..DeflateConfig::default() };
    let mut encoder = Deflate::new_with_config(config);
    let mut blocks = vec![0; zlib_rs::compress_bound(band.len()) + EMPTY_LAST_BLOCK.len()];
    encoder.compress(band, &mut blocks, DeflateFlush::SyncFlush).map_err(|error| io::Error::other(error.as_str()))?;
    assert!(encoder.total_in() == band.len() as u64 && encoder.total_out() < blocks.len() as u64, "there was room");
    blocks.truncate(encoder.total_out() as usize);
    Ok(blocks)
}

impl Pixels<'_> {
    fn row_bytes(self) -> usize {
        self.width * self.samples * self.sample_bytes
    }

    /// At most `count` rows, each as its filter's number and its differences from the prediction.
    fn filtered(self, top: usize, count: usize) -> Vec<u8> {
        let length = self.row_bytes();
        let step = self.samples * self.sample_bytes;
        let mut band = Vec::with_capacity(count * (length + 1));
        let zeros = vec![0; length];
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
