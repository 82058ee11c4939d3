//! Everything that the window shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use eframe::egui::Context;

use super::background::{Background, Outbox};
use super::dialogs::Dialog;
use super::display::Shown;
use super::drawer::Tab;
use super::opening::{Input, Source};
use super::preview::{Preview, Request};
use crate::devices::{Catalog, DeviceChoice, Launcher};
use crate::engine::{Control, DeviceReport, Engine, Options};
use crate::error::{Error, Result};
use crate::picture::Notice;
use crate::steps::{Recipe, Step};

pub struct EditedStep {
    pub step: Step,
    pub is_on: bool,
}

/// Something that the user started and can cancel.
pub struct Task {
    pub name: &'static str,
    pub control: Arc<Control>,
}

pub enum Message {
    Error(String),
    Done(String, Vec<Notice>),
}

/// A device's latest timing and build log.
pub struct DeviceEntry {
    pub report: DeviceReport,
    /// What it was doing.
    pub request: Request,
}

pub struct State {
    pub background: Background,
    pub catalog: Arc<Catalog>,
    pub has_system_dialogs: bool,

    pub sources: Vec<Source>,
    /// The source and page that the user wants to see.
    pub chosen: Option<(Source, usize)>,
    pub is_loading: bool,
    pub input: Option<Input>,

    pub steps: Vec<EditedStep>,
    pub device: DeviceChoice,
    pub preview: Preview,

    /// By device ID.
    pub device_entries: BTreeMap<String, DeviceEntry>,
    pub self_tests: BTreeMap<String, String>,
    pub tab: Tab,
    /// The ID of the device whose log or details the drawer shows.
    pub inspected_device: Option<String>,

    pub tasks: Vec<Task>,
    pub dialog: Option<Dialog>,
    pub message: Option<Message>,
}

impl State {
    pub fn new(context: &Context, launcher: Launcher) -> Self {
        let repainted = context.clone();
        let catalog = Catalog::discover(launcher, Options::DEFAULT_TIMEOUT, move || repainted.request_repaint());
        Self {
            background: Background::new(context, Engine::new(catalog.clone())),
            catalog,
            has_system_dialogs: true,
            sources: Vec::new(),
            chosen: None,
            is_loading: false,
            input: None,
            steps: vec![EditedStep { step: Step::named("scale-up2").expect("it is a step"), is_on: true }],
            device: DeviceChoice::Auto,
            preview: Preview::default(),
            device_entries: BTreeMap::new(),
            self_tests: BTreeMap::new(),
            tab: Tab::Timing,
            inspected_device: None,
            tasks: Vec::new(),
            dialog: None,
            message: None,
        }
    }

    pub fn recipe(&self) -> Recipe {
        Recipe { steps: self.steps.iter().filter(|edited| edited.is_on).map(|edited| edited.step.clone()).collect() }
    }

    /// The input and the result, as far as they are there.
    pub fn shown(&self) -> [Option<&Shown>; 2] {
        [self.input.as_ref().map(|input| &input.shown), self.preview.result.as_ref()]
    }

    /// Runs `work` on the engine's thread, with progress and Cancel in the status bar.
    pub fn start_task(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&mut Engine, &Control, &Outbox) -> Result<()> + Send + 'static,
    ) {
        let control = Arc::new(Control::default());
        self.tasks.push(Task { name, control: control.clone() });
        self.background.with_engine(move |engine, outbox| {
            let ended = work(engine, &control, outbox);
            outbox.send(move |state| {
                state.tasks.remove(0);
                state.show_if_error(ended);
            });
        });
    }

    pub fn show_if_error(&mut self, result: Result<()>) {
        if let Some(error) = result.err().filter(|error| *error != Error::Cancelled) {
            self.message = Some(Message::Error(error.to_string()));
        }
    }
}
