//! The recipe's steps, and what their last run has to say.

use eframe::egui::{
    Align, Button, ComboBox, CursorIcon, Frame, Grid, Label, Layout, RichText, Sense, Stroke, Ui, vec2,
};

use super::parameter_row;
use super::widgets::{command_button, dropdown, warning};
use crate::app::commands::{ADD_STEP, APPLY_TO_FOLDER};
use crate::app::dialog::Dialog;
use crate::app::settings::Tab;
use crate::app::state::State;
use crate::error::{Error, file_name};
use crate::picture::SampleType;

enum Edit {
    Remove,
    /// To this place in the list.
    Move(usize),
}

/// The place of the step that is being dragged.
struct Dragged(usize);

pub fn heading(ui: &mut Ui, state: &mut State) {
    ui.add_space(2.0);
    ui.horizontal(|ui| {
        ui.heading("Steps");
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            [&APPLY_TO_FOLDER, &ADD_STEP].into_iter().for_each(|command| command_button(ui, state, command));
        });
    });
}

pub fn show(ui: &mut Ui, state: &mut State) {
    let mut edits = Vec::new();
    for index in 0..state.steps.len() {
        let card = ui.push_id(index, |ui| {
            Frame::group(ui.style()).inner_margin(5.0).show(ui, |ui| card(ui, state, index)).inner
        });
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
        if let Edit::Move(place) = edit {
            state.steps.insert(place, step);
        }
    }
    if state.steps.is_empty() {
        ui.weak("Add a step, or start from one of the Presets.");
    }
}

/// It stands under the steps, so that a notice does not move a slider that is being dragged.
pub fn outcome(ui: &mut Ui, state: &mut State) {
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
        for chosen in state.preview.report.chosen.iter().take(MOST_LINES) {
            ui.weak(format!("Auto chose {chosen}."));
        }
        if let Some(story) = state.preview.report.motion_story()
            && ui.link(story).on_hover_text("Plots each frame's motion.").clicked()
        {
            state.open_tab(Tab::Motion);
        }
        for notice in state.preview.report.notices().iter().take(MOST_LINES) {
            warning(ui, notice.to_string());
        }
    }
    ui.horizontal(|ui| {
        let name = |choice: Option<SampleType>| choice.map_or("auto".into(), |sample_type| sample_type.to_string());
        let label = ui
            .label("Result's type")
            .on_hover_text("Auto is the input's, or f32 after a step that gives it. Values are never scaled.");
        let all = [None].into_iter().chain(SampleType::ALL.map(Some));
        dropdown(ui, ComboBox::from_id_salt("type").width(70.0), &mut state.output_type, all, name)
            .labelled_by(label.id);
    });
    ui.add_space(2.0);
}

fn card(ui: &mut Ui, state: &mut State, index: usize) -> Option<Edit> {
    let values = state.input.as_ref().map_or((0.0, 255.0), |input| input.shown.range);
    let (count, kernel) = (state.steps.len(), state.kernels.of(&state.steps[index].step).cloned());
    let (edited, mut edit) = (&mut state.steps[index], None);
    let (step, file) = (&mut edited.step.clone(), edited.step.kernel_file().map(std::path::Path::to_owned));
    ui.horizontal(|ui| {
        grip(ui, index, step.name());
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let buttons = [
                ("×", "Remove", true, Edit::Remove),
                ("↓", "Move down", index + 1 < count, Edit::Move(index + 1)),
                ("↑", "Move up", index > 0, Edit::Move(index.saturating_sub(1))),
            ];
            for (icon, name, is_enabled, effect) in buttons {
                let button = Button::new(RichText::new(icon).monospace()).small();
                if ui.add_enabled(is_enabled, button).accessible_name(name).on_hover_text(name).clicked() {
                    edit = Some(effect);
                }
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.checkbox(&mut edited.is_on, RichText::new(step.name()).strong())
                    .on_hover_text(step.declaration.help);
                if let Some(file) = &file {
                    ui.add(Label::new(file_name(file)).truncate());
                }
            });
        });
    });
    let (is_on, attached) = (edited.is_on, state.kernels.attach(step));
    match (&file, &kernel) {
        (Some(file), None) if ui.button("Allow it to run").clicked() => {
            state.dialog = Some(Dialog::AllowKernels(vec![file.clone()]))
        }
        (Some(_), None) => {}
        _ if !is_on || step.declaration.parameters.is_empty() => {}
        _ => {
            Grid::new("parameters").num_columns(2).min_col_width(62.0).show(ui, |ui| match &kernel {
                Some(kernel) => parameter_row::of_kernel(ui, kernel, &attached, step),
                None => {
                    step.values_mut().for_each(|(parameter, value)| parameter_row::show(ui, parameter, value, values))
                }
            });
        }
    }
    state.steps[index].step = step.clone();
    edit
}

fn grip(ui: &mut Ui, index: usize, name: &str) {
    let (area, response) = ui.allocate_exact_size(vec2(12.0, 16.0), Sense::drag());
    response
        .widget_info(|| eframe::egui::WidgetInfo::labeled(eframe::egui::Role::Button, true, format!("Drag {name}")));
    for dot in 0..6 {
        let place = area.center() + vec2(dot as f32 % 2.0 * 4.0 - 2.0, (dot / 2) as f32 * 4.0 - 4.0);
        ui.painter().circle_filled(place, 1.2, ui.style().interact(&response).fg_stroke.color);
    }
    response.on_hover_cursor(CursorIcon::Grab).on_hover_text("Drag to reorder.").dnd_set_drag_payload(Dragged(index));
}
