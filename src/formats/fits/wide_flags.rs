//! Keeps every bit of flags that f32 cannot hold, such as JWST's, which use all 32.
//!
//! Flags are only ever moved or compared. So each large one travels as a stand-in: an f32 that is near it, in the same
//! order, and no other flag's. Writing FITS puts the flag back.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::formats::FileNotice;
use crate::picture::{Info, WideFlag};

/// Up to here, f32 holds every whole number.
const LEAST_WIDE: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// Collects the magnitudes of the flags that need a stand-in.
#[derive(Default)]
pub struct Collector {
    magnitudes: BTreeSet<u64>,
    least: f64,
    most: f64,
}

impl Collector {
    pub fn add(&mut self, flag: f64) {
        self.least = self.least.min(flag);
        self.most = self.most.max(flag);
        if flag.abs() >= LEAST_WIDE {
            self.magnitudes.insert(flag.abs() as u64);
        }
    }

    /// Tells the image that the flags came from how to write them again, in 32 bits.
    pub fn describe(self, info: &mut Info, notices: &mut Vec<FileNotice>) {
        let metadata = &mut info.metadata;
        let needs_top_bit = self.most > i32::MAX.into();
        if self.most > u32::MAX.into() || self.least < if needs_top_bit { 0.0 } else { i32::MIN.into() } {
            metadata.note_unkept("flags of more than 32 bits, which become the nearest that 32 bits hold");
        }
        let Some(header) = metadata.fits.as_mut().map(Arc::make_mut) else { return };
        header.is_unsigned |= needs_top_bit;
        header.wide_flags = self.table();
        if header.wide_flags.iter().any(|flag| f64::from(flag.stand_in) != flag.magnitude) {
            FileNotice::WideFlags(metadata.name.clone()).add_once(notices);
        }
    }

    /// In rising order.
    fn table(&self) -> Vec<WideFlag> {
        let mut table = Vec::new();
        let mut stand_in = 0f32;
        for &magnitude in &self.magnitudes {
            stand_in = stand_in.next_up().max(magnitude as f32);
            table.push(WideFlag { magnitude: magnitude as f64, stand_in });
        }
        table
    }
}

pub fn table_of(info: &Info) -> &[WideFlag] {
    info.metadata.fits.as_ref().map_or(&[], |header| &header.wide_flags)
}

pub fn stand_in_for(table: &[WideFlag], flag: f64) -> f64 {
    match table.binary_search_by(|entry| entry.magnitude.total_cmp(&flag.abs())) {
        Ok(index) => f64::from(table[index].stand_in).copysign(flag),
        Err(_) => flag,
    }
}

pub fn flag_behind(table: &[WideFlag], sample: f32) -> f64 {
    match table.binary_search_by(|entry| entry.stand_in.total_cmp(&sample.abs())) {
        Ok(index) => table[index].magnitude.copysign(sample.into()),
        Err(_) => sample.into(),
    }
}

/// Gives a stack one table for the flags of all its files.
pub fn merge(stack: &mut Info, parts: &[&Info]) {
    let mut collector = Collector::default();
    for entry in parts.iter().flat_map(|part| table_of(part)) {
        collector.add(entry.magnitude);
    }
    if let Some(header) = &mut stack.metadata.fits {
        let header = Arc::make_mut(header);
        header.wide_flags = collector.table();
        header.is_unsigned = parts.iter().filter_map(|part| part.metadata.fits.as_ref()).any(|own| own.is_unsigned);
    }
}

/// Changes the stand-ins of one file into those of the stack that it is in.
pub fn translate(part: &Info, stack: &Info, samples: &mut [u8]) {
    let own = table_of(part);
    if own.is_empty() || own == table_of(stack) {
        return;
    }
    for sample in bytemuck::cast_slice_mut::<u8, f32>(samples) {
        *sample = stand_in_for(table_of(stack), flag_behind(own, *sample)) as f32;
    }
}
