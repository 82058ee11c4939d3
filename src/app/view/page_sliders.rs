//! A slider for each axis of a stack, with its place, its count and a button that plays it.

use eframe::egui::{DragValue, Slider, Ui, vec2};
use lucide_icons::Icon;

use super::theme::ROW;
use super::widgets::{capitalised, fitted, icon_button, right_then_left};
use crate::app::state::State;
use crate::figure::{brief, channel_name};
use crate::picture::Axis;

/// Sliders that are narrower have no room for their place's depth, time or name.
const LEAST_WIDTH_FOR_DETAIL: f32 = 380.0;
const DETAIL_WIDTH: f32 = 84.0;
const GAP: f32 = 16.0;

pub fn are_needed(state: &State) -> bool {
    !state.slider_axes().is_empty() || result_slices(state).is_some()
}

/// The place and the count, where the input's slider cannot reach each of the result's slices.
fn result_slices(state: &State) -> Option<(usize, usize)> {
    let outline = state.preview.outline.as_ref()?;
    let count = outline.info.extent.along(Axis::Z);
    (outline.has_own_slices() && count > 1)
        .then(|| (state.result_slice.unwrap_or(outline.page.z).min(count - 1), count))
}

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(input) = state.input.clone() else { return };
    let info = input.info();
    let axes = state.slider_axes();
    let result_slices = result_slices(state);
    let count = axes.len() + usize::from(result_slices.is_some());
    let size = vec2((ui.available_width() - GAP * (count - 1) as f32) / count as f32, ROW);
    ui.horizontal(|ui| {
        let usual_spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, GAP);
        for axis in axes {
            let mut place = state.place(axis);
            let detail = match axis {
                Axis::C => channel_name(info, place).map(String::from),
                Axis::Z => {
                    state.calibration().and_then(|it| Some(format!("{} {}", brief(it.z? * place as f64), it.unit)))
                }
                _ => info.metadata.interval.map(|interval| format!("{} s", brief(interval * place as f64))),
            };
            ui.allocate_ui(size, |ui| {
                ui.spacing_mut().item_spacing.x = usual_spacing;
                let is_playing = state.playback.as_ref().is_some_and(|playback| playback.axis == axis);
                let (picture, verb) = if is_playing { (Icon::Pause, "Pause") } else { (Icon::Play, "Play") };
                if icon_button(ui, picture, &format!("{verb} the {}s", info.noun_of(axis))).clicked() {
                    state.toggle_playback(Some(axis));
                }
                let detail = detail.filter(|_| size.x >= LEAST_WIDTH_FOR_DETAIL);
                if slider(ui, &capitalised(info.noun_of(axis)), &mut place, info.extent.along(axis), detail) {
                    state.go_to_place(axis, place);
                }
            });
        }
        if let Some((mut place, count)) = result_slices
            && ui.allocate_ui(size, |ui| slider(ui, "Result's slice", &mut place, count, None)).inner
        {
            state.go_to_result_slice(place);
        }
    });
}

/// Returns whether the user has moved it.
fn slider(ui: &mut Ui, name: &str, place: &mut usize, count: usize, detail: Option<String>) -> bool {
    let label = ui.label(name);
    let mut number = *place + 1;
    let right = |ui: &mut Ui, number: &mut usize| {
        if let Some(detail) = detail {
            let before = ui.available_width();
            ui.weak(fitted(ui, &detail, DETAIL_WIDTH));
            // The slider keeps its length whatever the text.
            ui.add_space(ui.available_width() - (before - DETAIL_WIDTH - 8.0));
        }
        ui.label(format!("of {count}"));
        ui.add(DragValue::new(number).range(1..=count).speed(0.2)).accessible_name(format!("{name}'s number"));
    };
    right_then_left(ui, &mut number, right, |ui, number| {
        ui.spacing_mut().slider_width = ui.available_width().max(30.0);
        ui.add(Slider::new(number, 1..=count).show_value(false)).labelled_by(label.id);
    });
    std::mem::replace(place, number - 1) != number - 1
}
