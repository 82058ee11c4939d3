//! Pages that lie uncompressed in a file, row after row.

use std::fs::File;
use std::ops::Range;

use rayon::prelude::*;

use super::cause::Caused;
use super::raster::{Fidelity, Raster};
use crate::platform::FileAt;

/// Each core reads about so much at once.
const PART_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct RawRows {
    pub raster: Raster,
    /// From the start of one row to that of the next, in bytes. Rows may be padded.
    pub stride: usize,
}

impl RawRows {
    pub fn unpadded(raster: Raster) -> Self {
        Self { stride: raster.row_bytes(), raster }
    }

    /// From the first byte of a page to its last.
    pub fn page_bytes(&self) -> u64 {
        let earlier_rows = (self.stride as u64).saturating_mul(self.raster.size.height as u64 - 1);
        earlier_rows.saturating_add(self.raster.row_bytes() as u64)
    }

    /// Fills `target` with samples of the page that starts at `start`.
    pub fn read(&self, file: &File, start: u64, rows: Range<usize>, target: &mut [u8]) -> Caused<Fidelity> {
        self.raster.with_height(rows.len()).decode(target, |bytes| self.read_stored(file, start, rows.start, bytes))
    }

    /// Fills `bytes` with rows as they are stored, less their padding.
    pub fn read_stored(&self, file: &File, start: u64, first_row: usize, bytes: &mut [u8]) -> Caused<()> {
        let row_bytes = self.raster.row_bytes();
        let part_rows = PART_BYTES.div_ceil(self.stride);
        bytes.par_chunks_mut(part_rows * row_bytes).enumerate().try_for_each(|(index, part)| {
            let offset = start + (first_row + index * part_rows) as u64 * self.stride as u64;
            if self.stride == row_bytes {
                return Ok(file.read_exact_at(part, offset)?);
            }
            let mut padded = vec![0; (part.len() / row_bytes - 1) * self.stride + row_bytes];
            file.read_exact_at(&mut padded, offset)?;
            self.unpad(&padded, part);
            Ok(())
        })
    }

    pub fn unpad(&self, padded: &[u8], bytes: &mut [u8]) {
        for (row, stored) in bytes.chunks_exact_mut(self.raster.row_bytes()).zip(padded.chunks(self.stride)) {
            row.copy_from_slice(&stored[..row.len()]);
        }
    }
}
