//! Does for a step what its survey asks: tracks the frames of its input, or combines those of another picture.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::dispatcher::Dispatcher;
use super::fitting::FittedPass;
use super::{FrameMotion, Notice, Options};
use crate::control::Control;
use crate::error::Result;
use crate::formats::Picture;
use crate::picture::{Axis, Block, SampleType};
use crate::source::{Cached, FileImage, Matches, Tracking};
use crate::steps::{Recipe, Surveyor};

/// A dark, a flat and a flat-dark.
const MOST_MASTERS: usize = 3;

/// The pictures that were last combined, so that a batch or a dragged slider does not combine them again.
pub type Masters = Mutex<VecDeque<(Arc<Picture>, Block)>>;

pub struct PassSurveyor<'a> {
    pub fitted: &'a FittedPass,
    /// Of the step.
    pub input: &'a Cached,
    pub dispatcher: &'a Dispatcher,
    pub control: &'a Control,
}

impl Surveyor for PassSurveyor<'_> {
    fn track(&self, tracking: Tracking) -> Result<Matches> {
        let matches = self.input.track(tracking, self.control)?;
        let step = &self.fitted.steps[0];
        let frames = self.fitted.frames.along(tracking.axis, matches.len());
        let motions: Vec<FrameMotion> =
            frames.iter().zip(&*matches).map(|(facts, &found)| FrameMotion::new(step.index, facts, found)).collect();
        let unplaced: Vec<String> =
            motions.iter().filter(|frame| frame.motion.is_none()).map(FrameMotion::name).collect();

        let report = &mut self.dispatcher.records().report;
        if !unplaced.is_empty() {
            let are_all_others = unplaced.len() + 1 == motions.len();
            report.add_notice(Notice::Unplaced { step: step.name, frames: unplaced, are_all_others });
        }
        report.motions.retain(|known| known.step != step.index + 1);
        report.motions.extend(motions);
        Ok(matches)
    }

    fn combine(&self, picture: &Arc<Picture>, share: f64) -> Result<Block> {
        let control = self.control.part(share);
        let mut masters = self.dispatcher.engine.masters.lock().unwrap();
        let known = masters.iter().position(|(known, _)| known.has_same_files(picture));
        let master = match known.and_then(|index| masters.remove(index)) {
            Some((_, master)) => master,
            None => self.clipped_mean(picture, &control)?,
        };
        masters.push_front((picture.clone(), master.clone()));
        masters.truncate(MOST_MASTERS);
        control.finish();
        Ok(master)
    }
}

impl PassSurveyor<'_> {
    fn clipped_mean(&self, picture: &Arc<Picture>, control: &Control) -> Result<Block> {
        let extent = picture.images()[0].extent;
        let mut recipe = Recipe::default();
        for axis in [Axis::Z, Axis::T].into_iter().filter(|&axis| extent.along(axis) > 1) {
            recipe.steps.push(format!("project:method=clipped-mean,axis={}", axis.letter()).parse()?);
        }
        let options = Options { output_type: Some(SampleType::F32), ..self.dispatcher.options.clone() };
        let image = Arc::new(FileImage { picture: picture.clone(), index: 0 });
        let result = self.dispatcher.engine.process(image, &recipe, &options)?;
        let master = result.read(result.info().extent.whole(), control);
        for fallback in result.report().fallbacks {
            self.dispatcher.records().report.add_fallback(fallback);
        }
        master
    }
}
