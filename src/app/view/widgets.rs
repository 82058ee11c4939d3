//! Small parts that several panels share.

use eframe::egui::{Align2, Button, Color32, ComboBox, FontId, Grid, Label, Painter, Pos2, Response, Ui};

use crate::app::commands::Command;
use crate::app::state::State;
use crate::devices::{Device, Kind};
use crate::user_kernel::Severity;

pub fn command_button(ui: &mut Ui, state: &mut State, command: &Command) {
    obey(ui, state, command, Button::new(command.name));
}

pub fn command_toggle(ui: &mut Ui, state: &mut State, command: &Command, is_on: bool) {
    obey(ui, state, command, Button::selectable(is_on, command.name));
}

pub fn command_item(ui: &mut Ui, state: &mut State, command: &Command) {
    let shortcut = command.shortcut.map_or(String::new(), |shortcut| ui.ctx().format_shortcut(&shortcut));
    obey(ui, state, command, Button::new(command.name).shortcut_text(shortcut));
}

fn obey(ui: &mut Ui, state: &mut State, command: &Command, button: Button) {
    let shortcut = command.shortcut.map_or(String::new(), |keys| format!(" ({})", ui.ctx().format_shortcut(&keys)));
    let help = format!("{}{shortcut}", command.help);
    if ui
        .add_enabled((command.is_enabled)(state), button)
        .accessible_name(command.name)
        .on_hover_text(&help)
        .on_disabled_hover_text(&help)
        .clicked()
    {
        (command.run)(state);
    }
}

pub fn dropdown<T: Copy + PartialEq>(
    ui: &mut Ui,
    combo_box: ComboBox,
    chosen: &mut T,
    all: impl IntoIterator<Item = T>,
    name: impl Fn(T) -> String,
) -> Response {
    let combo_box = combo_box.selected_text(name(*chosen));
    let list = |ui: &mut Ui| {
        for one in all {
            ui.selectable_value(chosen, one, name(one));
        }
    };
    combo_box.show_ui(ui, list).response
}

/// The largest number up to `most` that is 1, 2 or 5 times a power of ten.
pub fn round_number(most: f64) -> f64 {
    let power = 10f64.powf(most.log10().floor());
    [5.0 * power, 2.0 * power].into_iter().find(|number| *number <= most).unwrap_or(power)
}

/// To four digits or so.
pub fn brief(value: f64) -> String {
    match value.abs() {
        0.0 | 1e3..1e7 => format!("{value:.0}"),
        1e-3..1e3 => format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string(),
        _ => format!("{value:.3e}"),
    }
}

/// A pixel's value with all its digits.
pub fn exact(value: f64) -> String {
    if value.is_finite() { format!("{:?}", value as f32).trim_end_matches(".0").into() } else { "missing".into() }
}

/// Legible on any image.
pub fn caption(painter: &Painter, position: Pos2, anchor: Align2, text: &str) {
    let galley = painter.layout_no_wrap(text.into(), FontId::proportional(13.0), Color32::WHITE);
    let rect = anchor.anchor_size(position, galley.size());
    painter.rect_filled(rect.expand(4.0), 3.0, Color32::from_black_alpha(170));
    painter.galley(rect.min, galley, Color32::WHITE);
}

pub fn names_and_values<Name: ToString>(ui: &mut Ui, id: &str, rows: impl IntoIterator<Item = (Name, String)>) {
    Grid::new(id).num_columns(2).show(ui, |ui| {
        for (name, value) in rows {
            ui.weak(name.to_string());
            ui.add(Label::new(value).wrap());
            ui.end_row();
        }
    });
}

pub fn warning(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.colored_label(ui.visuals().warn_fg_color, text.into())
}

pub fn severity_colour(ui: &Ui, severity: Severity) -> Color32 {
    match severity {
        Severity::Error => ui.visuals().error_fg_color,
        Severity::Warning => ui.visuals().warn_fg_color,
        Severity::Note => ui.visuals().weak_text_color(),
    }
}

/// A button for each device. Returns the one that is inspected, which is at first the one in use.
pub fn pick_device<'a>(ui: &mut Ui, state: &mut State, devices: &[&'a Device]) -> Option<&'a Device> {
    let in_use = state.preview.report.attempts.last().map(|attempt| &attempt.device.id);
    let find = |id: Option<&String>| devices.iter().find(|device| Some(&device.id) == id);
    let inspected = *find(state.inspected_device.as_ref()).or(find(in_use)).or(devices.first())?;
    for device in devices {
        let name =
            if device.kind == Kind::Builtin { device.id.clone() } else { format!("{} ({})", device.name(), device.id) };
        if ui.selectable_label(device.id == inspected.id, name).clicked() {
            state.inspected_device = Some(device.id.clone());
        }
    }
    Some(inspected)
}
