//! Keeps the result in step with the image, the steps and the device.

use std::mem::discriminant;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::display::{ColourMap, Look, Palette, Shown, Stretch};
use super::frame::Frame;
use super::state::{DeviceEntry, State};
use crate::devices::DeviceChoice;
use crate::engine::{Control, DeviceReport, Engine, Glimpse, Options, Report};
use crate::error::{Error, Result};
use crate::picture::{Metadata, Placement, Plane, Size};
use crate::steps::{Recipe, Step, Value};

/// A run that is outdated sooner than this still shows something, so that a dragged slider does on its way.
const OUTDATED_RUN_GRACE: Duration = Duration::from_millis(150);
/// The rest of the image waits this long after its visible part, in case the slider moves on.
const REST_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Request {
    plane: Weak<Plane>,
    pub recipe: Recipe,
    pub options: Options,
}

impl Request {
    /// Whatever the device.
    pub fn is_same_work(&self, other: &Self) -> bool {
        self.plane.ptr_eq(&other.plane)
            && (&self.recipe, self.options.output_type) == (&other.recipe, other.options.output_type)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.is_same_work(other) && self.options == other.options
    }
}

/// A whole result, checked.
pub struct Outcome {
    pub shown: Shown,
    pub metadata: Metadata,
    pub placements: Vec<Placement>,
    /// Otherwise it is drawn with the input's window, so that the two can be compared.
    pub has_own_window: bool,
    request: Request,
}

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
    pub glimpse: Option<Glimpse>,
    pub report: Report,
    /// Why the last run has no result.
    pub error: Option<Error>,
    /// The kinds of step whose programs were last built ahead, and the control of that.
    warmed: Option<(String, Arc<Control>)>,
}

impl State {
    /// What the window is set to compute.
    pub fn request(&self) -> Option<Request> {
        let options = self.options();
        Some(Request { plane: Arc::downgrade(&self.input.as_ref()?.shown.plane), recipe: self.recipe(), options })
    }

    /// The result, if it is that of the image and the steps as they are now.
    pub fn current_result(&self) -> Option<&Outcome> {
        self.preview.result.as_ref().filter(|result| self.request().is_some_and(|now| now.is_same(&result.request)))
    }

    pub fn update_preview(&mut self) {
        self.forget_absent_device();
        let (Some(request), Some(input)) = (self.request(), &self.input) else {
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
            match start.elapsed() > OUTDATED_RUN_GRACE {
                // The user may be leaving a device because it hangs.
                true if device_changed => control.cancel(),
                false if !has_shown => {}
                _ => control.supersede(),
            }
            return;
        }
        let (plane, mut metadata) = (input.shown.plane.clone(), input.metadata.clone());
        let control = Arc::new(self.control_with_glimpse(&request));
        self.preview.requested = Some(request.clone());
        self.preview.error.take_if(|error| *error == Error::Cancelled);
        self.preview.running = Some(Running { control: control.clone(), start: Instant::now(), has_shown: false });
        self.difference = None;
        self.background.with_engine(move |engine, outbox| {
            let mut report = Report::default();
            let result = engine.run(&plane, &request.recipe, &request.options, &control, &mut report);
            report.describe_result(&request.recipe, &mut metadata);
            let result = result.map(|plane| Shown::new(plane, &metadata));
            outbox.send(move |state| state.receive_preview(request, result, metadata, report));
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

    fn control_with_glimpse(&self, request: &Request) -> Control {
        let (outbox, plane) = (self.background.outbox(), request.plane.clone());
        Control::showing_first(self.camera.region, move |glimpse, control| {
            let (start, plane) = (Instant::now(), plane.clone());
            outbox.send(move |state| {
                state.preview.running.iter_mut().for_each(|running| running.has_shown = true);
                if state.request().is_some_and(|wanted| wanted.plane.ptr_eq(&plane)) {
                    state.preview.glimpse = Some(glimpse);
                }
            });
            while start.elapsed() < REST_DELAY && control.is_wanted() {
                thread::sleep(Duration::from_millis(1));
            }
        })
    }

    pub fn cancel_preview(&mut self) {
        if let Some(running) = &self.preview.running {
            running.control.cancel();
            self.preview.error = Some(Error::Cancelled);
        }
    }

    fn receive_preview(&mut self, request: Request, result: Result<Shown>, metadata: Metadata, report: Report) {
        report.attempts.iter().for_each(|attempt| self.record_device(attempt.clone(), Some(&request)));
        let input = self.input.as_ref().filter(|input| request.plane.ptr_eq(&Arc::downgrade(&input.shown.plane)));
        let preview = &mut self.preview;
        preview.running = None;
        match (result, input) {
            (Err(Error::Cancelled), _) if preview.error == Some(Error::Cancelled) => {
                (preview.result, preview.glimpse) = (None, None)
            }
            (Err(Error::Cancelled), _) | (_, None) => preview.requested = None,
            (Ok(mut shown), Some(input)) => {
                // Of a user's kernel, nobody knows what the values mean until they are there.
                let has_own_window = match request.recipe.has_kernel() {
                    true => !input.shown.suits(&shown),
                    false => report.has_new_range,
                };
                if let Some(earlier) = preview.result.as_ref().filter(|earlier| earlier.has_own_window) {
                    shown.keep_adjustment(&earlier.shown);
                }
                let placements = report.placements.clone();
                preview.result =
                    Some(Outcome { shown, metadata, placements, has_own_window, request: request.clone() });
                (preview.glimpse, preview.report, preview.error) = (None, report, None);
                self.warm_up(request);
            }
            (Err(error), _) => {
                // While a kernel's source is broken, its last good image stays.
                preview
                    .result
                    .take_if(|earlier| !(request.recipe.has_kernel() && earlier.request.plane.ptr_eq(&request.plane)));
                (preview.glimpse, preview.report, preview.error) = (None, report, Some(error));
            }
        }
    }

    /// Has another worker build what the sliders may come to need.
    fn warm_up(&mut self, Request { recipe, options, .. }: Request) {
        let Some(sample_type) = self.input.as_ref().map(|input| input.shown.plane.sample_type()) else { return };
        let kind_of = |step: &Step| {
            let values = step
                .given()
                .map(|(_, value)| (discriminant(value), matches!(value, Value::Choice(_)).then_some(value)));
            format!("{} {:?}", step.name(), values.collect::<Vec<_>>())
        };
        let kinds =
            format!("{sample_type} {:?} {:?}", options.device, recipe.steps.iter().map(kind_of).collect::<Vec<_>>());
        if self.preview.warmed.as_ref().is_some_and(|(warmed, _)| *warmed == kinds) {
            return;
        }
        let (control, catalog) = (Arc::new(Control::default()), self.catalog.clone());
        self.preview.warmed.replace((kinds, control.clone())).inspect(|(_, earlier)| earlier.supersede());
        thread::spawn(move || Engine::new(catalog).warm_up(sample_type, &recipe, &options, &control));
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
        Some(
            [before, own.map_or(before, |result| result.shown.window)]
                .map(|window| Palette { window, look: self.look }),
        )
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
        let (input, Preview { glimpse, result, .. }) = (self.input.as_ref()?.shown.plane.size(), &self.preview);
        let placements =
            glimpse.as_ref().map(|glimpse| &glimpse.placements).or(result.as_ref().map(|result| &result.placements));
        let placements = placements.map_or(&[][..], Vec::as_slice);
        Some((placements.last().map_or(input, |last| last.to.page_size()), Frame::result_from_input(input, placements)))
    }
}
