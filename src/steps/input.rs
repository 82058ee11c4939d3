//! What a step may ask about its input while it is being fitted.

use std::cell::Cell;

use super::{Parts, Shape};
use crate::error::Error;
use crate::picture::{Plane, SampleType, Size};

pub enum Unbound {
    /// The steps before it must run first.
    NeedsPixels,
    Error(Error),
}

impl From<Error> for Unbound {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub type Binding = Result<Parts, Unbound>;

pub struct Input<'a> {
    pub size: Size,
    pub sample_type: SampleType,
    pixels: Option<&'a Plane>,
    /// Whether the values are still those of an 8-bit image, whatever type holds them.
    is_eight_bit: bool,
    was_read: Cell<bool>,
}

impl<'a> Input<'a> {
    pub fn new(Shape { size, sample_type }: Shape, pixels: Option<&'a Plane>, is_eight_bit: bool) -> Self {
        Self { size, sample_type, pixels, is_eight_bit, was_read: Cell::new(false) }
    }

    pub fn was_read(&self) -> bool {
        self.was_read.get()
    }

    pub(super) fn pixels(&self) -> Result<&'a Plane, Unbound> {
        self.was_read.set(true);
        self.pixels.ok_or(Unbound::NeedsPixels)
    }

    pub(super) fn low_and_high(&self) -> Result<(f64, f64), Unbound> {
        Ok(if self.is_eight_bit { SampleType::U8.limits() } else { self.pixels()?.summary().range() })
    }

    /// `given`, or else so many times the noise.
    pub(super) fn given_or_noise(&self, given: Option<f64>, times: f64) -> Result<f64, Unbound> {
        given.map_or_else(|| Ok(times * self.pixels()?.noise()?), Ok)
    }
}
