//! The toolbar, the banners under it, and the status line.

use std::time::Duration;

use eframe::egui::{Align, Button, Color32, ComboBox, Frame, Key, Label, Layout, Modifiers, Panel, ProgressBar, Ui};

use super::drawer::Tab;
use super::saving::Saved;
use super::state::{Message, State};
use crate::devices::{Device, DeviceChoice, Kind};
use crate::engine::DeviceReport;

/// How often progress is redrawn. An idle window is not redrawn at all.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(80);

pub fn toolbar(ui: &mut Ui, state: &mut State) {
    ui.add_space(3.0);
    ui.horizontal(|ui| {
        let has_result = state.preview.result.is_some() && state.preview.running.is_none();
        let commands = [
            ("Open", Key::O, None, true, "Opens images or a recipe. You can also drop them here. (Ctrl+O)"),
            (
                "Save",
                Key::S,
                Some(Saved::Data),
                state.input.is_some(),
                "Saves the result's values, for every page. (Ctrl+S)",
            ),
            ("Export", Key::E, Some(Saved::AsShown), has_result, "Saves this page in 8 bits, as it is shown. (Ctrl+E)"),
        ];
        for (name, key, saved, is_enabled, help) in commands {
            let pressed = is_enabled && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, key));
            if ui.add_enabled(is_enabled, Button::new(name)).on_hover_text(help).clicked() || pressed {
                state.ask_for_path(saved);
            }
        }
        ui.separator();
        device_dropdown(ui, state);
        let can_compare = state.input.is_some() && !state.recipe().steps.is_empty() && state.tasks.is_empty();
        let help = "Times these steps on every device, and measures each one's error.";
        if ui.add_enabled(can_compare, Button::new("Compare devices")).on_hover_text(help).clicked() {
            state.compare_devices();
        }
    });
    ui.add_space(2.0);
}

fn device_dropdown(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let automatic = match DeviceChoice::Auto.first(&listing, "Greyscope") {
        Ok(candidate) if listing.unanswered_drivers == 0 => format!("Auto: {}", candidate.device.name()),
        _ => "Auto: looking for devices".into(),
    };
    let choice_of = |device: &Device| DeviceChoice::Named(device.id.clone());
    let chosen = listing.devices.iter().find(|device| choice_of(device) == state.device);
    let label = ui.label("Device");
    let dropdown =
        ComboBox::from_id_salt("device").width(320.0).selected_text(chosen.map_or(&*automatic, Device::name));
    let dropdown = dropdown.show_ui(ui, |ui| {
        ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
        ui.selectable_value(&mut state.device, DeviceChoice::Auto, &automatic);
        for device in &listing.devices {
            let text = match device.kind {
                Kind::Builtin => "builtin  -  Greyscope's own, no OpenCL".into(),
                kind => format!(
                    "{}  -  {}, {kind}, {}  ({})",
                    device.name(),
                    device.facts.platform,
                    device.version(),
                    device.id
                ),
            };
            ui.selectable_value(&mut state.device, choice_of(device), text);
            if let Some(objection) = device.objection() {
                let substitute = listing.substitute("Greyscope", &[]).place();
                ui.colored_label(
                    ui.visuals().warn_fg_color,
                    format!("      {objection} Its work will go to {substitute}."),
                );
            }
        }
        for driver in &listing.broken_drivers {
            ui.colored_label(ui.visuals().warn_fg_color, driver.fallback().detail);
        }
    });
    dropdown.response.labelled_by(label.id);
}

