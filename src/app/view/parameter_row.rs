//! A parameter's widget. It comes from the step's declaration, or from the kernel's annotations.

use std::ops::RangeInclusive;

use eframe::egui::{ComboBox, DragValue, Slider, SliderClamping, Ui};
use eframe::emath::smart_aim::best_in_range_f64;

use super::widgets::dropdown;
use crate::steps::{Domain, NumberKind, Parameter, Step, Value};
use crate::user_kernel::UserKernel;

/// The room that a slider leaves for its number.
const BESIDE_SLIDER: f32 = 66.0;
/// For a kernel's parameter that has no default. As a gain, a radius or a count, this does the least harm.
const FIRST_VALUE: f64 = 1.0;

/// `attached` has the values in force, and `step` takes those that the user changes.
pub fn of_kernel(ui: &mut Ui, kernel: &UserKernel, attached: &Step, step: &mut Step) {
    let Ok(interface) = &kernel.interface else { return };
    for parameter in &interface.parameters {
        let label = ui.label(&parameter.name);
        let is_whole = parameter.number.is_whole();
        let given = attached.setting(parameter);
        let mut value = given.unwrap_or(FIRST_VALUE);
        ui.spacing_mut().slider_width = (ui.available_width() - BESIDE_SLIDER).max(40.0);
        let response = if parameter.slider.is_some() {
            let slider = Slider::new(&mut value, parameter.range()).clamping(SliderClamping::Edits);
            ui.add(if is_whole { slider.integer() } else { slider })
        } else {
            let field = DragValue::new(&mut value).range(parameter.range());
            let field = if is_whole { field.speed(0.1).fixed_decimals(0) } else { field.speed(0.01) };
            ui.add(field).on_hover_text("With a @param in the source, this is a slider with a default.")
        };
        if response.labelled_by(label.id).changed() || given.is_none() {
            step.settings.insert(parameter.name.clone(), if is_whole { value.round() } else { value });
        }
        ui.end_row();
    }
}

fn is_wide(range: &RangeInclusive<f64>, kind: NumberKind) -> bool {
    kind != NumberKind::Level && *range.start() > 0.0 && range.end() / range.start() > 20.0
}

/// Where a slider starts when it takes over from `auto` or `none`.
fn first_number(parameter: &Parameter, range: &RangeInclusive<f64>, kind: NumberKind) -> Value {
    if let Value::Number(default) = parameter.default {
        return Value::Number(default);
    }
    let middle =
        if is_wide(range, kind) { (range.start() * range.end()).sqrt() } else { range.start().midpoint(*range.end()) };
    Value::Number(best_in_range_f64(0.8 * middle, 1.2 * middle))
}

/// `values` are the image's least and greatest.
pub fn show(ui: &mut Ui, parameter: &Parameter, value: &mut Value, values: (f64, f64)) {
    let label = ui.label(parameter.name).on_hover_text(parameter.help);
    ui.horizontal(|ui| {
        if let Domain::Number { usual, kind, .. } = &parameter.domain {
            let may_be_absent = parameter.default == Value::Absent;
            for (word, special, is_offered) in
                [("none", Value::Absent, may_be_absent), ("auto", Value::Auto, parameter.takes_auto)]
            {
                let mut is_on = *value == special;
                if is_offered && ui.toggle_value(&mut is_on, word).changed() {
                    *value = if is_on { special } else { first_number(parameter, &kind.slider(usual, values), *kind) };
                }
            }
        }
        ui.spacing_mut().slider_width = (ui.available_width() - BESIDE_SLIDER).max(40.0);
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
                dropdown(ui, ComboBox::from_id_salt(parameter.name), chosen, words.iter().copied(), String::from)
            }
            (_, Value::Text(text)) => ui.text_edit_singleline(text.to_mut()),
            (_, Value::Switch(on)) => ui.checkbox(on, ""),
            _ => return,
        };
        widget.labelled_by(label.id).on_hover_text(parameter.help);
    });
    ui.end_row();
}
