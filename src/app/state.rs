//! Everything that the window shows.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::Context;

use super::background::{Background, Outbox};
use super::cuts::Cuts;
use super::derived::Derived;
use super::dialog::Dialog;
use super::display::Display;
use super::dropping::Drops;
use super::editing::{EditedStep, History};
use super::folder_run::FolderRun;
use super::frame::Camera;
use super::input::{Choice, Input};
use super::kernel_files::KernelFiles;
use super::measuring::Measuring;
use super::paging::{Playback, View};
use super::preview::Preview;
use super::request::Request;
use super::settings::{Layout, Settings, Tab};
use super::source::Source;
use super::thumbnails::Thumbnails;
use super::typed_path::Entry;
use crate::devices::{Catalog, DeviceChoice, Launcher};
use crate::engine::{Control, DeviceReport, Engine, Options};
use crate::error::{Error, Result};
use crate::figure::Figure;
use crate::formats::Output;
use crate::picture::{Plane, SampleType};
use crate::steps::Recipe;

/// Something that the user started and can cancel.
pub struct Task {
    pub name: &'static str,
    pub control: Arc<Control>,
    /// Whether quitting would leave files unwritten.
    pub writes: bool,
}

#[derive(Clone, PartialEq)]
pub enum Message {
    Error(String),
    /// With what there is to remark on it.
    Done(String, Vec<String>),
    /// On a file that was just opened. The list of images keeps them.
    Notes(Vec<String>),
}

impl Message {
    pub fn saved(paths: &[PathBuf], remarks: Vec<String>) -> Self {
        Self::Done(format!("Saved {}.", Output::describe_paths(paths)), remarks)
    }
}

/// A device's latest timing and build log.
pub struct DeviceEntry {
    pub report: DeviceReport,
    /// What it was doing, unless it only built a kernel.
    pub request: Option<Request>,
}

/// One device's result less the baseline's. It stands in for the result on the canvas.
pub struct Difference {
    pub title: String,
    pub plane: Arc<Plane>,
}

pub struct State {
    pub context: Context,
    pub background: Background,
    pub catalog: Arc<Catalog>,
    pub has_system_dialogs: bool,
    pub layout: Layout,

    pub sources: Vec<Source>,
    pub recent: Vec<PathBuf>,
    pub chosen: Option<Choice>,
    pub is_loading: bool,
    pub input: Option<Input>,
    pub thumbnails: Thumbnails,
    pub drops: Drops,

    pub steps: Vec<EditedStep>,
    /// The one whose parameters are shown.
    pub open_step: Option<usize>,
    pub history: History,
    /// The steps as they were when they or their result were last saved or loaded.
    pub saved_steps: Vec<EditedStep>,
    pub kernels: KernelFiles,
    pub device: DeviceChoice,
    /// None leaves it to the steps.
    pub output_type: Option<SampleType>,
    pub preview: Preview,

    pub camera: Camera,
    pub view: View,
    /// Where the result has other slices than the input, the one that the user has chosen.
    pub result_slice: Option<usize>,
    pub playback: Option<Playback>,
    pub display: Display,
    pub measuring: Measuring,
    pub cuts: Cuts,
    /// What the user has chosen in the dialog for exporting.
    pub figure: Figure,

    /// By device ID.
    pub device_entries: BTreeMap<String, DeviceEntry>,
    pub self_tests: BTreeMap<String, String>,
    /// The ID of the device whose log or details the drawer shows.
    pub inspected_device: Option<String>,
    pub difference: Option<Difference>,

    pub folder_run: Option<FolderRun>,
    pub tasks: Vec<Task>,
    /// The first is shown, and the others wait their turn.
    pub dialogs: VecDeque<Dialog>,
    pub is_asking_system: bool,
    /// Of the folder in the dialog for typing a path.
    pub listing: Derived<PathBuf, Vec<Entry>>,
    pub message: Option<Message>,
    pub may_close: bool,
}