pub fn banners(ui: &mut Ui, state: &mut State) {
    if let Some(story) = state.preview.report.fallback_story() {
        let [retry, show_log] = banner(ui, "fallback", ui.visuals().warn_fg_color, &story, ["Retry", "Show log"]);
        if show_log {
            let is_passed_over = |device: &&Device| device.name() == state.preview.report.fallbacks[0].device;
            let has_entry = |device: &&Device| state.device_entries.contains_key(&device.id);
            let passed_over = state
                .catalog
                .listing()
                .devices
                .iter()
                .filter(is_passed_over)
                .find(has_entry)
                .map(|device| device.id.clone());
            (state.tab, state.inspected_device) = (Tab::BuildLog, passed_over);
        }
        if retry {
            state.retry();
        }
    }
    let (colour, text) = match &state.message {
        None => return,
        Some(Message::Error(text)) => (ui.visuals().error_fg_color, text.clone()),
        Some(Message::Done(text, notices)) => {
            const MOST_NOTICES: usize = 8;
            let more = (notices.len() > MOST_NOTICES)
                .then(|| format!("There are {} more notices.", notices.len() - MOST_NOTICES));
            let lines: Vec<&str> =
                [text].into_iter().chain(notices.iter().take(MOST_NOTICES)).chain(&more).map(String::as_str).collect();
            (Color32::from_rgb(60, 170, 90), lines.join("\n"))
        }
    };
    if banner(ui, "message", colour, &text, ["Dismiss"]) == [true] {
        state.message = None;
    }
}

/// Returns which buttons were clicked. They are laid out from the right.
fn banner<const BUTTONS: usize>(
    ui: &mut Ui,
    id: &str,
    colour: Color32,
    text: &str,
    buttons: [&str; BUTTONS],
) -> [bool; BUTTONS] {
    let frame =
        Frame::side_top_panel(ui.style()).fill(ui.visuals().panel_fill.lerp_to_gamma(colour, 0.22)).inner_margin(8.0);
    let contents = |ui: &mut Ui| {
        let clicked = buttons.map(|name| ui.button(name).clicked());
        let text = eframe::egui::RichText::new(text).strong();
        ui.with_layout(Layout::top_down(Align::Min), |ui| ui.add(Label::new(text).wrap()));
        clicked
    };
    Panel::top(id)
        .frame(frame)
        .show(ui, |ui| ui.horizontal_top(|ui| ui.with_layout(Layout::right_to_left(Align::Min), contents).inner).inner)
        .inner
}

/// `pointer` is where the pointer is on the image, from 0 to 1 each way.
pub fn status(ui: &mut Ui, state: &mut State, pointer: Option<[f64; 2]>) {
    ui.horizontal(|ui| {
        ui.label(pointer.and_then(|pointer| readout(state, pointer)).unwrap_or_default());
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| activity(ui, state));
    });
}

fn readout(state: &State, [across, down]: [f64; 2]) -> Option<String> {
    let [before, after] = state.shown().map(|shown| {
        let (plane, size) = (&shown?.plane, shown?.plane.size());
        let (x, y) = ((across * size.width as f64) as usize, (down * size.height as f64) as usize);
        (x < size.width && y < size.height).then(|| (x, y, plane.value(x, y) as f32))
    });
    let value = |value: f32| {
        if value.is_finite() { format!("{value:?}").trim_end_matches(".0").to_owned() } else { "missing".into() }
    };
    let ((x, y, first), metadata) = (before?, &state.input.as_ref()?.metadata);
    let mut text = format!("x {x}, y {y}   before {}", value(first));
    text.extend(after.map(|(.., result)| format!(", after {}", value(result))));
    let [origin_x, origin_y] = metadata.origin.unwrap_or_default();
    text.extend(metadata.calibration.as_ref().map(|size| {
        format!(
            "   at {}, {} {}",
            ((x as f64 - origin_x) * size.x) as f32,
            ((y as f64 - origin_y) * size.y) as f32,
            size.unit
        )
    }));
    Some(text)
}

fn activity(ui: &mut Ui, state: &mut State) {
    let task = state.tasks.first().map(|task| (task.name, &task.control));
    if let Some((name, control)) = task.or(state.preview.running.as_ref().map(|(control, _)| ("Running", control))) {
        ui.ctx().request_repaint_after(PROGRESS_INTERVAL);
        let cancelled = ui.button("Cancel").clicked();
        ui.add(ProgressBar::new(control.progress()).desired_width(160.0).desired_height(10.0));
        ui.label(name);
        if cancelled {
            state.tasks.iter().for_each(|task| task.control.cancel());
            state.cancel_preview();
        }
    } else if state.is_loading {
        ui.label("Reading");
    } else if let Some(attempt @ DeviceReport { failure: None, device, .. }) = state.preview.report.attempts.last() {
        let check = if device.kind == Kind::Builtin { "by the reference" } else { "checked" };
        ui.label(format!("{}, {}, {check}", device.name(), attempt.cells()[4]));
    }
}
