//! The recipe's steps, and what their last run has to say.

use eframe::egui::{ComboBox, Frame, Margin, Panel, ScrollArea, Sense, Stroke, Ui};

use super::menus::preset_button;
use super::step_card::{self, Dragged, Edit};
use super::widgets::{command_button, dropdown, right_then_left, small_print, warning};
use crate::app::commands::{ADD_STEP, APPLY_TO_FOLDER};
use crate::app::presets::PRESETS;
use crate::app::settings::Tab;
use crate::app::state::State;
use crate::error::Error;
use crate::picture::SampleType;

pub fn show(ui: &mut Ui, state: &mut State) {
    right_then_left(ui, state, |ui, state| command_button(ui, state, &ADD_STEP), |ui, _| drop(ui.heading("Steps")));
    let outcome_panel = Panel::bottom("outcome").resizable(false).show_separator_line(false).frame(Frame::NONE);
    outcome_panel.show(ui, |ui| outcome(ui, state));
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        cards(ui, state);
        if state.steps.is_empty() {
            suggestions(ui, state);
        }
    });
}

fn cards(ui: &mut Ui, state: &mut State) {
    let mut edits = Vec::new();
    for index in 0..state.steps.len() {
        let frame =
            Frame::NONE.fill(ui.visuals().faint_bg_color).corner_radius(5).inner_margin(Margin::symmetric(5, 3));
        let card = ui.push_id(index, |ui| frame.show(ui, |ui| step_card::show(ui, state, index)).inner);
        edits.extend(card.inner.map(|edit| (index, edit)));
        let area = card.response.rect;
        let target = ui.interact(area.expand(2.0), card.response.id.with("drop"), Sense::hover());
        if let Some(dragged) = target.dnd_hover_payload::<Dragged>().filter(|dragged| dragged.0 != index) {
            let y = if index < dragged.0 { area.top() - 1.0 } else { area.bottom() + 1.0 };
            ui.painter().hline(area.x_range(), y, Stroke::new(3.0, ui.visuals().selection.stroke.color));
            edits.extend(target.dnd_release_payload::<Dragged>().map(|dragged| (dragged.0, Edit::Move(index))));
        }
    }
    if let Some((index, edit)) = edits.pop().filter(|(index, _)| *index < state.steps.len()) {
        let step = state.steps.remove(index);
        let was_open = state.open_step.take() == Some(index);
        if let Edit::Move(place) = edit {
            state.steps.insert(place, step);
            state.open_step = was_open.then_some(place);
        }
    }
}

fn suggestions(ui: &mut Ui, state: &mut State) {
    let suited: Vec<_> = PRESETS.iter().filter(|preset| state.input.as_ref().is_some_and(preset.suits)).collect();
    let presets = if suited.is_empty() { "one of the Presets." } else { "a preset:" };
    ui.weak(format!("Add a step, or start from {presets}"));
    for preset in suited {
        preset_button(ui, state, preset);
    }
}

/// It stands under the steps, so that a notice does not move a slider that is being dragged.
fn outcome(ui: &mut Ui, state: &mut State) {
    const MOST_LINES: usize = 3;
    ui.add_space(4.0);
    if let Some(error) = state.preview.error.clone() {
        let text = error.to_string();
        let lines: Vec<&str> = text.lines().take_while(|line| !line.is_empty()).take(MOST_LINES).collect();
        ui.colored_label(ui.visuals().error_fg_color, lines.join("\n"));
        if !matches!(error, Error::Usage(_)) && ui.button("Run again").clicked() {
            state.retry();
        }
    } else {
        if let Some(story) = state.preview.report.motion_story()
            && ui.link(story).on_hover_text("Plots each frame's motion.").clicked()
        {
            state.open_tab(Tab::Motion);
        }
        for notice in state.preview.report.notices().iter().take(MOST_LINES) {
            match notice.is_loss() {
                true => warning(ui, notice.to_string()),
                false => small_print(ui, notice.to_string()),
            };
        }
    }
    right_then_left(
        ui,
        state,
        |ui, state| command_button(ui, state, &APPLY_TO_FOLDER),
        |ui, state| {
            let name = |choice: Option<SampleType>| choice.map_or("auto".into(), |sample_type| sample_type.to_string());
            let help =
                "The result's type. Auto is the input's, or f32 after a step that gives it. Values are never scaled.";
            let label = ui.label("Type");
            let all = [None].into_iter().chain(SampleType::ALL.map(Some));
            let combo_box = ComboBox::from_id_salt("type").width(64.0);
            dropdown(ui, combo_box, &mut state.output_type, all, name).labelled_by(label.id).on_hover_text(help);
        },
    );
}
