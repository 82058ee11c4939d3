//! Draws the question that the window is asking, and acts on the answer.

use eframe::egui::{Button, ComboBox, Grid, Id, Key, Label, Modal, ScrollArea, TextEdit, Ui, ViewportCommand};

use super::step_picker;
use super::widgets::dropdown;
use crate::app::commands;
use crate::app::dialog::{Dialog, Loss, Wanted, typed_path};
use crate::app::folder_run::FolderForm;
use crate::app::saving::Consent;
use crate::app::state::State;
use crate::engine::Existing;
use crate::error::file_name;
use crate::formats::{FORMATS, Output};
use crate::steps::Step;

const MOST_LISTED: usize = 100;

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(mut dialog) = state.dialog.take_if(|dialog| !matches!(dialog, Dialog::System)) else { return };
    let mut picked = None;
    let modal = Modal::new(Id::unique(format!("{:?}", std::mem::discriminant(&dialog)))).show(ui.ctx(), |ui| {
        ui.set_width(600.0);
        let mut is_entered = false;
        let (yes, is_ready) = match &mut dialog {
            Dialog::TypePath { wanted, text } => {
                ui.heading(wanted.title());
                let label = ui.label("Path");
                let field = ui.add(TextEdit::singleline(text).desired_width(f32::INFINITY)).labelled_by(label.id);
                is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
                if ui.memory(|memory| memory.focused().is_none()) {
                    field.request_focus();
                }
                (Some("OK"), !text.trim().is_empty())
            }
            Dialog::Replace { taken, .. } => {
                list(ui, "That name is taken", [format!("Saving would replace {}.", Output::describe_paths(taken))]);
                (Some("Replace"), true)
            }
            Dialog::ConfirmLosses { path, losses, .. } => {
                list(ui, &format!("What {} will not hold", file_name(path)), losses.clone());
                (Some("Save anyway"), true)
            }
            Dialog::Lose(loss, unsaved) => {
                list(ui, "There is unsaved work", unsaved.clone());
                (Some(if matches!(loss, Loss::Quit) { "Quit without saving" } else { "Close without saving" }), true)
            }
            Dialog::AllowKernels(files) => {
                list(ui, "The recipe wants to run a program", files.iter().map(|file| file.display().to_string()));
                ui.label(
                    "A kernel can do anything that you can on this computer. Allow it only if you trust its author.",
                );
                (Some("Allow"), true)
            }
            Dialog::Folders(form) => {
                folders(ui, state, form);
                is_entered =
                    ui.input(|input| input.key_pressed(Key::Enter)) && ui.memory(|memory| memory.focused().is_none());
                (Some("Start"), !form.input.trim().is_empty() && !form.output.trim().is_empty())
            }
            Dialog::AddStep { query, chosen } => {
                ui.heading("Add a step");
                picked = step_picker::show(ui, query, chosen);
                (None, false)
            }
            Dialog::Keys => {
                keys(ui);
                (None, false)
            }
            Dialog::System => unreachable!("the system draws its own"),
        };
        ui.add_space(8.0);
        let buttons = |ui: &mut Ui| {
            let is_accepted = yes.is_some_and(|yes| ui.add_enabled(is_ready, Button::new(yes)).clicked());
            (is_accepted || is_entered && is_ready, ui.button(if yes.is_some() { "Cancel" } else { "Close" }).clicked())
        };
        ui.horizontal(buttons).inner
    });
    match (modal.inner, picked.map(Step::with_defaults)) {
        (_, Some(step)) if step.is_kernel() => state.ask_for_path(Wanted::Kernel),
        (_, Some(step)) => state.add_step(step),
        ((true, _), _) => accept(state, dialog),
        ((_, cancelled), _) => state.dialog = (!cancelled && !modal.should_close()).then_some(dialog),
    }
}

