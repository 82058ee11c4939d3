//! The editor for a user's kernel, with what the compilers say of it.

use std::path::PathBuf;

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{
    Align, Align2, Button, Label, Panel, Rect, RichText, ScrollArea, Sense, TextBuffer, TextEdit, TextStyle, Ui, pos2,
};
use egui_extras::syntax_highlighting::{CodeTheme, highlight};

use super::log_tab;
use super::widgets::{command_button, severity_colour, warning};
use crate::app::commands::{BUILD, NEW_KERNEL};
use crate::app::kernel_files::Draft;
use crate::app::state::State;
use crate::error::file_name;
use crate::user_kernel::{Diagnostic, Severity};

const GUTTER: f32 = 38.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    let kernels = state.kernels_in_use();
    let mut files: Vec<PathBuf> = Vec::new();
    for file in kernels.iter().flat_map(|kernel| kernel.files()) {
        files.extend((!files.contains(file)).then(|| file.clone()));
    }
    let Some(file) = state.kernels.edited.as_ref().filter(|file| files.contains(file)).or(files.first()).cloned()
    else {
        ui.weak("Drop a .cl file on the window to run it as a step, and to edit it here.");
        return command_button(ui, state, &NEW_KERNEL);
    };
    ui.horizontal_wrapped(|ui| {
        command_button(ui, state, &BUILD);
        let help = "Builds the saved source on every device, side by side.";
        if ui.add_enabled(state.tasks.is_empty(), Button::new("Build on all devices")).on_hover_text(help).clicked() {
            let owner = kernels.iter().find(|kernel| kernel.files().contains(&file));
            owner.into_iter().for_each(|kernel| state.build_everywhere(kernel.clone()));
        }
        ui.separator();
        for other in files {
            let mark = if state.kernels.drafts.get(&other).is_some_and(Draft::is_changed) { " (changed)" } else { "" };
            if ui
                .selectable_label(other == file, format!("{}{mark}", file_name(&other)))
                .on_hover_text(other.display().to_string())
                .clicked()
            {
                state.kernels.edited = Some(other);
            }
        }
    });
    let diagnostics: Vec<(Diagnostic, String)> =
        state.diagnostics().into_iter().map(|(one, devices)| (one, devices.join(", "))).collect();
    Panel::right("diagnostics").resizable(true).default_size(300.0).size_range(180.0..=700.0).show(ui, |ui| {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| messages(ui, state, &diagnostics));
    });
    let go_to = state.kernels.go_to.take_if(|_| state.kernels.edited.as_ref() == Some(&file));
    let Some(draft) = state.kernels.drafts.get_mut(&file) else {
        ui.weak(format!(
            "{} is not there, or is not UTF-8 text of under 1 MiB, so it cannot be edited here.",
            file_name(&file)
        ));
        return;
    };
    if draft.is_overtaken {
        ui.horizontal_wrapped(|ui| {
            warning(ui, "Another program has saved this file since you changed it here.");
            if ui.button("Take its version").clicked() {
                draft.revert();
            }
            draft.is_overtaken &= !ui.button("Keep mine").clicked();
        });
    }
    let own: Vec<&Diagnostic> = diagnostics
        .iter()
        .map(|(one, _)| one)
        .filter(|one| one.file == file && one.severity != Severity::Note)
        .collect();
    ScrollArea::both()
        .id_salt(&file)
        .auto_shrink(false)
        .show(ui, |ui| ui.horizontal_top(|ui| code(ui, &mut draft.text, &own, go_to)));
}

fn messages(ui: &mut Ui, state: &mut State, diagnostics: &[(Diagnostic, String)]) {
    for (Diagnostic { file, line, column, severity, message }, devices) in diagnostics {
        let text =
            RichText::new(format!("{}, line {line}: {message}", file_name(file))).color(severity_colour(ui, *severity));
        let label = ui.add(Label::new(text).wrap().selectable(false).sense(Sense::click()));
        if label.on_hover_cursor(eframe::egui::CursorIcon::PointingHand).clicked() {
            state.go_to(file, *line, *column);
        }
        if !devices.is_empty() {
            ui.weak(devices);
        }
    }
    let kernels = state.kernels_in_use();
    for (id, entry) in &state.device_entries {
        for (index, own) in entry.report.kernels.iter().enumerate().filter(|(_, own)| kernels.contains(&own.kernel)) {
            ui.push_id((id, index), |ui| {
                ui.separator();
                ui.strong(format!("{}: {}", entry.report.device.name(), entry.report.status()));
                let is_explained = own.diagnostics.iter().any(|one| one.severity == Severity::Error);
                let explanation = entry.report.explanation().filter(|_| !is_explained);
                explanation.into_iter().chain(own.warning.clone()).for_each(|text| drop(warning(ui, text)));
                log_tab::of_kernel(ui, own);
            });
        }
    }
}

fn code(ui: &mut Ui, text: &mut String, diagnostics: &[&Diagnostic], go_to: Option<[usize; 2]>) {
    let theme = CodeTheme::from_style(ui.style());
    let mut layouter = |ui: &Ui, text: &dyn TextBuffer, _: f32| {
        // Highlighting locks the context, and so do the fonts.
        let job = highlight(ui.ctx(), ui.style(), &theme, text.as_str(), "c");
        ui.fonts_mut(|fonts| fonts.layout_job(job))
    };
    ui.add_space(GUTTER);
    let editor = TextEdit::multiline(text).code_editor().desired_width(f32::INFINITY).min_size(ui.available_size());
    let mut output = editor.layouter(&mut layouter).show(ui);
    let response = output.response.response.clone().accessible_name("Kernel source");
    let (area, font) = (response.rect, TextStyle::Monospace.resolve(ui.style()));
    for (number, row) in (1..).zip(&output.galley.rows) {
        let row = row.rect().translate(output.galley_pos.to_vec2());
        let line = Rect::from_x_y_ranges(area.x_range(), row.y_range());
        if go_to.is_some_and(|[wanted, _]| wanted == number) {
            ui.scroll_to_rect(line.with_max_x(area.left()).with_min_x(area.left() - GUTTER), Some(Align::Center));
        }
        if !ui.is_rect_visible(line) {
            continue;
        }
        let worst = diagnostics.iter().filter(|one| one.line == number).min_by_key(|one| one.severity);
        let colour = severity_colour(ui, worst.map_or(Severity::Note, |one| one.severity));
        ui.painter().text(pos2(area.left() - 6.0, row.top()), Align2::RIGHT_TOP, number, font.clone(), colour);
        if let Some(Diagnostic { column, message, .. }) = worst {
            let start =
                row.left() + column.saturating_sub(1) as f32 * ui.fonts_mut(|fonts| fonts.glyph_width(&font, ' '));
            ui.painter().rect_filled(line, 0.0, colour.gamma_multiply(0.13));
            ui.painter().hline(start.min(row.right())..=row.right(), row.bottom(), (1.5, colour));
            ui.painter().text(pos2(row.right() + 20.0, row.top()), Align2::LEFT_TOP, message, font.clone(), colour);
        }
    }
    if let Some([line, column]) = go_to {
        let mut lengths = text.split_inclusive('\n').map(|line| line.chars().count());
        let start: usize = lengths.by_ref().take(line.saturating_sub(1)).sum();
        let place = start + column.min(lengths.next().unwrap_or(0)).saturating_sub(1);
        output.state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(place))));
        output.state.store(ui.ctx(), response.id);
        response.request_focus();
    }
}
