//! Keeps the result in step with the image, the steps and the device.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::display::Shown;
use super::state::{DeviceEntry, State};
use crate::engine::{Control, DeviceReport, Options, Report};
use crate::error::{Error, Result};
use crate::picture::{Metadata, Plane};
use crate::steps::Recipe;

/// A run that is outdated sooner than this still ends, so that a dragged slider shows results on its way.
const OUTDATED_RUN_GRACE: Duration = Duration::from_millis(150);

#[derive(Clone)]
pub struct Request {
    plane: Weak<Plane>,
    pub recipe: Recipe,
    pub options: Options,
}

impl Request {
    /// Whatever the device.
    pub fn is_same_work(&self, other: &Self) -> bool {
        self.plane.ptr_eq(&other.plane) && self.recipe == other.recipe
    }

    fn is_same(&self, other: &Self) -> bool {
        self.is_same_work(other) && self.options == other.options
    }
}

#[derive(Default)]
pub struct Preview {
    /// The last run that was started. Without one, the next frame starts it anew.
    pub requested: Option<Request>,
    pub running: Option<(Arc<Control>, Instant)>,
    /// The last that ended, checked, with its metadata.
    pub result: Option<Shown>,
    pub metadata: Metadata,
    pub report: Report,
    /// Why the last run has no result.
    pub error: Option<Error>,
}

impl State {
    /// What the window is set to compute.
    pub fn request(&self) -> Option<Request> {
        let options = Options { device: self.device.clone(), ..Options::default() };
        Some(Request { plane: Arc::downgrade(&self.input.as_ref()?.shown.plane), recipe: self.recipe(), options })
    }

    pub fn update_preview(&mut self) {
        let (Some(request), Some(input)) = (self.request(), &self.input) else {
            self.preview.running.iter().for_each(|(control, _)| control.supersede());
            self.preview = Preview { running: self.preview.running.take(), ..Preview::default() };
            return;
        };
        if self.preview.requested.as_ref().is_some_and(|requested| requested.is_same(&request)) {
            return;
        }
        if let Some((control, start)) = &self.preview.running {
            let device_changed = self.preview.requested.as_ref().is_some_and(|old| old.options != request.options);
            match start.elapsed() > OUTDATED_RUN_GRACE {
                // The user may be leaving a device because it hangs.
                true if device_changed => control.cancel(),
                true => control.supersede(),
                false => {}
            }
            return;
        }
        let (control, plane, mut metadata) =
            (Arc::new(Control::default()), input.shown.plane.clone(), input.metadata.clone());
        self.preview.requested = Some(request.clone());
        self.preview.error.take_if(|error| *error == Error::Cancelled);
        self.preview.running = Some((control.clone(), Instant::now()));
        self.background.with_engine(move |engine, outbox| {
            let mut report = Report::default();
            let result = engine.run(&plane, &request.recipe, &request.options, &control, &mut report);
            report.describe_result(&request.recipe, &mut metadata);
            let result = result.map(|plane| Shown::new(plane, &metadata));
            outbox.send(move |state| state.receive_preview(&request, result, metadata, report));
        });
    }

    pub fn cancel_preview(&mut self) {
        if let Some((control, _)) = &self.preview.running {
            control.cancel();
            self.preview.error = Some(Error::Cancelled);
        }
    }

    fn receive_preview(&mut self, request: &Request, result: Result<Shown>, metadata: Metadata, report: Report) {
        report.attempts.iter().for_each(|attempt| self.record_device(attempt.clone(), request));
        let is_of_input = self.request().is_some_and(|wanted| wanted.plane.ptr_eq(&request.plane));
        let preview = &mut self.preview;
        preview.running = None;
        match result {
            Err(Error::Cancelled) if preview.error == Some(Error::Cancelled) => preview.result = None,
            Ok(mut shown) if is_of_input => {
                if let Some(earlier) = preview.result.as_ref().filter(|_| preview.report.has_new_range) {
                    shown.keep_adjustment(earlier);
                }
                (preview.result, preview.metadata, preview.report, preview.error) =
                    (Some(shown), metadata, report, None);
            }
            Ok(_) | Err(Error::Cancelled) => preview.requested = None,
            Err(error) => (preview.result, preview.report, preview.error) = (None, report, Some(error)),
        }
    }

    pub fn record_device(&mut self, report: DeviceReport, request: &Request) {
        self.device_entries.insert(report.device.id.clone(), DeviceEntry { report, request: request.clone() });
    }

    /// The plane whose display window the result is drawn with: the input, so that the two can be compared,
    /// unless the result's values mean something else.
    pub fn adjustable(&mut self) -> Option<&mut Shown> {
        let own = self.preview.result.as_mut().filter(|_| self.preview.report.has_new_range);
        own.or(self.input.as_mut().map(|input| &mut input.shown))
    }
}
