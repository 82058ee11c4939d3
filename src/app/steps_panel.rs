//! The recipe's steps. Their widgets come from their declarations.

use std::ops::RangeInclusive;

use eframe::egui::{Align, Button, ComboBox, Frame, Grid, Layout, RichText, Slider, SliderClamping, Ui};
use eframe::emath::smart_aim::best_in_range_f64;

use super::saving::Saved;
use super::state::{EditedStep, State};
use crate::error::Error;
use crate::steps::{Domain, NumberKind, Parameter, STEPS, Step, Value};

enum Edit {
    Remove,
    MoveUp,
    MoveDown,
}

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.add_space(4.0);
    ui.heading("Steps");
    let values = state.input.as_ref().map_or((0.0, 255.0), |input| input.shown.range);
    let (count, mut edit) = (state.steps.len(), None);
    for (index, step) in state.steps.iter_mut().enumerate() {
        let card = |ui: &mut Ui| {
            Frame::group(ui.style()).show(ui, |ui| card(ui, step, values, index > 0, index + 1 < count)).inner
        };
        edit = edit.or(ui.push_id(index, card).inner.map(|edit| (index, edit)));
    }
    match edit {
        Some((index, Edit::Remove)) => drop(state.steps.remove(index)),
        Some((index, Edit::MoveUp)) => state.steps.swap(index, index - 1),
        Some((index, Edit::MoveDown)) => state.steps.swap(index, index + 1),
        None => {}
    }
    ui.horizontal(|ui| {
        ui.menu_button("Add step", |ui| {
            Grid::new("all steps").show(ui, |ui| {
                for (index, declaration) in STEPS.iter().enumerate() {
                    if ui.button(declaration.name).on_hover_text(declaration.help).clicked() {
                        state.steps.push(EditedStep { step: Step::with_defaults(declaration), is_on: true });
                    }
                    if index % 2 == 1 {
                        ui.end_row();
                    }
                }
            });
        });
        let help = "Saves the steps that are on as a file, to drop here or to give to `greyscope run --recipe`.";
        if ui.add_enabled(count > 0, Button::new("Save recipe")).on_hover_text(help).clicked() {
            state.ask_for_path(Some(Saved::Recipe));
        }
    });
    if let Some(error) = state.preview.error.clone() {
        ui.colored_label(ui.visuals().error_fg_color, error.to_string());
        if !matches!(error, Error::Usage(_)) && ui.button("Run again").clicked() {
            state.retry();
        }
    }
    for notice in state.preview.report.notices() {
        ui.colored_label(ui.visuals().warn_fg_color, notice);
    }
}

fn card(
    ui: &mut Ui,
    EditedStep { step, is_on }: &mut EditedStep,
    values: (f64, f64),
    can_rise: bool,
    can_sink: bool,
) -> Option<Edit> {
    let mut edit = None;
    ui.horizontal(|ui| {
        ui.checkbox(is_on, RichText::new(step.name()).strong()).on_hover_text(step.declaration.help);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let buttons = [
                ("×", "Remove", true, Edit::Remove),
                ("↓", "Move down", can_sink, Edit::MoveDown),
                ("↑", "Move up", can_rise, Edit::MoveUp),
            ];
            for (icon, name, is_enabled, effect) in buttons {
                if ui
                    .add_enabled(is_enabled, Button::new(RichText::new(icon).monospace()).small())
                    .accessible_name(name)
                    .on_hover_text(name)
                    .clicked()
                {
                    edit = Some(effect);
                }
            }
        });
    });
    if !step.declaration.parameters.is_empty() {
        ui.add_enabled_ui(*is_on, |ui| {
            Grid::new("parameters")
                .num_columns(2)
                .show(ui, |ui| step.values_mut().for_each(|(parameter, value)| row(ui, parameter, value, values)));
        });
    }
    edit
}

fn is_wide(range: &RangeInclusive<f64>, kind: NumberKind) -> bool {
    kind != NumberKind::Level && *range.start() > 0.0 && range.end() / range.start() > 20.0
}

/// `values` are the image's least and greatest.
fn row(ui: &mut Ui, parameter: &Parameter, value: &mut Value, values: (f64, f64)) {
    let label = ui.label(parameter.name).on_hover_text(parameter.help);
    ui.horizontal(|ui| {
        if let (Value::Auto, Domain::Number { usual, kind, .. }) = (&parameter.default, &parameter.domain) {
            let mut is_auto = *value == Value::Auto;
            if ui.toggle_value(&mut is_auto, "auto").changed() {
                let range = kind.slider(usual, values);
                let middle = if is_wide(&range, *kind) {
                    (range.start() * range.end()).sqrt()
                } else {
                    range.start().midpoint(*range.end())
                };
                *value =
                    if is_auto { Value::Auto } else { Value::Number(best_in_range_f64(0.8 * middle, 1.2 * middle)) };
            }
            ui.spacing_mut().slider_width = 80.0;
        }
        let widget = match (&parameter.domain, value) {
            (Domain::Number { allowed, usual, kind }, Value::Number(number)) => {
                let (range, whole) = (kind.slider(usual, values), *kind == NumberKind::Whole);
                let slider = Slider::new(number, range.clone())
                    .clamping(SliderClamping::Never)
                    .logarithmic(is_wide(&range, *kind));
                let response = ui.add(if whole { slider.integer() } else { slider });
                *number = if whole { number.round() } else { *number }.max(*allowed.start()).min(*allowed.end());
                response
            }
            (Domain::Choice(words), Value::Choice(chosen)) => {
                let dropdown = ComboBox::from_id_salt(parameter.name).selected_text(*chosen);
                let list = |ui: &mut Ui| words.iter().for_each(|word| drop(ui.selectable_value(chosen, word, *word)));
                dropdown.show_ui(ui, list).response
            }
            (_, Value::Text(text)) => ui.text_edit_singleline(text.to_mut()),
            (_, Value::Switch(on)) => ui.checkbox(on, ""),
            _ => return,
        };
        widget.labelled_by(label.id);
    });
    ui.end_row();
}
