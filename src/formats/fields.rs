//! Numbers and text at known places in a header.

use std::fs::File;

use bytemuck::Pod;

use super::cause::{Caused, TRUNCATED};
use crate::platform::FileAt;

/// Far above any instrument's header or index.
pub const MOST_HEADER_BYTES: u64 = 256 << 20;

/// Its length is checked when it is read, so a place beyond it is a bug.
pub struct Fields {
    pub bytes: Vec<u8>,
    pub big_endian: bool,
}

impl Fields {
    pub fn zeroed(length: usize) -> Self {
        Self { bytes: vec![0; length], big_endian: false }
    }

    /// They are little-endian until that is changed.
    pub fn read(file: &File, offset: u64, length: u64) -> Caused<Self> {
        require_in_file(file, offset, length)?;
        if length > MOST_HEADER_BYTES {
            return Err(format!("a header is longer than {} MiB, which is the limit", MOST_HEADER_BYTES >> 20).into());
        }
        let mut fields = Self::zeroed(length as usize);
        file.read_exact_at(&mut fields.bytes, offset)?;
        Ok(fields)
    }

    pub fn get<T: Pod>(&self, offset: usize) -> T {
        let mut value: T = bytemuck::pod_read_unaligned(&self.bytes[offset..][..size_of::<T>()]);
        if self.big_endian {
            bytemuck::bytes_of_mut(&mut value).reverse();
        }
        value
    }

    pub fn array<T: Pod, const COUNT: usize>(&self, offset: usize) -> [T; COUNT] {
        std::array::from_fn(|index| self.get(offset + index * size_of::<T>()))
    }

    /// It ends at the first NUL.
    pub fn text(&self, offset: usize, length: usize) -> String {
        let letters = self.bytes[offset..][..length].split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(letters).trim_end().into()
    }

    /// Always little-endian.
    pub fn put<T: Pod>(&mut self, offset: usize, values: &[T]) {
        self.bytes[offset..][..size_of_val(values)].copy_from_slice(bytemuck::cast_slice(values));
    }
}

pub fn require_in_file(file: &File, offset: u64, length: u64) -> Caused<()> {
    if offset.saturating_add(length) > file.metadata()?.len() { Err(TRUNCATED.into()) } else { Ok(()) }
}

pub fn text_of_utf16(bytes: &[u8]) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
    String::from_utf16_lossy(&units).trim_end_matches('\0').into()
}

/// Files write 0 or -1 for a size that they do not know.
pub fn if_positive(value: f64) -> Option<f64> {
    (value.is_normal() && value > 0.0).then_some(value)
}
