//! What the window remembers from one run to the next.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

use super::editing::EditedStep;
use super::state::State;
use crate::devices::DeviceChoice;
use crate::formats::write_atomically;
use crate::steps::Recipe;

const VERSION: i64 = 1;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

/// How before and after share the canvas.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Split,
    SideBySide,
    After,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tab {
    #[default]
    Timing,
    BuildLog,
    Profile,
    Motion,
    KernelEditor,
    Folder,
    Devices,
}

/// Sizes are in points.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub theme: Theme,
    pub zoom: f32,
    pub window: [f32; 2],
    pub images_width: f32,
    pub steps_width: f32,
    pub drawer_height: f32,
    pub are_images_open: bool,
    pub are_steps_open: bool,
    pub is_drawer_open: bool,
    pub tab: Tab,
    pub mode: Mode,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            theme: Theme::System,
            zoom: 1.0,
            window: [1280.0, 720.0],
            images_width: 230.0,
            steps_width: 290.0,
            drawer_height: 220.0,
            are_images_open: false,
            are_steps_open: true,
            is_drawer_open: false,
            tab: Tab::Timing,
            mode: Mode::Split,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: i64,
    /// An ID, or none for Auto.
    pub device: Option<String>,
    pub recent: Vec<PathBuf>,
    /// As a recipe file has it, with the places of the steps that are switched off.
    recipe: String,
    steps_off: Vec<usize>,
    pub layout: Layout,
}

impl Default for Settings {
    fn default() -> Self {
        let (device, recent, steps_off, layout) = Default::default();
        let recipe = Recipe { steps: vec!["scale-up2".parse().expect("it is a step")] }.to_toml();
        Self { version: VERSION, device, recent, recipe, steps_off, layout }
    }
}

impl Settings {
    pub fn steps(&self) -> Vec<EditedStep> {
        let steps = Recipe::from_toml(&self.recipe, "the settings").unwrap_or_default().steps.into_iter().enumerate();
        steps.map(|(index, step)| EditedStep { step, is_on: !self.steps_off.contains(&index) }).collect()
    }
}

impl State {
    pub fn settings(&self) -> Settings {
        Settings {
            version: VERSION,
            device: if let DeviceChoice::Named(id) = &self.device { Some(id.clone()) } else { None },
            recent: self.recent.iter().filter(|path| path.to_str().is_some()).cloned().collect(),
            recipe: Recipe { steps: self.steps.iter().map(|edited| edited.step.clone()).collect() }.to_toml(),
            steps_off: (0..self.steps.len()).filter(|&index| !self.steps[index].is_on).collect(),
            layout: self.layout.clone(),
        }
    }
}

pub struct SettingsFile {
    latest: Settings,
    writer: Option<(Sender<Settings>, JoinHandle<()>)>,
}

impl SettingsFile {
    /// A newer Greyscope's file is left as it is. A damaged one gives the defaults.
    pub fn read(path: Option<PathBuf>) -> Self {
        let text = path.as_ref().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let version = text.parse::<toml::Table>().ok().and_then(|table| table.get("version")?.as_integer());
        let writer = path.filter(|_| version <= Some(VERSION)).map(|path| {
            let (sender, changes) = mpsc::channel::<Settings>();
            let write = move || {
                while let Ok(first) = changes.recv() {
                    let text = toml::to_string(&changes.try_iter().last().unwrap_or(first)).expect("settings are TOML");
                    // Without a place for settings, the window still works.
                    fs::create_dir_all(path.with_file_name("")).ok();
                    write_atomically(&path, text.as_bytes(), true).ok();
                }
            };
            (sender, thread::spawn(write))
        });
        Self { latest: toml::from_str(&text).unwrap_or_default(), writer }
    }

    pub fn settings(&self) -> &Settings {
        &self.latest
    }

    pub fn keep(&mut self, settings: Settings) {
        if let Some((changes, _)) = self.writer.as_ref().filter(|_| settings != self.latest) {
            changes.send(settings.clone()).ok();
            self.latest = settings;
        }
    }
}

impl Drop for SettingsFile {
    fn drop(&mut self) {
        if let Some((changes, writer)) = self.writer.take() {
            drop(changes);
            writer.join().ok();
        }
    }
}
