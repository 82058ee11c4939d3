//! The window: it turns input into engine requests and draws one `State`. All waiting happens on other threads.

mod background;
mod bars;
mod canvas;
mod device_tasks;
mod dialogs;
mod display;
mod display_panel;
mod drawer;
mod images_panel;
mod layer;
mod opening;
mod preview;
mod saving;
mod state;
mod steps_panel;

use std::path::PathBuf;

use eframe::egui::{self, CentralPanel, Panel, ScrollArea, Ui};

use crate::devices::Launcher;
use crate::error::{Error, Result};
use crate::formats::remove_unfinished_files;
use canvas::Canvas;
use state::State;

pub struct Window {
    state: State,
    canvas: Canvas,
}

pub fn run(files: Vec<PathBuf>) -> Result<()> {
    let launcher = Launcher::for_this_process()?;
    let options = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default()
            .with_app_id("greyscope")
            .with_inner_size([1280.0, 800.0])
            .with_min_inner_size([900.0, 520.0])
            .with_drag_and_drop(true),
        event_loop_builder: Some(Box::new(|builder| {
            // winit delivers no file drops on Wayland, and XWayland does.
            if std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty()) {
                winit::platform::x11::EventLoopBuilderExtX11::with_x11(builder);
            }
        })),
        ..Default::default()
    };
    let ended = eframe::run_native(
        "Greyscope",
        options,
        Box::new(|creation| {
            let mut window = Window::new(&creation.egui_ctx, launcher);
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
    pub fn new(context: &egui::Context, launcher: Launcher) -> Self {
        let brighter_text = |style: &mut egui::Style| {
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(190)
        };
        context.style_mut_of(egui::Theme::Dark, brighter_text);
        Self { state: State::new(context, launcher), canvas: Canvas::default() }
    }

    /// Paths are then typed, as on a desktop that has no file dialog.
    pub fn without_system_dialogs(mut self) -> Self {
        self.state.has_system_dialogs = false;
        self
    }
}

impl eframe::App for Window {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let Self { state, canvas } = self;
        while let Some(update) = state.background.next_update() {
            update(state);
        }
        let dropped: Vec<PathBuf> =
            ui.input(|input| input.raw.dropped_files.iter().map(|file| file.path().into()).collect());
        state.open(dropped);

        Panel::top("toolbar").show(ui, |ui| bars::toolbar(ui, state));
        bars::banners(ui, state);
        Panel::bottom("status").show(ui, |ui| bars::status(ui, state, canvas.pointer));
        Panel::right("steps").resizable(true).default_size(300.0).size_range(280.0..=500.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                display_panel::show(ui, state);
                steps_panel::show(ui, state);
            });
        });
        Panel::bottom("drawer")
            .resizable(true)
            .default_size(190.0)
            .size_range(90.0..=600.0)
            .show(ui, |ui| drawer::show(ui, state));
        if !state.sources.is_empty() {
            Panel::left("images")
                .resizable(true)
                .default_size(200.0)
                .size_range(140.0..=400.0)
                .show(ui, |ui| images_panel::show(ui, state));
        }
        CentralPanel::default_margins().show(ui, |ui| canvas.show(ui, state));
        dialogs::show(ui, state);

        state.load_chosen_page();
        state.update_preview();
    }
}
