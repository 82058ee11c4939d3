//! Keeps the result in step with the image, the steps and the device.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::detail::{Detail, View};
use super::display::{ColourMap, Look, Palette, Shown, Stretch};
use super::frame::Frame;
use super::request::{BoundRecipe, Computed, Outcome, Request, VisiblePart};
use super::state::{DeviceEntry, State};
use crate::devices::DeviceChoice;
use crate::engine::{Control, DeviceReport, Engine, Report};
use crate::error::{Error, Result};
use crate::picture::{Plane, SampleType, Size};
use crate::steps::Value;

/// A run that is outdated sooner than this still shows something, so that a dragged slider does on its way.
const OUTDATED_RUN_GRACE: Duration = Duration::from_millis(150);

pub struct Running {
    pub control: Arc<Control>,
    start: Instant,
    has_shown: bool,
}

#[derive(Default)]
pub struct Preview {
    /// The last run that was started. Without one, the next frame starts it anew.
    pub requested: Option<Request>,
    pub running: Option<Running>,
    pub result: Option<Outcome>,
    /// The visible part of a newer result, drawn over the older.
    pub visible_part: Option<VisiblePart>,
    /// In place of both, where the input is an overview.
    pub detail: Option<Detail>,
    pub report: Report,
    /// Why the last run has no result.
    pub error: Option<Error>,
    bound: BoundRecipe,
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
}

impl State {
    /// What the window is set to compute.
    pub fn request(&self) -> Option<Request> {
        let view = View { before: self.camera.input_region, after: self.camera.region };
        Some(Request::new(self.input.as_ref()?, view, self.recipe(), self.options()))
    }

    /// The result, if it is that of the image and the steps as they are now.
    pub fn current_result(&self) -> Option<&Outcome> {
        self.preview.result.as_ref().filter(|result| self.request().is_some_and(|now| now.is_same(&result.request)))
    }

    /// Whether the last run that was started is the one that the window is set to.
    pub fn is_preview_settled(&self) -> bool {
        self.request().is_none_or(|now| self.preview.requested.as_ref().is_some_and(|last| last.is_same(&now)))
    }

    pub fn update_preview(&mut self) {
        self.forget_absent_device();
        let Some(request) = self.request() else {
            self.preview.running.iter().for_each(|running| running.control.supersede());
            self.preview = Preview { running: self.preview.running.take(), ..Preview::default() };
            return;
        };
        if self.preview.requested.as_ref().is_some_and(|requested| requested.is_same(&request))
            || self.is_reading_kernels()
        {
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
        let bound = self.preview.bound.clone();
        let visible = self.camera.region;
        self.background.with_engine(move |engine, outbox| {
            let show = |part: VisiblePart| {
                let request = request.clone();
                outbox.send(move |state| state.receive_visible_part(&request, part));
            };
            let (result, report) = bound.compute(engine, &request, visible, show, &control);
            outbox.send(move |state| state.receive_preview(request, result, report));
        });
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

    fn receive_visible_part(&mut self, request: &Request, part: VisiblePart) {
        if let Some(running) = &mut self.preview.running {
            running.has_shown = true;
        }
        if self.request().is_some_and(|wanted| wanted.is_same_page(request)) {
            self.preview.visible_part = Some(part);
        }
    }

    pub fn cancel_preview(&mut self) {
        if let Some(running) = &self.preview.running {
            running.control.cancel();
            self.preview.error = Some(Error::Cancelled);
        }
    }

    fn receive_preview(&mut self, request: Request, result: Result<Computed>, report: Report) {
        for attempt in &report.attempts {
            self.record_device(attempt.clone(), Some(&request));
        }
        let is_still_shown = self.request().is_some_and(|now| now.is_same_page(&request));
        let input = self.input.as_ref().filter(|_| is_still_shown);
        let preview = &mut self.preview;
        preview.running = None;
        match (result, input) {
            (Err(Error::Cancelled), _) if preview.error == Some(Error::Cancelled) => {
                preview.result = None;
                preview.detail.iter_mut().for_each(|detail| detail.after = None);
                preview.visible_part = None;
            }
            (Err(Error::Cancelled), _) | (_, None) => preview.requested = None,
            (Ok(Computed::Detail(detail)), Some(_)) => {
                preview.detail = Some(*detail);
                preview.report = report;
                preview.error = None;
            }
            (Ok(Computed::Page(mut outcome)), Some(input)) => {
                // Of a user's kernel, nobody knows what the values mean until they are there.
                if request.recipe.has_kernel() {
                    outcome.has_own_window = !input.shown.suits(&outcome.shown);
                }
                if let Some(earlier) = preview.result.as_ref().filter(|earlier| earlier.has_own_window) {
                    outcome.shown.keep_adjustment(&earlier.shown);
                }
                preview.result = Some(*outcome);
                preview.visible_part = None;
                preview.report = report;
                preview.error = None;
                self.warm_up(request);
            }
            (Err(error), _) => {
                // While a kernel's source is broken, its last good image stays.
                let stays = |earlier: &Outcome| request.recipe.has_kernel() && earlier.request.is_same_page(&request);
                preview.result.take_if(|earlier| !stays(earlier));
                preview.visible_part = None;
                preview.detail.iter_mut().for_each(|detail| detail.after = None);
                preview.report = report;
                preview.error = Some(error);
            }
        }
    }

    /// Has another worker build what the sliders may come to need.
    fn warm_up(&mut self, Request { recipe, options, .. }: Request) {
        let Some(info) = self.input.as_ref().map(|input| input.picture.images()[input.image].clone()) else { return };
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

    /// The plane whose display window the panel sets, and the right of the canvas is drawn with.
    pub fn adjustable(&mut self) -> Option<&mut Shown> {
        let own = self.preview.result.as_mut().filter(|result| result.has_own_window).map(|result| &mut result.shown);
        let difference = self.difference.as_mut().map(|difference| &mut difference.shown);
        difference.or(own).or(self.input.as_mut().map(|input| &mut input.shown))
    }

    /// For the input, and for the result.
    pub fn palettes(&self) -> Option<[Palette; 2]> {
        let before = self.input.as_ref()?.shown.window;
        let own = self.preview.result.as_ref().filter(|result| result.has_own_window);
        let detail = self.preview.detail.as_ref().filter(|detail| detail.has_own_window);
        let own = own.map(|result| &result.shown).or(detail.and_then(|detail| Some(&detail.after.as_ref()?.0)));
        Some([before, own.map_or(before, |shown| shown.window)].map(|window| Palette { window, look: self.look }))
    }

    /// What stands on the right of the canvas.
    pub fn after(&self) -> Option<(&Arc<Plane>, Palette)> {
        let Some(difference) = &self.difference else {
            return Some((&self.preview.result.as_ref()?.shown.plane, self.palettes()?[1]));
        };
        let look = Look { stretch: Stretch::Linear, map: ColourMap::Diverging, ..self.look };
        Some((&difference.shown.plane, Palette { window: difference.shown.window, look }))
    }

    /// The newest result's size, and where the input lies in it.
    pub fn geometry(&self) -> Option<(Size, Frame)> {
        let (input, Preview { visible_part, result, .. }) = (self.input.as_ref()?.size, &self.preview);
        let placements = visible_part
            .as_ref()
            .map(|visible_part| &visible_part.placements)
            .or(result.as_ref().map(|result| &result.placements))
            .or(self.preview.detail.as_ref().map(|detail| &detail.placements));
        let placements = placements.map_or(&[][..], Vec::as_slice);
        Some((placements.last().map_or(input, |last| last.to.page_size()), Frame::result_from_input(input, placements)))
    }
}
