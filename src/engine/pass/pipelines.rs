//! A pass has one pipeline, or one for each channel or page where its first step goes by statistics.

use std::sync::{Arc, Mutex};

use super::Pass;
use crate::control::Control;
use crate::engine::ChosenValue;
use crate::engine::pipeline::Pipeline;
use crate::error::Result;
use crate::picture::{Axis, Extent, PagePosition, Region};
use crate::source::Statistics;
use crate::steps::{Parts, Scope};

/// A page's own pipeline can hold the page, so only those of the pages under way are kept.
const MOST_PAGE_PIPELINES: usize = 4;

/// It is filled by the first thread that needs it, while the others wait.
pub type PipelineSlot = Arc<Mutex<Option<Arc<Pipeline>>>>;

impl Pass {
    pub(super) fn is_by_page(&self) -> bool {
        self.fitted.is_kernel() || self.fitted.measured().is_some_and(|measured| measured.is_by_page)
    }

    /// The parts of a region that each have one pipeline.
    pub(super) fn split_by_pipeline(&self, region: Region) -> Vec<Region> {
        if self.is_by_page() {
            region.parts(Extent::of_page(region.rect().size()))
        } else if self.fitted.measured().is_some() {
            region.parts(region.extent().with(Axis::C, 1))
        } else {
            vec![region]
        }
    }

    pub(super) fn pipeline(&self, page: PagePosition, control: &Control) -> Result<Arc<Pipeline>> {
        let whole = self.fitted.input.extent.whole();
        let key = match self.fitted.measured() {
            None => whole,
            Some(measured) if measured.is_by_page => Region::in_page(page, whole.rect()),
            Some(_) => whole.with(Axis::C, page.c..page.c + 1),
        };
        let slot = self.slot(key);
        let mut slot = slot.lock().unwrap();
        if let Some(pipeline) = &*slot {
            return Ok(pipeline.clone());
        }
        let pipeline = Arc::new(match &self.fitted.survey {
            Some(survey) => self.fitted.surveyed_pipeline(&self.run_survey(survey, control)?),
            None => self.fitted.pipeline(&self.measure(page, control)?),
        });
        *self.typical_pipeline.lock().unwrap() = Some(pipeline.clone());
        Ok(slot.insert(pipeline).clone())
    }

    fn slot(&self, key: Region) -> PipelineSlot {
        let mut pipelines = self.pipelines.lock().unwrap();
        if let Some((_, slot)) = pipelines.iter().find(|(known, _)| *known == key) {
            return slot.clone();
        }
        if self.is_by_page() && pipelines.len() == MOST_PAGE_PIPELINES {
            pipelines.pop_front();
        }
        let slot = PipelineSlot::default();
        pipelines.push_back((key, slot.clone()));
        slot
    }

    pub fn typical_pipeline(&self, page: PagePosition, control: &Control) -> Result<Arc<Pipeline>> {
        let known = self.typical_pipeline.lock().unwrap().clone();
        known.map_or_else(|| self.pipeline(page, control), Ok)
    }

    /// Has its input keep all that its first step must know of more than the page in hand.
    pub fn gather_statistics(&self, control: &Control) -> Result<()> {
        if self.fitted.survey.is_some() {
            self.survey(control)?;
        } else if self.fitted.measured().is_some_and(|measured| measured.scope == Scope::Channel) {
            for c in 0..self.info.extent.along(Axis::C) {
                self.pipeline(PagePosition { c, ..PagePosition::default() }, control)?;
            }
        }
        Ok(())
    }

    /// The operations that the first step chooses for this page, if they depend on statistics.
    fn measure(&self, page: PagePosition, control: &Control) -> Result<Parts> {
        let Some(measured) = self.fitted.measured() else { return Ok(Parts::default()) };
        let extent = self.fitted.input.extent;
        let own_page = Region::in_page(page, extent.whole().rect());
        let channel = extent.whole().with(Axis::C, page.c..page.c + 1);
        let scope = if measured.scope == Scope::Page { own_page } else { channel };
        let of_scope = Statistics::new(&self.input, scope, control);
        let of_page = Statistics::new(&self.input, own_page, control);
        let parts = (measured.build)(&of_scope, &of_page)?;

        let step = &self.fitted.steps[0];
        let (choices, time) = of_scope.finish();
        let number = (extent.along(Axis::C) > 1).then_some(page.c + 1);
        // With a value for each of many pages, there is none to report.
        let choices = choices.iter().filter(|_| scope == channel);
        let chosen = choices.map(|choice| ChosenValue::new(step.index, step.name, number, choice)).collect();
        self.dispatcher.records().add_statistics(self.index, time + of_page.finish().1, chosen);
        Ok(parts)
    }
}
