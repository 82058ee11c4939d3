//! Copies rows of pixels to and from the types that a kernel has.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::Result;
use crate::picture::{Plane, Sample, SampleType, Size, Summary, with_sample};
use crate::user_kernel::Number;

/// Of the largest magnitude. A sum that starts on another row is rounded differently, by far less than this.
const FLOAT_TOLERANCE: f64 = 1e-5;

fn samples_of_rows<T: Sample>(plane: &Plane, rows: Range<usize>) -> &[T] {
    let width = plane.size().width;
    &plane.samples()[rows.start * width..rows.end * width]
}

pub fn summary(plane: &Plane, rows: Range<usize>) -> Summary {
    with_sample!(plane.sample_type(), T => Summary::of(samples_of_rows::<T>(plane, rows)))
}

pub fn has_fractions(plane: &Plane, rows: Range<usize>) -> bool {
    plane.sample_type() == SampleType::F32
        && samples_of_rows::<f32>(plane, rows).par_iter().any(|&value| value != value as i32 as f32)
}

pub fn converted(plane: &Plane, rows: Range<usize>, sample_type: SampleType) -> Result<Plane> {
    let mut copy = Plane::new(Size::new(plane.size().width, rows.len()), sample_type)?;
    store(plane, rows, &mut copy, 0);
    Ok(copy)
}

/// The plane with its edge repeated so many times on each side.
pub fn padded(plane: &Plane, pad: usize) -> Result<Plane> {
    let Size { width, height } = plane.size();
    Plane::from_fn(Size::new(width + 2 * pad, height + 2 * pad), plane.sample_type(), |x, y| {
        plane.value(x.saturating_sub(pad).min(width - 1), y.saturating_sub(pad).min(height - 1))
    })
}

/// Replaces each `f32` in these bytes by the nearest `int` or `uint`. Where both hold a value, they have the same bits.
pub fn floats_to_integers(bytes: &mut [u8]) {
    bytes.as_chunks_mut().0.par_iter_mut().for_each(|word| {
        let whole = f32::from_ne_bytes(*word).round() as i64;
        *word = (whole as u32).to_ne_bytes();
    });
}

/// Replaces each `int` or `uint` in these bytes by the nearest `f32`. Returns how many values that changed.
pub fn integers_to_floats(bytes: &mut [u8], number: Number) -> usize {
    let convert_word = |word: &mut [u8; 4]| {
        let value: f64 =
            if number == Number::Uint { u32::from_ne_bytes(*word).into() } else { i32::from_ne_bytes(*word).into() };
        let nearest = value as f32;
        *word = nearest.to_ne_bytes();
        usize::from(f64::from(nearest) != value)
    };
    bytes.as_chunks_mut().0.par_iter_mut().map(convert_word).sum()
}

/// Writes these rows into `output` from its row `top` on. Returns how many pixels were clipped.
pub fn store(plane: &Plane, rows: Range<usize>, output: &mut Plane, top: usize) -> u64 {
    let start = top * output.size().width;
    with_sample!(plane.sample_type(), From => {
        let values = samples_of_rows::<From>(plane, rows);
        with_sample!(output.sample_type(), To => convert(values, &mut output.samples_mut::<To>()[start..][..values.len()]))
    })
}

fn convert<From: Sample, To: Sample>(values: &[From], converted: &mut [To]) -> u64 {
    const CHUNK: usize = 1 << 16;
    let convert_chunk = |(values, converted): (&[From], &mut [To])| {
        if From::TYPE == To::TYPE {
            converted.copy_from_slice(bytemuck::cast_slice(values));
            return 0;
        }
        let mut clipped = 0;
        for (&value, converted) in values.iter().zip(converted) {
            let value: f64 = value.into();
            *converted = To::nearest(value);
            clipped += u64::from(To::TYPE.is_integer() && value.is_finite() && To::TYPE.clips(value));
        }
        clipped
    };
    values.par_chunks(CHUNK).zip(converted.par_chunks_mut(CHUNK)).map(convert_chunk).sum()
}

/// The first of these rows, counted from 0, that differs from its twin in `other`, where they start at `other_top`.
pub fn first_differing_row(plane: &Plane, rows: Range<usize>, other: &Plane, other_top: usize) -> Option<usize> {
    let (least, most) = summary(plane, rows.clone()).range();
    let tolerance = if plane.sample_type().is_integer() { 0.0 } else { FLOAT_TOLERANCE * most.max(-least) };
    let other_rows = other_top..other_top + rows.len();
    let index = with_sample!(plane.sample_type(), T => {
        let pairs = samples_of_rows::<T>(plane, rows).par_iter().zip(samples_of_rows::<T>(other, other_rows));
        pairs.position_first(|(&one, &other)| !are_alike(one.into(), other.into(), tolerance))
    })?;
    Some(index / plane.size().width)
}

fn are_alike(one: f64, other: f64, tolerance: f64) -> bool {
    (one - other).abs() <= tolerance || !one.is_finite() && !other.is_finite()
}
