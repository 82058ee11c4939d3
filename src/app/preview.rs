//! Keeps the result in step with the image, the steps and the device.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::bound::BoundRecipe;
use super::detail::Viewport;
use super::display::Side;
use super::request::{Computed, Outcome, Outline, Part, Request};
use super::state::{DeviceEntry, State};
use crate::devices::DeviceChoice;
use crate::engine::{Control, DeviceReport, Engine, Report};
use crate::error::{Error, Result};
use crate::figure::origin_of_channel;
use crate::picture::SampleType;
use crate::steps::Value;

/// A run that is outdated sooner than this still shows something, so that a dragged slider does on its way.
const OUTDATED_RUN_GRACE: Duration = Duration::from_millis(150);
const QUICK_RUN: Duration = Duration::from_millis(60);

pub struct Running {
    pub control: Arc<Control>,
    pub start: Instant,
    pub has_shown: bool,
}

#[derive(Default)]
pub struct Preview {
    /// The last run that was started. Without one, the next frame starts it anew.
    pub requested: Option<Request>,
    pub running: Option<Running>,
    pub result: Option<Outcome>,
    /// Of the newest result that any part of has come.
    pub outline: Option<Arc<Outline>>,
    /// The visible part of that, drawn over an older result. Of an overview, it is all that is computed.
    pub visible_part: Option<Part>,
    /// The same part of an input that is an overview.
    pub input_part: Option<Part>,
    pub report: Report,
    /// Why the last run has no result.
    pub error: Option<Error>,
    /// Whether the last run showed something so soon that a frame may as well wait for the next.
    pub is_quick: bool,
    pub bound: BoundRecipe,
    /// What the programs were last built ahead for, and the control of that.
    warmed: Option<(KindOfWork, Arc<Control>)>,
}

/// What decides which programs a recipe's sliders can call for.
#[derive(PartialEq)]
struct KindOfWork {
    sample_type: SampleType,
    device: DeviceChoice,
    steps: Vec<(&'static str, Vec<Value>)>,
}

impl Preview {
    /// The next frame runs the steps again, with nothing kept of how devices fared.
    pub fn start_afresh(&mut self) {
        self.requested = None;
        self.bound = BoundRecipe::default();
    }

    pub fn forget_results(&mut self) {
        self.result = None;
        self.outline = None;
        self.visible_part = None;
        self.input_part = None;
    }
}

impl State {
    /// What the window is set to compute.
    pub fn request(&self) -> Option<Request> {
        let viewport = Viewport { before: self.camera.input_region, after: self.camera.region };
        let mut request =
            Request::new(self.input.as_ref()?, viewport, self.projected_axis(), self.recipe(), self.options());
        request.result_slice = self.result_slice;
        Some(request)
    }

    /// The result, if it is that of the image and the steps as they are now.
    pub fn current_result(&self) -> Option<&Outcome> {
        self.preview.result.as_ref().filter(|result| self.request().as_ref() == Some(&result.request))
    }

    /// Whether the last run that was started is the one that the window is set to.
    pub fn is_preview_settled(&self) -> bool {
        self.request().is_none_or(|now| self.preview.requested == Some(now))
    }

    pub fn update_preview(&mut self) {
        self.forget_absent_device();
        let Some(request) = self.request() else {
            if let Some(running) = &self.preview.running {
                running.control.supersede();
            }
            self.preview = Preview { running: self.preview.running.take(), ..Preview::default() };
            return;
        };
        if self.preview.requested.as_ref() == Some(&request) || self.is_reading_kernels() {
            return;
        }
        if let Some(Running { control, start, has_shown }) = &self.preview.running {
            let device_changed =
                self.preview.requested.as_ref().is_some_and(|old| old.options.device != request.options.device);
            let is_of_use = self.preview.requested.as_ref().is_some_and(|old| self.preview.bound.serves(old, &request));
            match start.elapsed() > OUTDATED_RUN_GRACE {
                _ if is_of_use => {}
                // The user may be leaving a device because it hangs.
                true if device_changed => control.cancel(),
                false if !has_shown => {}
                _ => control.supersede(),
            }
            return;
        }
        let control = Arc::new(Control::default());
        self.preview.requested = Some(request.clone());
        self.preview.error.take_if(|error| *error == Error::Cancelled);
        self.preview.running = Some(Running { control: control.clone(), start: Instant::now(), has_shown: false });
        self.difference = None;
        self.cuts.interrupt();
        let bound = self.preview.bound.clone();
        let visible = self.camera.region;
        let asked = request.clone();
        self.background.with_engine(
            move |engine, outbox| {
                let show = |outline: Arc<Outline>, part: Part| {
                    let request = request.clone();
                    outbox.send(move |state| state.receive_visible_part(&request, outline, part));
                };
                Ok(bound.compute(engine, &request, visible, show, &control))
            },
            move |state, ended| {
                let (computed, report) = ended.unwrap_or_else(|fault| (Err(fault), Report::default()));
                state.receive_preview(asked, computed, report);
            },
        );
    }

    /// Whatever a panic may have left in disorder is made anew.
    pub fn recover_from_panic(&mut self) {
        if let Some(input) = &mut self.input {
            input.forget_kept_pages();
        }
        self.preview.start_afresh();
        // The same steps would only panic again, so they wait for the user.
        if self.preview.error.is_some() {
            self.preview.requested = self.request();
        }
        self.cuts.pause();
    }

