//! A pass whose step must go through the whole stack before it knows its operations.

use std::sync::Arc;
use std::time::Instant;

use super::Pass;
use crate::control::Control;
use crate::engine::Notice;
use crate::engine::surveyor::PassSurveyor;
use crate::error::Result;
use crate::picture::PagePosition;
use crate::source::Cached;
use crate::steps::{Parts, Survey};

impl Pass {
    /// A pass that continues a step has none to speak of, since the step's first pass has found the answer.
    pub fn work_of_due_survey(&self) -> Option<f64> {
        let is_due = !self.fitted.continues_step && self.typical_pipeline.lock().unwrap().is_none();
        self.fitted.survey.as_ref().filter(|_| is_due).map(|survey| survey.work)
    }

    pub fn survey(&self, control: &Control) -> Result<()> {
        self.pipeline(PagePosition::default(), control).map(drop)
    }

    pub(super) fn run_survey(&self, survey: &Survey, control: &Control) -> Result<Parts> {
        let start = Instant::now();
        let surveyor =
            PassSurveyor { fitted: &self.fitted, input: &self.input_of_step, dispatcher: &self.dispatcher, control };
        let findings = (survey.run)(&surveyor)?;
        if let Some(image) = findings.image {
            self.surveyed_image.get_or_init(|| Cached::new(Arc::new(image), self.dispatcher.block_limits()));
        }
        let mut records = self.dispatcher.records();
        records.add_statistics(self.index, start.elapsed(), Vec::new());
        for notice in findings.notices {
            records.report.add_notice(Notice::Step(notice));
        }
        Ok(findings.parts)
    }
}
