//! The editor for a user's kernel, with what the compilers say of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{Button, CursorIcon, Id, Key, Label, Modifiers, Panel, RichText, ScrollArea, Sense, Ui};

use super::code_editor::{CodeEditor, Destination};
use super::widgets::{command_button, severity_colour, warning};
use super::{find_bar, log_tab, tuning};
use crate::app::commands::{BUILD, NEW_KERNEL};
use crate::app::kernel_files::{Draft, Finding};
use crate::app::state::State;
use crate::error::file_name;
use crate::user_kernel::{Diagnostic, Severity, UserKernel};

pub fn show(ui: &mut Ui, state: &mut State) {
    let kernels = state.kernels_in_use();
    let mut files: Vec<PathBuf> = Vec::new();
    for file in kernels.iter().flat_map(|kernel| kernel.files()) {
        if !files.contains(file) {
            files.push(file.clone());
        }
    }
    let edited = state.kernels.edited.as_ref().filter(|file| files.contains(file));
    let Some(file) = edited.or(files.first()).cloned() else {
        ui.weak("Drop a .cl file on the window to run it as a step, and to edit it here.");
        return command_button(ui, state, &NEW_KERNEL);
    };
    let owner = kernels.iter().find(|kernel| kernel.files().contains(&file)).expect("the file is one of theirs");
    ui.horizontal_wrapped(|ui| {
        buttons(ui, state, owner);
        ui.separator();
        file_tabs(ui, state, files, &file);
    });
    let findings = state.findings();
    Panel::right("diagnostics").resizable(true).default_size(300.0).size_range(180.0..=700.0).show(ui, |ui| {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for finding in &findings {
                message(ui, state, finding);
            }
            functions(ui, owner);
            devices(ui, state, &kernels);
        });
    });
    source(ui, state, &file, &findings);
}

fn buttons(ui: &mut Ui, state: &mut State, kernel: &Arc<UserKernel>) {
    command_button(ui, state, &BUILD);
    let help = "Builds the saved source on every device, side by side.";
    if ui.add_enabled(state.tasks.is_empty(), Button::new("Build on all devices")).on_hover_text(help).clicked() {
        state.build_everywhere(kernel.clone());
    }
    tuning::button(ui, state);
    if ui.button("Find").on_hover_text("Ctrl+F").clicked()
        || ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F))
    {
        state.kernels.search.get_or_insert_default().wants_focus = true;
    }
}

fn file_tabs(ui: &mut Ui, state: &mut State, files: Vec<PathBuf>, shown: &Path) {
    for file in files {
        let mark = if state.kernels.drafts.get(&file).is_some_and(Draft::is_changed) { " (changed)" } else { "" };
        let tab = ui.selectable_label(file == shown, format!("{}{mark}", file_name(&file)));
        if tab.on_hover_text(file.display().to_string()).clicked() {
            state.kernels.edited = Some(file);
        }
    }
}

fn message(ui: &mut Ui, state: &mut State, finding: &Finding) {
    let Diagnostic { file, line, column, severity, message, fixes, .. } = &finding.diagnostic;
    let text = RichText::new(format!("{}, line {line}: {message}", file_name(file)));
    let label = Label::new(text.color(severity_colour(ui, *severity))).wrap().selectable(false).sense(Sense::click());
    if ui.add(label).on_hover_cursor(CursorIcon::PointingHand).clicked() {
        state.go_to(file, *line, *column);
    }
    for fix in fixes {
        if ui.button(format!("Add {}", fix.annotations.join(" and "))).clicked() {
            state.apply_fix(&finding.annotated_file, fix);
        }
    }
    if !finding.devices.is_empty() {
        ui.weak(finding.devices.join(", "));
    }
}

/// Why the file's other kernels cannot run as a step.
fn functions(ui: &mut Ui, kernel: &UserKernel) {
    for function in &kernel.functions {
        if let Some(why) = function.obstacle.as_ref().filter(|why| kernel.interface.as_ref().err() != Some(why)) {
            ui.weak(format!("{} cannot run as a step: {}.", function.name, why.message));
        }
    }
}

fn devices(ui: &mut Ui, state: &State, kernels: &[Arc<UserKernel>]) {
    for (id, entry) in &state.device_entries {
        for (index, own) in entry.report.kernels.iter().enumerate().filter(|(_, own)| kernels.contains(&own.kernel)) {
            ui.push_id((id, index), |ui| {
                ui.separator();
                ui.strong(format!("{}: {}", entry.report.device.name(), entry.report.status()));
                let is_explained = own.diagnostics.iter().any(|one| one.severity == Severity::Error);
                let explanation = entry.report.explanation().filter(|_| !is_explained);
                for text in explanation.into_iter().chain(own.warning.clone()) {
                    warning(ui, text);
                }
                log_tab::of_kernel(ui, own);
            });
        }
    }
}

fn source(ui: &mut Ui, state: &mut State, file: &PathBuf, findings: &[Finding]) {
    let files = &mut state.kernels;
    let go_to = files.go_to.take_if(|_| files.edited.as_ref() == Some(file));
    let Some(draft) = files.drafts.get_mut(file) else {
        let name = file_name(file);
        ui.weak(format!("{name} is not there, or is not UTF-8 text of under 1 MiB, so it cannot be edited here."));
        return;
    };
    if draft.is_overtaken {
        ui.horizontal_wrapped(|ui| {
            warning(ui, "Another program has saved this file since you changed it here.");
            if ui.button("Take its version").clicked() {
                draft.revert();
            }
            if ui.button("Keep mine").clicked() {
                draft.is_overtaken = false;
            }
        });
    }
    let found = find_bar::show(ui, &mut files.search, &draft.text);
    let mut diagnostics: Vec<&Diagnostic> = findings.iter().map(|finding| &finding.diagnostic).collect();
    diagnostics.retain(|one| one.file == *file && one.severity != Severity::Note);
    let editor = CodeEditor {
        id: Id::unique(("kernel source", file)),
        diagnostics: &diagnostics,
        matches: &found.matches,
        current_match: found.matches.get(found.current),
        go_to: go_to.map(|place| Destination::at(&draft.text, place)).or(found.go_to),
    };
    let area = ScrollArea::both().id_salt(file).auto_shrink(false);
    area.show(ui, |ui| ui.horizontal_top(|ui| editor.show(ui, &mut draft.text)));
}
