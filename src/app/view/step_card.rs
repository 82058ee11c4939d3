//! One step: its title, and either its parameters or a summary of them.

use eframe::egui::{Button, Checkbox, CursorIcon, Grid, Label, RichText, Role, Sense, Ui, WidgetInfo};
use lucide_icons::Icon;

use super::parameter_row::{self, Surroundings, title_of, with_unit};
use super::theme::ROW;
use super::widgets::{fitted, icon, icon_button, right_then_left, small_print};
use crate::app::dialog::Dialog;
use crate::app::dropping::FileField;
use crate::app::state::State;
use crate::error::file_name;
use crate::figure::brief;
use crate::steps::{Parameter, Step, Value};

pub enum Edit {
    Remove,
    /// To this place in the list.
    Move(usize),
}

/// The place of the step that is being dragged.
pub struct Dragged(pub usize);

pub fn show(ui: &mut Ui, state: &mut State, index: usize) -> Option<Edit> {
    let mut step = state.steps[index].step.clone();
    let is_open = state.open_step == Some(index);
    let edit = title_row(ui, state, index, &step, is_open);
    let kernel = state.kernels.of(&step).cloned();
    match (step.kernel_file(), kernel) {
        (Some(file), None) => {
            if ui.button("Allow it to run").clicked() {
                state.ask(Dialog::AllowKernels(vec![file.into()]));
            }
        }
        _ if !is_open => summary(ui, state, index),
        (_, Some(kernel)) => {
            let attached = state.kernels.attach(&step);
            grid().show(ui, |ui| parameter_row::of_kernel(ui, &kernel, &attached, &mut step));
        }
        _ if step.declaration.parameters.is_empty() => drop(small_print(ui, step.declaration.help)),
        _ => drop(grid().show(ui, |ui| parameters(ui, state, index, &mut step))),
    }
    state.steps[index].step = step;
    edit
}

fn grid() -> Grid {
    Grid::new("parameters").num_columns(2).min_col_width(58.0)
}

fn title_row(ui: &mut Ui, state: &mut State, index: usize, step: &Step, is_open: bool) -> Option<Edit> {
    let mut edit = None;
    let title = step.kernel_file().map_or(step.declaration.title.into(), file_name);
    let buttons = |ui: &mut Ui, state: &mut State| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for (picture, name, is_offered, effect) in [
            (Icon::X, "Remove", true, Edit::Remove),
            (Icon::ArrowDown, "Move down", is_open && index + 1 < state.steps.len(), Edit::Move(index + 1)),
            (Icon::ArrowUp, "Move up", is_open && index > 0, Edit::Move(index.saturating_sub(1))),
        ] {
            if is_offered && icon_button(ui, picture, name).clicked() {
                edit = Some(effect);
            }
        }
    };
    right_then_left(ui, state, buttons, |ui, state| {
        ui.spacing_mut().item_spacing.x = 3.0;
        let grip = ui.add(Label::new(icon(Icon::GripVertical).weak()).selectable(false).sense(Sense::drag()));
        grip.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Drag {}", step.name())));
        grip.on_hover_cursor(CursorIcon::Grab).on_hover_text("Drag to reorder.").dnd_set_drag_payload(Dragged(index));
        let is_on = &mut state.steps[index].is_on;
        ui.add(Checkbox::without_text(is_on)).accessible_name(format!("Use {}", step.name()));

        // An open step needs the arrow's room for its buttons.
        let arrow_width = if is_open { 0.0 } else { 20.0 };
        let text = RichText::new(fitted(ui, &title, ui.available_width() - arrow_width));
        let text = if *is_on { text.strong() } else { text.weak() };
        let arrow = icon(Icon::ChevronRight).size(12.0).weak();
        let button = if is_open { Button::new(text).gap(0.0) } else { Button::new((text, arrow)) };
        let button = button.frame(false).right_text("");
        let button = ui.add(button.min_size([ui.available_width(), ROW].into())).accessible_name(&title);
        if button.on_hover_text(format!("{}: {}", step.name(), step.declaration.help)).clicked() {
            state.open_step = (!is_open).then_some(index);
        }
    });
    edit
}

/// One that has been set stays in sight, because it may be what the step fails on.
fn is_shown(state: &State, step: &Step, parameter: &Parameter, value: &Value) -> bool {
    *value != parameter.default || state.input.as_ref().is_none_or(|input| (parameter.applies)(step, input.info()))
}

/// What `auto` came to, for the channel that is selected.
fn chosen(state: &State, index: usize, parameter: &Parameter) -> Option<f64> {
    let place = state.steps[..=index].iter().filter(|edited| edited.is_on).count();
    let edited = &state.steps[index];
    let channel = state.input.as_ref()?.position.c + 1;
    let of_parameter = state.preview.report.chosen.iter().filter(|chosen| {
        edited.is_on && (chosen.step, chosen.name, chosen.parameter) == (place, edited.step.name(), parameter.name)
    });
    of_parameter.max_by_key(|chosen| chosen.channel == Some(channel)).map(|chosen| chosen.value)
}

fn parameters(ui: &mut Ui, state: &mut State, index: usize, step: &mut Step) {
    let before = step.clone();
    let values = state.input.as_ref().map_or((0.0, 255.0), |input| input.spreads[&input.position.c].range);
    for (parameter, value) in step.values_mut() {
        if !is_shown(state, &before, parameter, value) {
            continue;
        }
        let surroundings = Surroundings { values, chosen: chosen(state, index, parameter), sources: &state.sources };
        let area = parameter_row::show(ui, parameter, value, &surroundings);
        if parameter.names_file {
            state.drops.fields.push(FileField { step: index, parameter: parameter.name, area });
        }
    }
}

fn summary(ui: &mut Ui, state: &State, index: usize) {
    let step = &state.steps[index].step;
    let mut parts = Vec::new();
    for (parameter, value) in step.values().filter(|_| !step.is_kernel()) {
        let name = title_of(parameter);
        let is_usual = parameter.is_optional && *value == parameter.default;
        parts.extend(match (value, chosen(state, index, parameter)) {
            _ if !is_shown(state, step, parameter, value) => None,
            (Value::Auto, Some(number)) => Some(format!("{name} auto: {}", with_unit(&brief(number), parameter))),
            (Value::Absent | Value::Switch(false), _) => None,
            _ if is_usual => None,
            (Value::Switch(true), _) => Some(name),
            (Value::Number(number), _) => Some(format!("{name} {}", with_unit(&brief(*number), parameter))),
            (Value::Text(text), _) if parameter.names_file => {
                Some(format!("{name} {}", file_name(text.as_ref().as_ref())))
            }
            _ => Some(format!("{name} {value}")),
        });
    }
    parts.extend(step.settings.iter().map(|(name, value)| format!("{name} {}", brief(*value))));
    if !parts.is_empty() {
        ui.add_space(-5.0);
        ui.horizontal(|ui| {
            ui.spacing_mut().interact_size.y = 0.0;
            ui.add_space(38.0);
            ui.add(Label::new(RichText::new(parts.join("  ·  ")).small().weak()).truncate());
        });
    }
}
