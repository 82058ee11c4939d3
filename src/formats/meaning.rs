//! How a file's stored numbers become the values that it means.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::picture::{Info, MissingMarker, SampleType};

#[derive(Clone)]
pub enum Mapping {
    Linear {
        slope: f64,
        intercept: f64,
    },
    /// The value of each stored number from `first` on. Those beyond either end take that end's.
    Table {
        first: f64,
        values: Arc<[f64]>,
    },
    Curve(Arc<dyn Fn(f64) -> f64 + Send + Sync>),
}

impl Mapping {
    pub const IDENTITY: Self = Self::Linear { slope: 1.0, intercept: 0.0 };

    pub fn apply(&self, stored: f64) -> f64 {
        match self {
            Self::Linear { slope, intercept } => intercept + slope * stored,
            Self::Table { first, values } => values[((stored - first) as usize).min(values.len() - 1)],
            Self::Curve(curve) => curve(stored),
        }
    }

    pub fn is_identity(&self) -> bool {
        matches!(self, Self::Linear { slope: 1.0, intercept: 0.0 })
    }

    pub fn keeps_whole_numbers(&self) -> bool {
        match self {
            Self::Linear { slope, intercept } => slope.fract() == 0.0 && intercept.fract() == 0.0,
            Self::Table { values, .. } => values.iter().all(|value| value.fract() == 0.0),
            Self::Curve(_) => false,
        }
    }
}

#[derive(Clone)]
pub struct Meaning {
    pub mapping: Mapping,
    /// The stored numbers that mark a missing pixel.
    pub missing: Option<RangeInclusive<f64>>,
}

impl Meaning {
    pub fn of(mapping: Mapping) -> Self {
        Self { mapping, missing: None }
    }

    pub fn value(&self, stored: f64) -> f64 {
        if self.missing.as_ref().is_some_and(|missing| missing.contains(&stored)) {
            return f64::NAN;
        }
        self.mapping.apply(stored)
    }

    /// The smallest type that holds the value of every number of the stored type.
    pub fn sample_type(&self, stored: SampleType) -> SampleType {
        if self.mapping.is_identity() {
            return stored;
        }
        if !stored.is_integer() || !self.mapping.keeps_whole_numbers() {
            return SampleType::F32;
        }
        let (least, most) = stored.limits();
        smallest_type_for(self.mapping.apply(least), self.mapping.apply(most))
    }

    /// Only f32 can mark a pixel as missing, so an image with a marker is read as that, and remembers its own type.
    pub fn mark(&self, info: &mut Info) {
        if let Some(missing) = &self.missing {
            read_as_floats(info, self.mapping.apply(*missing.start()));
        }
    }
}

pub fn read_as_floats(info: &mut Info, marker: f64) {
    let sample_type = info.sample_type;
    if sample_type.is_integer() && sample_type.nearest(marker) == marker {
        info.metadata.missing_marker = Some(MissingMarker { sample_type, value: marker });
    }
    info.sample_type = SampleType::F32;
}

/// For whole numbers between these two.
pub fn smallest_type_for(first: f64, last: f64) -> SampleType {
    let holds = |sample_type: &SampleType| !sample_type.clips(first) && !sample_type.clips(last);
    [SampleType::I16, SampleType::U16].into_iter().find(holds).unwrap_or(SampleType::F32)
}