fn accept(state: &mut State, dialog: Dialog) {
    match dialog {
        Dialog::TypePath { wanted, text } => state.use_paths(wanted, vec![typed_path(&text)], Consent::None),
        Dialog::Replace { saved, path, .. } => state.save(saved, path, Consent::All),
        Dialog::ConfirmLosses { go_on, .. } => drop(go_on.send(())),
        Dialog::Lose(Loss::Close(source), _) => state.close(&source),
        Dialog::Lose(Loss::Quit, _) => {
            state.may_close = true;
            state.context.send_viewport_cmd(ViewportCommand::Close);
        }
        Dialog::AllowKernels(files) => state.read_kernels(files),
        Dialog::Folders(form) => state.apply_to_folder(form),
        Dialog::System | Dialog::AddStep { .. } | Dialog::Keys => unreachable!("they have nothing to accept"),
    }
}

fn list(ui: &mut Ui, heading: &str, items: impl IntoIterator<Item = String>) {
    ui.heading(heading);
    ScrollArea::vertical().max_height(260.0).show(ui, |ui| {
        let mut items = items.into_iter();
        items.by_ref().take(MOST_LISTED).for_each(|item| drop(ui.add(Label::new(format!("•  {item}")).wrap())));
        if let more @ 1.. = items.count() {
            ui.label(format!("And {more} more."));
        }
    });
}

fn folders(ui: &mut Ui, state: &State, form: &mut FolderForm) {
    ui.heading("Apply the steps to a folder");
    Grid::new("folders").spacing([10.0, 6.0]).show(ui, |ui| {
        for (name, text, is_output) in [("Images in", &mut form.input, false), ("Results to", &mut form.output, true)] {
            let label = ui.label(name);
            ui.horizontal(|ui| {
                ui.add_sized([400.0, 20.0], TextEdit::singleline(text)).labelled_by(label.id);
                if state.has_system_dialogs && ui.button("Browse").clicked() {
                    state.browse_for_folder(is_output);
                }
            });
            ui.end_row();
        }
        let writable = FORMATS
            .iter()
            .filter(|format| format.is_writable())
            .map(|format| (Some(format.extensions[0]), format.name));
        choice(
            ui,
            "Format",
            &mut form.format,
            &[(None, "Each file's own")].into_iter().chain(writable).collect::<Vec<_>>(),
        );
        let ways = [
            (Existing::Refuse, "Keep it, and report that"),
            (Existing::Skip, "Keep it, and resume"),
            (Existing::Overwrite, "Replace it"),
        ];
        choice(ui, "If a result exists", &mut form.existing, &ways);
    });
    ui.weak("Folders inside it are included. Each file's losses, such as clipping, are listed beside its name.");
}

fn choice<T: Copy + PartialEq>(ui: &mut Ui, name: &str, chosen: &mut T, all: &[(T, &str)]) {
    let (label, combo_box) = (ui.label(name), ComboBox::from_id_salt(name).width(200.0));
    let text = |wanted: T| all.iter().find(|(one, _)| *one == wanted).map_or("", |(_, text)| text).into();
    dropdown(ui, combo_box, chosen, all.iter().map(|(one, _)| *one), text).labelled_by(label.id);
    ui.end_row();
}

fn keys(ui: &mut Ui) {
    ui.heading("Keys");
    let keys =
        commands::ALL.iter().filter_map(|command| Some((ui.ctx().format_shortcut(&command.shortcut?), command.name)));
    let others =
        [("Hold B", "The original"), ("Wheel", "Zoom"), ("Middle-drag", "Pan"), ("Right-drag", "Window and level")];
    let rows: Vec<_> = keys.chain(others.map(|(keys, effect)| (keys.into(), effect))).collect();
    Grid::new("keys").striped(true).min_col_width(120.0).show(ui, |ui| {
        let (left, right) = rows.split_at(rows.len().div_ceil(2));
        for (index, first) in left.iter().enumerate() {
            for (keys, effect) in [first].into_iter().chain(right.get(index)) {
                ui.strong(keys);
                ui.label(*effect);
            }
            ui.end_row();
        }
    });
}