    /// A remembered device may be gone.
    fn forget_absent_device(&mut self) {
        let listing = self.catalog.listing();
        if let (DeviceChoice::Named(id), 0) = (&self.device, listing.unanswered_drivers)
            && listing.devices.iter().all(|device| device.id != *id)
        {
            self.show_if_error(Err(Error::Failed(format!("The device {id} is no longer there, so Auto chooses one."))));
            self.device = DeviceChoice::Auto;
        }
    }

    fn receive_visible_part(&mut self, request: &Request, outline: Arc<Outline>, part: Part) {
        if let Some(running) = &mut self.preview.running {
            running.has_shown = true;
            self.preview.is_quick = running.start.elapsed() < QUICK_RUN;
        }
        if self.request().is_some_and(|wanted| wanted.is_same_image(request)) {
            self.preview.outline = Some(outline);
            self.preview.visible_part = Some(part);
        }
    }

    pub fn cancel_preview(&mut self) {
        self.playback = None;
        if let Some(running) = &self.preview.running {
            running.control.cancel();
            self.preview.error = Some(Error::Cancelled);
        }
    }

    fn receive_preview(&mut self, request: Request, computed: Result<Computed>, report: Report) {
        for attempt in &report.attempts {
            self.record_device(attempt.clone(), Some(&request));
        }
        // The result of a page that a dragged slider has just left is nearer to the truth than an older one.
        let is_still_shown = self.request().is_some_and(|now| now.is_same_image(&request));
        if let Some(running) = self.preview.running.take().filter(|running| !running.has_shown) {
            self.preview.is_quick = running.start.elapsed() < QUICK_RUN;
        }
        match computed {
            Err(Error::Cancelled) if self.preview.error == Some(Error::Cancelled) => return self.drop_result(),
            Err(Error::Cancelled) => return self.preview.requested = None,
            _ if !is_still_shown => return self.preview.requested = None,
            Ok(Computed::Detail(detail)) => {
                self.display.note_spreads(Side::Result, &detail.spreads, &detail.outline.info.metadata);
                self.preview.outline = Some(detail.outline);
                self.preview.input_part = detail.before;
                self.preview.visible_part = detail.after;
                self.preview.error = None;
            }
            Ok(Computed::Page(outcome)) => {
                self.receive_outcome(*outcome);
                self.warm_up(request);
            }
            Err(error) => {
                // While a kernel's source is broken, its last good image stays.
                let stays = |earlier: &Outcome| request.recipe.has_kernel() && earlier.request.is_same_page(&request);
                if !self.preview.result.as_ref().is_some_and(stays) {
                    self.drop_result();
                }
                self.preview.error = Some(error);
                self.playback = None;
            }
        }
        self.preview.report = report;
    }

    fn drop_result(&mut self) {
        let input_part = self.preview.input_part.take();
        self.preview.forget_results();
        self.preview.input_part = input_part;
        self.display.levels.retain(|(side, _), _| *side != Side::ProjectedInput);
    }

    fn receive_outcome(&mut self, mut outcome: Outcome) {
        let Some(input) = &self.input else { return };
        self.display.note_spreads(Side::ProjectedInput, &outcome.projected_spreads, &input.info().metadata);
        // Of a user's kernel, nobody knows what the values mean until they are there.
        if outcome.request.recipe.has_kernel() {
            outcome.spreads.retain(|&channel, spread| {
                let origin = origin_of_channel(&outcome.outline.placements, channel);
                let before = origin.and_then(|origin| self.display.levels.get(&self.before_key(origin)));
                !before.is_some_and(|before| before.suits(spread))
            });
        }
        self.display.note_spreads(Side::Result, &outcome.spreads, &outcome.outline.info.metadata);
        self.result_slice.take_if(|_| !outcome.outline.has_own_slices());
        self.preview.outline = Some(outcome.outline.clone());
        self.preview.result = Some(outcome);
        self.preview.visible_part = None;
        self.preview.error = None;
    }

    /// Has another worker build what the sliders may come to need.
    fn warm_up(&mut self, Request { recipe, options, .. }: Request) {
        let Some(info) = self.input.as_ref().map(|input| input.info().clone()) else { return };
        let mut steps = Vec::new();
        for step in &recipe.steps {
            // Moving a slider makes no other kind of work.
            let without_number =
                |value: &Value| if let Value::Number(_) = value { Value::Number(0.0) } else { value.clone() };
            steps.push((step.name(), step.given().map(|(_, value)| without_number(value)).collect()));
        }
        let kind = KindOfWork { sample_type: info.sample_type, device: options.device.clone(), steps };
        if self.preview.warmed.as_ref().is_some_and(|(warmed, _)| *warmed == kind) {
            return;
        }
        let control = Arc::new(Control::default());
        if let Some((_, earlier)) = self.preview.warmed.replace((kind, control.clone())) {
            earlier.supersede();
        }
        let engine = Engine::new(self.catalog.clone());
        thread::spawn(move || engine.warm_up(&info, &recipe, &options, &control));
    }

    pub fn record_device(&mut self, report: DeviceReport, request: Option<&Request>) {
        self.device_entries.insert(report.device.id.clone(), DeviceEntry { report, request: request.cloned() });
    }
}
