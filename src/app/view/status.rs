//! The status line: what is under the pointer, and what is going on.

use std::time::Duration;

use eframe::egui::{Align, Label, Layout, ProgressBar, Ui};

use super::widgets::{brief, exact};
use crate::app::state::State;
use crate::devices::Kind;
use crate::engine::DeviceReport;

/// How often progress is redrawn. An idle window is not redrawn at all.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            activity(ui, state);
            let readout = Label::new(readout(state).unwrap_or_default()).truncate();
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(readout));
        });
    });
}

fn readout(state: &State) -> Option<String> {
    let (point, planes) = (state.measuring.pointer?, state.measured_planes());
    let [x, y] = planes.first()?.0.pixel_at(point)?;
    let mut text = format!("x {x}, y {y}   before {}", exact(planes[0].0.value(x, y)));
    let after =
        planes.get(1).and_then(|(plane, frame)| plane.pixel_at(frame.map(point)).map(|[x, y]| plane.value(x, y)));
    text.extend(after.map(|value| {
        format!(", {} {}", if state.difference.is_some() { "difference" } else { "after" }, exact(value))
    }));
    let [left, top] = state.input.as_ref()?.metadata.origin.unwrap_or_default();
    let position = state.calibration().map(|size| ((x as f64 - left) * size.x, (y as f64 - top) * size.y, size.unit));
    text.extend(position.map(|(x, y, unit)| format!("   at {}, {} {unit}", brief(x), brief(y))));
    Some(text)
}

fn activity(ui: &mut Ui, state: &mut State) {
    let task = state.tasks.last().map(|task| (task.name, &task.control));
    if let Some((name, control)) = task.or(state.preview.running.as_ref().map(|running| ("Running", &running.control)))
    {
        ui.ctx().request_repaint_after(PROGRESS_INTERVAL);
        let cancelled = ui.button("Cancel").clicked();
        ui.add(ProgressBar::new(control.progress()).desired_width(160.0).desired_height(10.0));
        ui.label(control.compiling().unwrap_or(name.into()));
        match task {
            _ if !cancelled => {}
            Some((_, control)) => control.cancel(),
            None => state.cancel_preview(),
        }
    } else if state.is_loading {
        ui.label("Reading");
    } else if !state.is_preview_settled() {
        // The last report is of another page or of other steps, and the next run starts when this frame ends.
        ui.ctx().request_repaint();
    } else if let Some(attempt @ DeviceReport { failure: None, device, kernels, .. }) =
        state.preview.report.attempts.last()
    {
        let check = match device.kind {
            Kind::Builtin => "by the reference",
            _ if kernels.is_empty() => "checked",
            _ => "unchecked",
        };
        ui.label(format!("{}, {}, {check}", device.name(), attempt.cells()[4]));
    }
}