impl State {
    pub fn new(context: &Context, launcher: Launcher, settings: &Settings) -> Self {
        let repainted = context.clone();
        let catalog = Catalog::discover(launcher, Options::DEFAULT_TIMEOUT, move || repainted.request_repaint());
        context.set_zoom_factor(settings.layout.zoom.clamp(0.5, 4.0));
        Self {
            context: context.clone(),
            background: Background::new(context, catalog.clone()),
            catalog,
            has_system_dialogs: true,
            layout: settings.layout.clone(),
            sources: Vec::new(),
            recent: settings.recent.clone(),
            chosen: None,
            is_loading: false,
            input: None,
            thumbnails: Thumbnails::default(),
            drops: Drops::default(),
            open_step: settings.steps().len().checked_sub(1),
            steps: settings.steps(),
            history: History::new(settings.steps()),
            saved_steps: settings.steps(),
            kernels: KernelFiles::default(),
            device: settings.device.clone().map_or(DeviceChoice::Auto, DeviceChoice::Named),
            output_type: None,
            preview: Preview::default(),
            camera: Camera::default(),
            view: View::Page,
            result_slice: None,
            playback: None,
            display: Display::default(),
            cuts: Cuts::default(),
            figure: Figure::default(),
            measuring: Measuring::default(),
            device_entries: BTreeMap::new(),
            self_tests: BTreeMap::new(),
            inspected_device: None,
            difference: None,
            folder_run: None,
            tasks: Vec::new(),
            dialogs: VecDeque::new(),
            is_asking_system: false,
            listing: Derived::default(),
            message: None,
            may_close: false,
        }
    }

    pub fn recipe(&self) -> Recipe {
        Recipe {
            steps: self
                .steps
                .iter()
                .filter(|edited| edited.is_on)
                .map(|edited| self.kernels.attach(&edited.step))
                .collect(),
        }
    }

    pub fn has_steps(&self) -> bool {
        self.steps.iter().any(|edited| edited.is_on)
    }

    pub fn options(&self) -> Options {
        Options { device: self.device.clone(), output_type: self.output_type, ..Options::default() }
    }

    pub fn open_tab(&mut self, tab: Tab) {
        (self.layout.tab, self.layout.is_drawer_open) = (tab, true);
    }

    /// It has progress and Cancel in the status line until `end_task`.
    pub fn add_task(&mut self, name: &'static str, writes: bool) -> Arc<Control> {
        let control = Arc::new(Control::default());
        self.tasks.push(Task { name, control: control.clone(), writes });
        control
    }

    pub fn end_task(&mut self, control: &Arc<Control>, ended: Result<()>) {
        self.tasks.retain(|task| !Arc::ptr_eq(&task.control, control));
        self.show_if_error(ended);
    }

    /// On the thread of the engine that the preview uses.
    pub fn start_task(
        &mut self,
        name: &'static str,
        writes: bool,
        work: impl FnOnce(&Engine, &Control, &Outbox) -> Result<()> + Send + 'static,
    ) {
        let control = self.add_task(name, writes);
        let own_control = control.clone();
        self.cuts.interrupt();
        self.background.with_engine(
            move |engine, outbox| work(engine, &control, outbox),
            move |state, ended| state.end_task(&own_control, ended),
        );
    }

    pub fn show_if_error(&mut self, result: Result<()>) {
        if let Some(error) = result.err().filter(|error| *error != Error::Cancelled) {
            self.message = Some(Message::Error(error.to_string()));
        }
    }

    /// What quitting now would lose, as sentences.
    pub fn unsaved_work(&self) -> Vec<String> {
        let result = self.input.as_ref().filter(|_| self.steps != self.saved_steps && self.has_steps());
        let result = result.map(|input| format!("The result for {} has not been saved.", input.source.name()));
        let pasted = self.sources.iter().filter(|source| source.is_unsaved()).map(Source::why_unsaved);
        let tasks = self.tasks.iter().filter(|task| task.writes).map(|task| format!("{} has not finished.", task.name));
        result.into_iter().chain(pasted).chain(self.kernels.unsaved()).chain(tasks).collect()
    }
}
