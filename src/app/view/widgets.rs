//! Small parts that several panels share.

use eframe::egui::{
    Align, Button, Color32, ComboBox, Grid, Label, Layout, Response, RichText, TextFormat, TextStyle, Ui,
    text::LayoutJob, vec2,
};
use lucide_icons::Icon;

use super::theme::{ACCENT, ROW};
use crate::app::commands::Command;
use crate::app::state::State;
use crate::devices::{Device, Kind};
use crate::figure::shortened;
use crate::user_kernel::Severity;

pub fn icon(icon: Icon) -> RichText {
    RichText::new(icon.unicode()).size(15.0)
}

/// It has a frame only under the pointer, or while it is on.
fn bare_button(picture: Icon, is_on: bool) -> Button<'static> {
    Button::selectable(is_on, icon(picture)).min_size(vec2(ROW + 2.0, ROW))
}

pub fn icon_button(ui: &mut Ui, picture: Icon, name: &str) -> Response {
    with_tight_padding(ui, |ui| ui.add(bare_button(picture, false))).accessible_name(name).on_hover_text(name)
}

fn with_tight_padding<T>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> T) -> T {
    let usual = std::mem::replace(&mut ui.spacing_mut().button_padding, vec2(4.0, 2.0));
    let added = add(ui);
    ui.spacing_mut().button_padding = usual;
    added
}

/// For the action that is likeliest to be wanted.
pub fn primary_button(text: &str) -> Button<'static> {
    Button::new(RichText::new(text).color(Color32::WHITE)).fill(ACCENT)
}

pub fn command_button(ui: &mut Ui, state: &mut State, command: &Command) {
    obey(ui, state, command, Button::new(command.name));
}

pub fn command_icon(ui: &mut Ui, state: &mut State, command: &Command, picture: Icon, is_on: bool) {
    with_tight_padding(ui, |ui| obey(ui, state, command, bare_button(picture, is_on)));
}

pub fn command_item(ui: &mut Ui, state: &mut State, command: &Command) {
    let shortcut = command.shortcut.map_or(String::new(), |shortcut| ui.ctx().format_shortcut(&shortcut));
    obey(ui, state, command, Button::new(command.name).shortcut_text(shortcut));
}

pub fn obey(ui: &mut Ui, state: &mut State, command: &Command, button: Button) {
    let tooltip = |ui: &mut Ui| {
        let keys = command.shortcut.map_or(String::new(), |keys| format!("  ({})", ui.ctx().format_shortcut(&keys)));
        ui.strong(format!("{}{keys}", command.name));
        ui.label(command.help);
    };
    let response = ui.add_enabled((command.is_enabled)(state), button).accessible_name(command.name);
    if response.on_hover_ui(tooltip).on_disabled_hover_ui(tooltip).clicked() {
        (command.run)(state);
    }
}

/// A row whose first part is laid out from the right, and whose second takes the room that is left.
pub fn right_then_left<Shared: ?Sized>(
    ui: &mut Ui,
    shared: &mut Shared,
    right: impl FnOnce(&mut Ui, &mut Shared),
    left: impl FnOnce(&mut Ui, &mut Shared),
) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            right(ui, shared);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| left(ui, shared));
        });
    });
}

/// An entry of a list, as wide as there is room.
pub fn list_entry(ui: &mut Ui, is_chosen: bool, name: &str) -> Response {
    let width = ui.available_width();
    let text = fitted(ui, name, width - 2.0 * ui.spacing().button_padding.x - 2.0);
    let button = Button::selectable(is_chosen, text).right_text("").truncate().min_size(vec2(width, ROW));
    ui.add(button).accessible_name(name)
}

/// The name, cut in the middle to this width.
pub fn fitted(ui: &Ui, name: &str, width: f32) -> String {
    const MOST_LETTERS: usize = 200;
    let font = TextStyle::Body.resolve(ui.style());
    let width_of =
        |text: &str| text.chars().map(|letter| ui.fonts_mut(|it| it.glyph_width(&font, letter))).sum::<f32>();
    let mut letters = name.chars().count().min(MOST_LETTERS);
    while letters > 3 && width_of(&shortened(name, letters)) > width {
        letters -= 1;
    }
    shortened(name, letters)
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// For a button with two lines.
pub fn title_and_detail(ui: &Ui, title: &str, detail: &str) -> LayoutJob {
    let format = |style: TextStyle, colour: Color32| TextFormat::simple(style.resolve(ui.style()), colour);
    let mut text = LayoutJob::default();
    text.append(&format!("{title}\n"), 0.0, format(TextStyle::Body, ui.visuals().text_color()));
    text.append(detail, 0.0, format(TextStyle::Small, ui.visuals().weak_text_color()));
    text
}

pub fn small_print(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).small().weak()).wrap())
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

/// A row of a form's grid.
pub fn form_choice<T: Copy + PartialEq>(ui: &mut Ui, name: &str, chosen: &mut T, all: &[(T, &str)]) {
    let label = ui.label(name);
    let text = |wanted: T| all.iter().find(|(one, _)| *one == wanted).map_or("", |(_, text)| text).into();
    let combo_box = ComboBox::from_id_salt(name).width(200.0);
    dropdown(ui, combo_box, chosen, all.iter().map(|(one, _)| *one), text).labelled_by(label.id);
    ui.end_row();
}

/// A pixel's value with all its digits.
pub fn exact(value: f64) -> String {
    if value.is_finite() { format!("{:?}", value as f32).trim_end_matches(".0").into() } else { "missing".into() }
}

pub fn names_and_values<Name: ToString>(ui: &mut Ui, id: &str, rows: impl IntoIterator<Item = (Name, String)>) {
    Grid::new(id).num_columns(2).min_row_height(16.0).show(ui, |ui| {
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
