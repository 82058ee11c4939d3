//! For a step that must go through a whole stack before it knows its operations.

use std::sync::Arc;

use super::{Parts, StepNotice};
use crate::error::Result;
use crate::formats::Picture;
use crate::picture::{Block, Extent};
use crate::source::{Matches, MemoryImage, Tracking};

/// Until it has run, the binding's own operations stand in. They have the same operands, extents and types.
#[derive(Clone)]
pub struct Survey {
    /// Of the further image that it makes, which is f32.
    pub image: Option<Extent>,
    /// Roughly how many operations it takes. It only paces the progress.
    pub work: f64,
    pub run: Arc<Run>,
}

type Run = dyn Fn(&dyn Surveyor) -> Result<Findings> + Send + Sync;

/// What the engine does for a survey. It keeps each answer.
pub trait Surveyor {
    /// Where each frame of the step's input lies. That goes into the report.
    fn track(&self, tracking: Tracking) -> Result<Matches>;

    /// The clipped mean of a picture's slices and frames, for each channel. It is this share of the survey's work.
    fn combine(&self, picture: &Arc<Picture>, share: f64) -> Result<Block>;
}

pub struct Findings {
    pub parts: Parts,
    pub image: Option<MemoryImage>,
    pub notices: Vec<StepNotice>,
}

impl From<Parts> for Findings {
    fn from(parts: Parts) -> Self {
        Self { parts, image: None, notices: Vec::new() }
    }
}
