//! Writes the result's data, the result as shown, or a text.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::background::Outbox;
use super::dialog::Dialog;
use super::input::Input;
use super::state::{Message, State};
use crate::engine::{Batch, Existing, Notice, Report, describe_result};
use crate::error::{Error, Result};
use crate::figure::{Arrangement, FigureFormat};
use crate::formats::{Format, Output, Picture, write_atomically};
use crate::steps::Recipe;
use crate::user_kernel::TEMPLATE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Saved {
    Data,
    AsShown,
    Recipe,
    Profile,
    Timings,
    NewKernel,
}

/// How far the user has agreed to replacing files.
#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    None,
    /// The system's dialog has asked about the one name that it returned.
    ChosenName,
    All,
}

impl State {
    /// Beside the input, in a format that loses nothing.
    pub fn suggested_path(&self, saved: Saved) -> PathBuf {
        let path = self.input.as_ref().map_or("greyscope".into(), |input| input.source.namesake());
        let format = self.input.as_ref().map_or("", |input| input.picture.format.name);
        let ending = match saved {
            Saved::Data if format == "FITS" => "result.fits",
            Saved::Data if format == "MRC" => "result.mrc",
            Saved::Data if format == "NIfTI" => "result.nii",
            Saved::Data if format == "OME-Zarr" => "result.zarr",
            Saved::Data => "result.tif",
            Saved::AsShown => match self.figure.arrangement {
                Arrangement::Page => "shown.png",
                Arrangement::Montage => "montage.png",
                Arrangement::Movie => "movie.gif",
            },
            Saved::Recipe => "recipe.toml",
            Saved::Profile => "profile.csv",
            Saved::Timings => "timings.csv",
            Saved::NewKernel => "kernel.cl",
        };
        let path = path.with_file_name(format!("{}-{ending}", path.file_stem().unwrap_or_default().display()));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// Asks first if that would replace a file.
    pub fn save(&mut self, saved: Saved, chosen: PathBuf, consent: Consent) {
        let extension = self.suggested_path(saved).extension().unwrap_or_default().to_owned();
        let path = if chosen.extension().is_some() { chosen.clone() } else { chosen.with_extension(extension) };
        let data = self.input.as_ref().filter(|_| saved == Saved::Data).map(|input| input.picture.clone());
        let recipe = self.recipe();
        let arrangement = self.figure.arrangement;
        self.message = None;
        self.background.spawn(move |outbox| {
            let paths = match &data {
                Some(picture) => data_paths(&path, picture, &recipe),
                None if saved == Saved::AsShown => FigureFormat::of(&path, arrangement).map(|_| vec![path.clone()]),
                _ => Ok(vec![path.clone()]),
            };
            let taken =
                paths.map(|paths| paths.into_iter().filter(|path| path.symlink_metadata().is_ok()).collect::<Vec<_>>());
            outbox.send(move |state| match taken {
                Err(error) => state.show_if_error(Err(error)),
                Ok(taken) if taken.is_empty() => state.write(saved, path, false),
                Ok(taken) if consent == Consent::All || consent == Consent::ChosenName && taken == [chosen] => {
                    state.write(saved, path, true)
                }
                Ok(taken) => state.ask(Dialog::Replace { saved, path, taken }),
            });
        });
    }

    fn write(&mut self, saved: Saved, path: PathBuf, overwrite: bool) {
        let text = match saved {
            Saved::Data => return self.write_data(path, overwrite),
            Saved::AsShown => {
                let started = self.write_figure(path, overwrite);
                return self.show_if_error(started);
            }
            Saved::Recipe => self.recipe().to_file_text(&path).into_bytes(),
            Saved::Profile => csv(&self.profile().map(|profile| profile.rows()).unwrap_or_default()),
            Saved::Timings => csv(&self.timing_rows()),
            Saved::NewKernel => TEMPLATE.into(),
        };
        let steps = self.steps.clone();
        self.background.spawn(move |outbox| {
            let written = write_atomically(&path, &text, overwrite);
            outbox.send(move |state| match (written, saved) {
                (Ok(()), Saved::NewKernel) => state.open_kernel(std::path::absolute(&path).unwrap_or(path)),
                (Ok(()), _) => {
                    if saved == Saved::Recipe {
                        state.saved_steps = steps;
                    }
                    state.message = Some(Message::saved(&[path], Vec::new()));
                }
                (failed, _) => state.show_if_error(failed),
            });
        });
    }

    /// Every page goes through the steps, as on the command line.
    fn write_data(&mut self, path: PathBuf, overwrite: bool) {
        let Some(Input { picture, source, .. }) = self.input.clone() else { return };
        let recipe = self.recipe();
        let options = self.options();
        let steps = self.steps.clone();
        let existing = if overwrite { Existing::Overwrite } else { Existing::Refuse };
        // A new file costs nothing that the input still has, but the one that is replaced may be the input.
        let needs_consent = if overwrite { Notice::is_loss } else { Notice::is_loss_by_saving };
        self.start_task("Saving", true, move |engine, control, outbox| {
            let sentences = |report: &Report, for_consent: bool| -> Vec<String> {
                let notices = report.notices().iter().filter(|notice| needs_consent(notice) == for_consent);
                notices.map(|notice| notice.sentence_for(&path)).collect()
            };
            let batch = Batch::new(engine, &recipe, &options, control, existing);
            let file = batch.save(picture, &path, |report| confirm(outbox, &path, sentences(report, true)));
            let remarks = file.report.fallback_story().into_iter().chain(sentences(&file.report, false));
            let message = Message::saved(&file.outputs?, remarks.collect());
            source.note_saved();
            outbox.send(|state| {
                state.message = Some(message);
                state.saved_steps = steps;
            });
            Ok(())
        });
    }
}

/// The files that the recipe's result is saved as.
fn data_paths(path: &Path, picture: &Picture, recipe: &Recipe) -> Result<Vec<PathBuf>> {
    Format::for_output(path)?;
    let mut page_count = 0;
    for info in picture.images() {
        page_count += describe_result(recipe, info)?.extent.page_count();
    }
    Output::paths(path, page_count)
}

/// Waits for the user's word, if anything would be lost.
fn confirm(outbox: &Outbox, path: &Path, losses: Vec<String>) -> Result<()> {
    if losses.is_empty() {
        return Ok(());
    }
    let path = path.to_owned();
    let (go_on, answer) = mpsc::channel();
    outbox.send(|state| state.ask(Dialog::ConfirmLosses { path, losses, go_on }));
    answer.recv().map_err(|_| Error::Cancelled)
}

fn csv(rows: &[Vec<String>]) -> Vec<u8> {
    // A spreadsheet would run such text as a formula.
    let as_text = |cell: &String| {
        let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
        format!("{}{cell}", if is_formula { "'" } else { "" })
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row.iter().map(as_text))).expect("the rows are equally long");
    writer.into_inner().expect("memory takes any text")
}
