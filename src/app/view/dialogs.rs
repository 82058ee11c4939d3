//! Draws the question that the window is asking, and acts on the answer.

use std::path::{PathBuf, is_separator};

use eframe::egui::{
    Align, Align2, Event, Frame, Grid, Id, Key, Label, Layout, Modal, Popup, ScrollArea, TextEdit, Ui, ViewportCommand,
};

use super::theme::ROW;
use super::widgets::{fitted, primary_button, small_print};
use super::{figure_form, folder_form, path_form, step_picker};
use crate::app::commands;
use crate::app::dialog::{Dialog, Loss, Wanted};
use crate::app::saving::{Consent, Saved};
use crate::app::state::State;
use crate::app::typed_path::typed_path;
use crate::error::{Result, file_name};
use crate::figure::{brief, shortened};
use crate::formats::Output;
use crate::steps::{Declaration, Step};

const MOST_LISTED: usize = 100;

enum Answer {
    Accept,
    Cancel,
    /// The figure is to be made of every image in a folder.
    ForFolder,
    Pick(&'static Declaration),
}

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(mut dialog) = state.dialogs.pop_front() else { return };
    // A key that is held from the last dialog must not answer this one, nor one that is meant for an open list.
    let is_enter = |event: &Event| matches!(event, Event::Key { key: Key::Enter, pressed: true, repeat: false, .. });
    let is_entered = ui.input(|input| input.events.iter().any(is_enter)) && !Popup::is_any_open(ui.ctx());
    let id = Id::unique(format!("{:?}", std::mem::discriminant(&dialog)));
    // It hangs from its top, so that a row that appears does not move those above it.
    let top = 0.14 * ui.ctx().content_rect().height();
    let modal = Modal::new(id).area(Modal::default_area(id).anchor(Align2::CENTER_TOP, [0.0, top]));
    let modal = modal.frame(Frame::popup(ui.style()).inner_margin(16.0).corner_radius(8)).show(ui.ctx(), |ui| {
        ui.set_width(if matches!(dialog, Dialog::AddStep { .. }) { 680.0 } else { 560.0 });
        ui.heading(heading(&dialog));
        ui.add_space(6.0);
        let picked = contents(ui, state, &mut dialog);
        ui.add_space(12.0);
        let row = [ui.available_width(), ROW].into();
        let answer = ui.allocate_ui_with_layout(row, Layout::right_to_left(Align::Center), |ui| buttons(ui, &dialog));
        picked.map(Answer::Pick).or(answer.inner)
    });
    // Running a stranger's program takes a click.
    let takes_enter = !matches!(dialog, Dialog::AllowKernels(_)) && accepting(&dialog).is_some_and(|(_, ready)| ready);
    let by_key =
        if modal.should_close() { Some(Answer::Cancel) } else { (is_entered && takes_enter).then_some(Answer::Accept) };
    match modal.inner.or(by_key) {
        None => state.dialogs.push_front(dialog),
        Some(Answer::Cancel) => {}
        Some(Answer::ForFolder) => state.ask_for_folders(true),
        Some(Answer::Pick(declaration)) => match Step::with_defaults(declaration) {
            step if step.is_kernel() => state.ask_for_path(Wanted::Kernel),
            step => state.add_step(step),
        },
        Some(Answer::Accept) => {
            let done = accept(state, dialog);
            state.show_if_error(done);
        }
    }
}

fn heading(dialog: &Dialog) -> String {
    let heading = match dialog {
        Dialog::ConfirmLosses { path, .. } => return format!("What {} will not hold", shortened(&file_name(path), 40)),
        Dialog::TypePath { wanted, .. } => wanted.title(),
        Dialog::Replace { .. } => "That name is taken",
        Dialog::Lose(..) => "There is unsaved work",
        Dialog::AllowKernels(_) => "The recipe wants to run a program",
        Dialog::Folders(form) if form.makes_figures => "Make a figure of each image in a folder",
        Dialog::Folders(_) => "Apply the steps to a folder",
        Dialog::AddStep { .. } => "Add a step",
        Dialog::Join(_) => "Join files as one stack",
        Dialog::Figure => "Make a figure of what you see",
        Dialog::SetScale { .. } => "How long is the line?",
        Dialog::Keys => "Keys",
    };
    heading.into()
}

/// The text of the button that accepts it, and whether that can be pressed.
fn accepting(dialog: &Dialog) -> Option<(&'static str, bool)> {
    Some(match dialog {
        // A path that ends in a separator is still on its way to a file.
        Dialog::TypePath { wanted, text } => {
            ("OK", !text.trim().is_empty() && (*wanted == Wanted::Folder || !text.ends_with(is_separator)))
        }
        Dialog::Replace { .. } => ("Replace", true),
        Dialog::ConfirmLosses { .. } => ("Save anyway", true),
        Dialog::Lose(Loss::Quit, _) => ("Quit without saving", true),
        Dialog::Lose(Loss::Close(_), _) => ("Close without saving", true),
        Dialog::AllowKernels(_) => ("Allow", true),
        Dialog::Folders(form) => ("Start", !form.input.trim().is_empty() && !form.output.trim().is_empty()),
        Dialog::Join(files) => ("Join", files.iter().filter(|(_, is_taken)| *is_taken).count() > 1),
        Dialog::Figure => ("Export", true),
        Dialog::SetScale { length, unit } => ("Set", known_length(length).is_some() && !unit.trim().is_empty()),
        Dialog::AddStep { .. } | Dialog::Keys => return None,
    })
}

