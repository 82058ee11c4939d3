//! What is going on, or how long the last run took.

use std::time::Duration;

use eframe::egui::{Label, ProgressBar, Ui};

use crate::app::state::State;
use crate::devices::{DeviceChoice, Kind};
use crate::engine::DeviceReport;

/// How often progress is redrawn. An idle window is not redrawn at all.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// Shorter runs get no bar, which would only flicker while pages are turned.
const QUIET_TIME: Duration = Duration::from_millis(150);

pub fn show(ui: &mut Ui, state: &mut State) {
    let long_run = state.preview.running.as_ref().filter(|running| running.start.elapsed() >= QUIET_TIME);
    if let Some(task) = state.tasks.last() {
        let activity = task.control.compiling().unwrap_or(task.name.into());
        if progress(ui, &activity, task.control.progress()) {
            task.control.cancel();
        }
    } else if let Some(running) = long_run {
        let activity = running.control.compiling().unwrap_or("Running".into());
        if progress(ui, &activity, running.control.progress()) {
            state.cancel_preview();
        }
    } else if let Some(done) = state.cuts.progress() {
        if progress(ui, "Reading through the stack", done) {
            state.cuts.interrupt();
            state.cuts.pause();
        }
    } else if state.is_loading {
        ui.label("Reading");
    } else {
        last_run(ui, state);
    }
}

fn last_run(ui: &mut Ui, state: &State) {
    let is_current = state.preview.running.is_none() && state.is_preview_settled() && state.shows_chosen_page();
    if !is_current && state.input.is_some() {
        ui.ctx().request_repaint_after(QUIET_TIME);
    }
    let Some(attempt @ DeviceReport { failure: None, device, kernels, .. }) = state.preview.report.attempts.last()
    else {
        return;
    };
    let check = match device.kind {
        // The report is of another page or of other steps.
        _ if !is_current => "",
        Kind::Builtin => ", by the reference",
        _ if kernels.is_empty() => ", checked",
        _ => ", unchecked",
    };
    let is_chosen = state.device == DeviceChoice::Named(device.id.clone());
    let place = if is_chosen { String::new() } else { format!(" on {}", device.name()) };
    ui.add(Label::new(format!("{}{place}{check}", attempt.cells()[4])).truncate());
}

/// Returns whether the user cancelled.
fn progress(ui: &mut Ui, activity: &str, done: f32) -> bool {
    ui.ctx().request_repaint_after(PROGRESS_INTERVAL);
    ui.add(ProgressBar::new(done).desired_width(90.0).desired_height(6.0));
    let is_cancelled = ui.button("Cancel").clicked();
    ui.add(Label::new(activity).truncate());
    is_cancelled
}
