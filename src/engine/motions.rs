//! Where each frame was found, as the report gives it.

use serde::Serialize;

use crate::picture::{FrameFacts, Match};

/// Where a frame's scene lies against the first frame's: turned about the middle, and then shifted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FrameMotion {
    /// The step's place in the recipe, from 1.
    pub step: usize,
    /// From 1.
    pub frame: usize,
    pub file: Option<String>,
    /// None if the frame could not be placed.
    pub motion: Option<MeasuredMotion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct MeasuredMotion {
    /// In pixels, to the right.
    pub x: f64,
    /// In pixels, down.
    pub y: f64,
    /// Clockwise.
    pub degrees: f64,
    /// The standard error of a typical place, in pixels.
    pub error: f64,
}

impl FrameMotion {
    /// `step` counts from 0.
    pub(super) fn new(step: usize, facts: &FrameFacts, found: Option<Match>) -> Self {
        // Adding 0 takes the sign off a negative zero.
        let rounded = |number: f64| (number * 1e5).round() / 1e5 + 0.0;
        let motion = found.map(|Match { motion, error, .. }| MeasuredMotion {
            x: rounded(motion.shift[0]),
            y: rounded(motion.shift[1]),
            degrees: rounded(motion.radians.to_degrees()),
            error: rounded(error),
        });
        Self { step: step + 1, frame: facts.number, file: facts.file.clone(), motion }
    }

    /// As in "frame 3 (m31_003.fits)".
    pub fn name(&self) -> String {
        match &self.file {
            Some(file) => format!("frame {} ({file})", self.frame),
            None => format!("frame {}", self.frame),
        }
    }
}

/// One sentence on all of them, if there are any.
pub fn summarise(motions: &[FrameMotion]) -> Option<String> {
    let placed: Vec<MeasuredMotion> = motions.iter().filter_map(|frame| frame.motion).collect();
    let most = |part: fn(&MeasuredMotion) -> f64| placed.iter().map(part).reduce(f64::max);
    let shift = most(|motion| motion.x.hypot(motion.y))?;
    let degrees = most(|motion| motion.degrees.abs())?;
    let turn = if degrees > 0.0 { format!(" and {degrees:.2} degrees") } else { String::new() };
    let counts = format!("{} of {}", placed.len(), motions.len());
    Some(format!("Placed {counts} frames, which had moved by up to {shift:.2} pixels{turn}."))
}
