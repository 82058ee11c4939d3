//! A parameter's widget. It comes from the step's declaration, or from the kernel's annotations.

use std::ops::RangeInclusive;

use eframe::egui::{
    Checkbox, ComboBox, DragValue, Popup, Rect, Response, ScrollArea, Slider, SliderClamping, TextEdit, Ui,
};
use eframe::emath::smart_aim::best_in_range_f64;
use lucide_icons::Icon;

use super::theme::ROW;
use super::widgets::{capitalised, dropdown, icon_button, list_entry, small_print};
use crate::app::source::Source;
use crate::figure::brief;
use crate::steps::{Domain, NumberKind, Parameter, Step, Value};
use crate::user_kernel::UserKernel;

/// The room that a slider leaves for its number.
const BESIDE_SLIDER: f32 = 60.0;
const MOST_OFFERS: usize = 200;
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

/// What a parameter's widget knows beyond its own value.
pub struct Surroundings<'a> {
    /// The image's least and greatest.
    pub values: (f64, f64),
    /// What `auto` came to.
    pub chosen: Option<f64>,
    /// The open images, which a field for a file offers.
    pub sources: &'a [Source],
}

pub fn title_of(parameter: &Parameter) -> String {
    match parameter.name {
        "psf" | "na" => parameter.name.to_uppercase(),
        "op" => "Operation".into(),
        name => capitalised(name),
    }
}

pub fn with_unit(number: &str, parameter: &Parameter) -> String {
    let space = if parameter.unit.starts_with(|letter: char| letter.is_alphabetic()) { " " } else { "" };
    format!("{number}{space}{}", parameter.unit)
}

/// Returns where it is.
pub fn show(ui: &mut Ui, parameter: &Parameter, value: &mut Value, surroundings: &Surroundings) -> Rect {
    let label = ui.label(title_of(parameter)).on_hover_text(parameter.help);
    let row = ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        let widget = match (&parameter.domain, value) {
            (Domain::Number { .. }, value) => number(ui, parameter, value, surroundings),
            (Domain::Choice(words), Value::Choice(chosen)) => {
                let combo_box = ComboBox::from_id_salt(parameter.name).width(ui.available_width());
                Some(dropdown(ui, combo_box, chosen, words.iter().copied(), String::from))
            }
            (_, Value::Text(text)) => Some(text_field(ui, parameter, text.to_mut(), surroundings.sources)),
            (_, Value::Switch(on)) => Some(ui.add(Checkbox::without_text(on))),
            _ => None,
        };
        if let Some(widget) = widget {
            widget.labelled_by(label.id).on_hover_text(parameter.help);
        }
    });
    ui.end_row();
    row.response.rect.union(label.rect)
}

fn number(ui: &mut Ui, parameter: &Parameter, value: &mut Value, surroundings: &Surroundings) -> Option<Response> {
    let Domain::Number { allowed, usual, kind } = &parameter.domain else { return None };
    let range = kind.slider(usual, surroundings.values);
    let may_be_absent = parameter.default == Value::Absent;
    for (word, special, is_offered) in
        [("none", Value::Absent, may_be_absent), ("auto", Value::Auto, parameter.takes_auto)]
    {
        let mut is_on = *value == special;
        if is_offered && ui.toggle_value(&mut is_on, word).changed() {
            let by_hand = surroundings.chosen.map_or(first_number(parameter, &range, *kind), Value::Number);
            *value = if is_on { special } else { by_hand };
        }
    }
    let Value::Number(number) = value else {
        if let Some(chosen) = surroundings.chosen {
            ui.weak(format!("chose {}", with_unit(&brief(chosen), parameter)));
        }
        return None;
    };
    let is_whole = *kind == NumberKind::Whole;
    let unit = with_unit("", parameter);
    let field_width = BESIDE_SLIDER + 3.5 * unit.len() as f32;
    ui.spacing_mut().slider_width = (ui.available_width() - field_width).max(24.0);
    ui.spacing_mut().interact_size.x = ui.available_width() - ui.spacing().slider_width - 5.0;
    let slider = Slider::new(number, range.clone()).clamping(SliderClamping::Never).logarithmic(is_wide(&range, *kind));
    let slider = if is_whole { slider.integer() } else { slider };
    let response = ui.add(slider.suffix(unit).custom_formatter(|number, _| brief(number)));
    *number = if is_whole { number.round() } else { *number }.clamp(*allowed.start(), *allowed.end());
    Some(response)
}

/// One for a file also offers the parameter's words and the open images.
fn text_field(ui: &mut Ui, parameter: &Parameter, text: &mut String, sources: &[Source]) -> Response {
    if !parameter.names_file {
        return ui.add(TextEdit::singleline(text).desired_width(f32::INFINITY));
    }
    let field = TextEdit::singleline(text).hint_text("Drop a file here");
    let field = ui.add(field.desired_width(ui.available_width() - ROW - 16.0));
    let button = icon_button(ui, Icon::ChevronDown, "Choose from the open images");
    Popup::menu(&button).show(|ui| {
        ui.set_width(220.0);
        let words = parameter.words.iter().map(|&word| (word.to_string(), word.to_string()));
        let open = sources.iter().filter_map(|source| Some((source.name(), source.path()?.display().to_string())));
        ScrollArea::vertical().max_height(300.0).show(ui, |ui| {
            for (name, offer) in words.chain(open).take(MOST_OFFERS) {
                if list_entry(ui, *text == offer, &name).clicked() {
                    *text = offer;
                }
            }
        });
        small_print(ui, "Every open image is listed here.");
    });
    field
}