fn known_length(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|length: &f64| length.is_finite() && *length > 0.0)
}

/// They are laid out from the right.
fn buttons(ui: &mut Ui, dialog: &Dialog) -> Option<Answer> {
    let mut answer = None;
    let accepting = accepting(dialog);
    if let Some((text, is_ready)) = accepting
        && ui.add_enabled(is_ready, primary_button(text).min_size([72.0, ROW].into())).clicked()
    {
        answer = Some(Answer::Accept);
    }
    if ui.button(if accepting.is_some() { "Cancel" } else { "Close" }).clicked() {
        answer = Some(Answer::Cancel);
    }
    if matches!(dialog, Dialog::Figure) {
        let at_left = ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.button("For a whole folder"));
        answer = answer.or(at_left.inner.clicked().then_some(Answer::ForFolder));
    }
    answer
}

/// Returns the step that was picked, if any.
fn contents(ui: &mut Ui, state: &mut State, dialog: &mut Dialog) -> Option<&'static Declaration> {
    match dialog {
        Dialog::AddStep { query, chosen } => return step_picker::show(ui, query, chosen),
        Dialog::TypePath { wanted, text } => path_form::show(ui, state, *wanted, text),
        Dialog::Replace { taken, .. } => {
            list(ui, &[format!("Saving would replace {}.", Output::describe_paths(taken))])
        }
        Dialog::ConfirmLosses { losses: items, .. } | Dialog::Lose(_, items) => list(ui, items),
        Dialog::AllowKernels(files) => {
            list(ui, &files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>());
            ui.label("A kernel can do anything that you can on this computer. Allow it only if you trust its author.");
        }
        Dialog::Folders(form) => folder_form::show(ui, state, form),
        Dialog::Join(files) => files_to_join(ui, files),
        Dialog::Figure => figure_form::show(ui, state),
        Dialog::SetScale { length, unit } => line_length(ui, state, length, unit),
        Dialog::Keys => keys(ui),
    }
    None
}

fn accept(state: &mut State, dialog: Dialog) -> Result<()> {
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
        Dialog::Folders(form) => state.apply_to_folder(form)?,
        Dialog::Join(files) => state.join(files.into_iter().filter(|file| file.1).map(|file| file.0).collect()),
        Dialog::Figure => state.ask_for_path(Wanted::Save(Saved::AsShown)),
        Dialog::SetScale { length, unit } => {
            state.set_scale_by_line(known_length(&length).expect("the button was enabled"), unit.trim())?;
        }
        Dialog::AddStep { .. } | Dialog::Keys => unreachable!("they have nothing to accept"),
    }
    Ok(())
}

fn list(ui: &mut Ui, items: &[String]) {
    ScrollArea::vertical().max_height(260.0).show(ui, |ui| {
        let bullet = if items.len() > 1 { "•  " } else { "" };
        for item in items.iter().take(MOST_LISTED) {
            ui.add(Label::new(format!("{bullet}{item}")).wrap());
        }
        if items.len() > MOST_LISTED {
            ui.label(format!("And {} more.", items.len() - MOST_LISTED));
        }
    });
}

fn files_to_join(ui: &mut Ui, files: &mut [(PathBuf, bool)]) {
    let mut takes_all = files.iter().all(|(_, is_taken)| *is_taken);
    if ui.checkbox(&mut takes_all, "All").changed() {
        for (_, is_taken) in &mut *files {
            *is_taken = takes_all;
        }
    }
    ui.separator();
    ScrollArea::vertical().max_height(260.0).auto_shrink([false, true]).show_rows(ui, ROW, files.len(), |ui, rows| {
        for (file, is_taken) in &mut files[rows] {
            let name = file_name(file);
            ui.checkbox(is_taken, fitted(ui, &name, ui.available_width() - 40.0)).accessible_name(name);
        }
    });
    small_print(ui, "They go in the order of their names, or for DICOM of their positions.");
}

fn line_length(ui: &mut Ui, state: &State, length: &mut String, unit: &mut String) {
    ui.horizontal(|ui| {
        ui.label(format!("Its {} pixels are", brief(state.line_length().unwrap_or_default())));
        let field = ui.add(TextEdit::singleline(length).desired_width(80.0)).accessible_name("Length");
        if ui.memory(|memory| memory.focused().is_none()) {
            field.request_focus();
        }
        ui.add(TextEdit::singleline(unit).desired_width(60.0)).accessible_name("Unit");
    });
    small_print(ui, "This adds the step Set the scale, so the result has the pixel size. No value changes.");
}

fn keys(ui: &mut Ui) {
    let keys =
        commands::ALL.iter().filter_map(|command| Some((ui.ctx().format_shortcut(&command.shortcut?), command.name)));
    let others =
        [("Hold B", "The original"), ("Wheel", "Zoom"), ("Middle-drag", "Pan"), ("Right-drag", "Window and level")];
    let rows: Vec<_> = keys.chain(others.map(|(keys, effect)| (keys.into(), effect))).collect();
    Grid::new("keys").striped(true).min_col_width(120.0).min_row_height(15.0).show(ui, |ui| {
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
