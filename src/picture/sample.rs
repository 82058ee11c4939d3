use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum SampleType {
    U8,
    U16,
    I16,
    F32,
}

impl SampleType {
    pub const ALL: [Self; 4] = [Self::U8, Self::U16, Self::I16, Self::F32];

    pub fn bytes(self) -> usize {
        with_sample!(self, T => size_of::<T>())
    }

    pub fn is_integer(self) -> bool {
        self != Self::F32
    }

    /// The least and the greatest value.
    pub fn limits(self) -> (f64, f64) {
        with_sample!(self, T => (f64::from(T::MIN), f64::from(T::MAX)))
    }

    /// The nearest value of this type.
    pub fn nearest(self, value: f64) -> f64 {
        with_sample!(self, T => T::nearest(value).into())
    }

    /// Whether `value` lies outside the type even after rounding.
    pub fn clips(self, value: f64) -> bool {
        let (least, most) = self.limits();
        (value < least || value > most) && !(least..=most).contains(&value.round_ties_even())
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(with_sample!(self, T => std::any::type_name::<T>()))
    }
}

pub trait Sample: bytemuck::Pod + PartialOrd + Into<f64> + Send + Sync {
    const TYPE: SampleType;

    /// Rounds, with ties to even, and saturates. A missing value stays missing in a float, and is 0 in an integer.
    fn nearest(value: f64) -> Self;

    /// For an integer: how far it is above its type's least value.
    fn above_least(self) -> u16;
}

macro_rules! integer_samples {
    ($($rust:ty => $variant:ident),*) => {$(
        impl Sample for $rust {
            const TYPE: SampleType = SampleType::$variant;

            fn nearest(value: f64) -> Self {
                // Adding 1.5 * 2^52 rounds without the library call that `round_ties_even` is on baseline x86-64.
                const ROUNDER: f64 = 6_755_399_441_055_744.0;
                if value.is_finite() { (value + ROUNDER - ROUNDER) as Self } else { 0 }
            }

            fn above_least(self) -> u16 {
                self.abs_diff(Self::MIN).into()
            }
        }
    )*};
}
integer_samples!(u8 => U8, u16 => U16, i16 => I16);

impl Sample for f32 {
    const TYPE: SampleType = SampleType::F32;

    fn nearest(value: f64) -> Self {
        if value.is_finite() { (value as Self).clamp(Self::MIN, Self::MAX) } else { value as Self }
    }

    fn above_least(self) -> u16 {
        unreachable!("a float is no integer")
    }
}

/// Evaluates the expression with `T` standing for the Rust type of a `SampleType`.
#[rustfmt::skip]
macro_rules! with_sample {
    ($sample_type:expr, $T:ident => $body:expr) => {
        match $sample_type {
            $crate::picture::SampleType::U8 => { type $T = u8; $body }
            $crate::picture::SampleType::U16 => { type $T = u16; $body }
            $crate::picture::SampleType::I16 => { type $T = i16; $body }
            $crate::picture::SampleType::F32 => { type $T = f32; $body }
        }
    };
}
pub(crate) use with_sample;
