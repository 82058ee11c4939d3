//! How each file of the folder fared.

use eframe::egui::{Label, ProgressBar, RichText, ScrollArea, Ui};

use super::widgets::{command_button, warning};
use crate::app::commands::APPLY_TO_FOLDER;
use crate::app::state::State;
use crate::engine::{FileJob, FileReport};
use crate::error::{Error, file_name};
use crate::figure::{remarks_on, shortened};

pub fn show(ui: &mut Ui, state: &mut State) {
    let is_running = state.is_running_folder();
    let Some(run) = &state.folder_run else {
        ui.weak("The steps can run on every image in a folder. Each file's status then appears here.");
        return command_button(ui, state, &APPLY_TO_FOLDER);
    };
    let ended = || run.files.iter().filter_map(|(_, file)| file.as_ref());
    let failed = ended().filter(|file| file.outputs.as_ref().is_err_and(|error| *error != Error::Cancelled)).count();
    ui.horizontal(|ui| {
        let done = ended().filter(|file| file.outputs.is_ok()).count();
        ui.strong(format!("{done} of {} files done, {failed} failed.", run.files.len()));
        if is_running {
            ui.add(ProgressBar::new(run.control.progress()).desired_width(200.0).desired_height(10.0));
            if ui.button("Cancel").clicked() {
                run.control.cancel();
            }
        }
    });
    run.notices.iter().for_each(|notice| drop(warning(ui, notice.to_string())));
    ScrollArea::vertical().auto_shrink(false).show_rows(
        ui,
        ui.spacing().interact_size.y,
        run.files.len(),
        |ui, rows| {
            run.files[rows]
                .iter()
                .for_each(|(job, file)| drop(ui.horizontal(|ui| row(ui, job, file.as_ref(), run.makes_figures))));
        },
    );
}

fn row(ui: &mut Ui, job: &FileJob, file: Option<&FileReport>, is_figure: bool) {
    let visuals = ui.visuals();
    let (colour, status) = match file.map(|file| (&file.outputs, &file.report)) {
        None => (visuals.weak_text_color(), "Waiting.".into()),
        Some((Err(Error::Cancelled), _)) => (visuals.weak_text_color(), Error::Cancelled.to_string()),
        Some((Err(error), _)) => (visuals.error_fg_color, error.to_string().replace('\n', " ")),
        Some((Ok(_), report)) => {
            let of_data = report.notices().iter().map(|notice| notice.sentence_for(&job.output));
            let of_data = report.fallback_story().into_iter().chain(of_data).take(20);
            let notices = if is_figure { remarks_on(report) } else { of_data.collect() };
            (
                if notices.is_empty() { visuals.text_color() } else { visuals.warn_fg_color },
                format!("Done. {}", notices.join(" ")),
            )
        }
    };
    ui.label(shortened(&file_name(&job.input), 48)).on_hover_text(format!(
        "{} to {}",
        job.input.display(),
        job.output.display()
    ));
    ui.add(Label::new(RichText::new(status).color(colour)).truncate());
}
