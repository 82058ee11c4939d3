//! OpenCL C's scalar types.

use std::ops::RangeInclusive;

use crate::picture::SampleType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Float,
    Double,
}

/// Values are kept as f64, which holds every whole number up to this.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

impl Number {
    /// The type that these words spell, such as `unsigned char`.
    pub(super) fn spelt(words: &[&str]) -> Option<Self> {
        Some(match words {
            ["char"] | ["signed", "char"] => Self::Char,
            ["uchar"] | ["unsigned", "char"] => Self::Uchar,
            ["short"] | ["short", "int"] | ["signed", "short"] => Self::Short,
            ["ushort"] | ["unsigned", "short"] | ["unsigned", "short", "int"] => Self::Ushort,
            ["int"] | ["signed"] | ["signed", "int"] => Self::Int,
            ["uint"] | ["unsigned"] | ["unsigned", "int"] => Self::Uint,
            ["long"] | ["long", "int"] | ["signed", "long"] => Self::Long,
            ["ulong" | "size_t"] | ["unsigned", "long"] | ["unsigned", "long", "int"] => Self::Ulong,
            ["float"] => Self::Float,
            ["double"] => Self::Double,
            _ => return None,
        })
    }

    pub fn is_whole(self) -> bool {
        !matches!(self, Self::Float | Self::Double)
    }

    pub(super) fn range(self) -> RangeInclusive<f64> {
        match self {
            Self::Char => i8::MIN.into()..=i8::MAX.into(),
            Self::Uchar => 0.0..=u8::MAX.into(),
            Self::Short => i16::MIN.into()..=i16::MAX.into(),
            Self::Ushort => 0.0..=u16::MAX.into(),
            Self::Int => i32::MIN.into()..=i32::MAX.into(),
            Self::Uint => 0.0..=u32::MAX.into(),
            Self::Long => -LARGEST_EXACT..=LARGEST_EXACT,
            Self::Ulong => 0.0..=LARGEST_EXACT,
            Self::Float | Self::Double => f32::MIN.into()..=f32::MAX.into(),
        }
    }

    pub fn holds(self, value: f64) -> bool {
        self.range().contains(&value) && (!self.is_whole() || value.fract() == 0.0)
    }

    pub fn bytes(self) -> usize {
        self.bytes_of(0.0).len()
    }

    /// A value that the type holds, as a device reads it.
    pub fn bytes_of(self, value: f64) -> Vec<u8> {
        let whole = value as i64;
        match self {
            Self::Char | Self::Uchar => vec![whole as u8],
            Self::Short | Self::Ushort => (whole as u16).to_ne_bytes().into(),
            Self::Int | Self::Uint => (whole as u32).to_ne_bytes().into(),
            Self::Long | Self::Ulong => whole.to_ne_bytes().into(),
            Self::Float => (value as f32).to_ne_bytes().into(),
            Self::Double => value.to_ne_bytes().into(),
        }
    }

    pub(super) fn of_samples(sample_type: SampleType) -> Self {
        match sample_type {
            SampleType::U8 => Self::Uchar,
            SampleType::U16 => Self::Ushort,
            SampleType::I16 => Self::Short,
            SampleType::F32 => Self::Float,
        }
    }

    pub(super) fn sample_type(self) -> Option<SampleType> {
        match self {
            Self::Uchar => Some(SampleType::U8),
            Self::Ushort => Some(SampleType::U16),
            Self::Short => Some(SampleType::I16),
            Self::Float => Some(SampleType::F32),
            _ => None,
        }
    }
}
