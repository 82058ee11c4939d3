//! The window: it turns input into engine requests and draws one `State`. All waiting happens on other threads.

mod background;
mod bound;
mod clipboard;
mod commands;
mod cuts;
mod derived;
mod detail;
mod device_tasks;
mod dialog;
mod display;
mod dropping;
mod editing;
mod exporting;
mod folder_run;
mod frame;
mod geometry;
mod input;
mod kernel_files;
mod measuring;
mod opening;
mod paging;
mod presets;
mod preview;
mod profile;
mod request;
mod saving;
mod settings;
mod source;
mod state;
mod thumbnails;
mod typed_path;
mod view;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::{self, Ui, ViewportCommand};

use crate::devices::Launcher;
use crate::engine::{Control, Engine};
use crate::error::{Error, Result};
use crate::formats::remove_unfinished_files;
use preview::Running;
use settings::SettingsFile;
use state::State;
use view::Views;

const ICON: &[u8] = include_bytes!("../../assets/icon.png");

/// The longest that a frame waits for a page or a result.
const MOST_WAIT: Duration = Duration::from_millis(30);

pub struct Window {
    state: State,
    views: Views,
    settings_file: SettingsFile,
}

pub fn run(files: Vec<PathBuf>) -> Result<()> {
    let launcher = Launcher::for_this_process()?;
    let settings_file = SettingsFile::read(dirs::config_dir().map(|folder| folder.join("greyscope/settings.toml")));
    let options = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default()
            .with_app_id("greyscope")
            .with_icon(eframe::icon_data::from_png_bytes(ICON).expect("the icon is a PNG"))
            .with_inner_size(settings_file.settings().layout.window.map(|side| side.clamp(520.0, 8000.0)))
            .with_min_inner_size([1000.0, 520.0])
            .with_drag_and_drop(true),
        #[cfg(target_os = "linux")]
        event_loop_builder: Some(Box::new(|builder| {
            // winit delivers no file drops on Wayland, and XWayland does.
            if std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty()) {
                winit::platform::x11::EventLoopBuilderExtX11::with_x11(builder);
            }
        })),
        // A shade on the screen is then exactly the one that is exported.
        dithering: false,
        ..Default::default()
    };
    let ended = eframe::run_native(
        "Greyscope",
        options,
        Box::new(|creation| {
            let mut window = Window::with_settings(&creation.egui_ctx, launcher, settings_file);
            window.state.open(files);
            Ok(Box::new(window))
        }),
    );
    // A save that is still under way must not begin another file before the process ends.
    std::mem::forget(remove_unfinished_files());
    ended.map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit(": ").next().unwrap_or_default().trim_end_matches('.');
        Error::Failed(format!(
            "Cannot open the window: {cause}. `greyscope --help` lists commands that need no display."
        ))
    })
}

impl Window {
    pub fn new(context: &egui::Context, launcher: Launcher, settings_path: PathBuf) -> Self {
        Self::with_settings(context, launcher, SettingsFile::read(Some(settings_path)))
    }

    fn with_settings(context: &egui::Context, launcher: Launcher, settings_file: SettingsFile) -> Self {
        view::style(context);
        Self { state: State::new(context, launcher, settings_file.settings()), views: Views::default(), settings_file }
    }

    /// Paths are then typed, as on a desktop that has no file dialog.
    pub fn without_system_dialogs(mut self) -> Self {
        self.state.has_system_dialogs = false;
        self
    }

    /// Has the window's engine do some work, with progress and Cancel in the status line.
    pub fn start_task(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&Engine, &Control) -> Result<()> + Send + 'static,
    ) {
        self.state.start_task(name, false, |engine, control, _| work(engine, control));
    }
}

impl eframe::App for Window {
    fn clear_color(&self, visuals: &egui::Visuals) -> [f32; 4] {
        visuals.window_fill.to_normalized_gamma_f32()
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let Self { state, views, settings_file } = self;
        while let Some(update) = state.background.next_update() {
            update(state);
        }
        state.take_drops();
        if ui.input(|input| input.viewport().close_requested()) && !state.may_close && !state.unsaved_work().is_empty()
        {
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
            state.ask_before_quitting();
        }
        state.obey_keys();
        state.play();

        views.show(ui, state);

        // A drag or a typed word is one change, once it has ended.
        if !ui.input(|input| input.pointer.any_down()) && !ui.ctx().text_edit_focused() {
            state.history.note(&state.steps);
            settings_file.keep(state.settings());
        }
        state.load_chosen_page();
        state.update_preview();
    }
}

impl State {
    /// Starts what this frame's input calls for. What is ready within moments is drawn now, and not a frame later.
    fn catch_up(&mut self) {
        let start = Instant::now();
        let was_loading = self.is_loading;
        self.load_chosen_page();
        self.wait_until(start + MOST_WAIT, |state| was_loading || !state.is_loading);
        self.update_preview();
        let is_awaited = |running: &Running| running.start >= start && !running.has_shown;
        let is_quick = self.preview.is_quick && self.has_steps();
        self.wait_until(start + MOST_WAIT, |state| {
            !is_quick || !state.preview.running.as_ref().is_some_and(is_awaited)
        });
    }

    fn wait_until(&mut self, deadline: Instant, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            let Some(update) = self.background.update_before(deadline) else { return };
            update(self);
        }
    }
}
