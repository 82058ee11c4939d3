//! Writes the result's data, the result as shown, or a text.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rayon::prelude::*;

use super::background::Outbox;
use super::dialog::Dialog;
use super::display::{ColourMap, Palette, Stretch};
use super::state::{Message, State};
use crate::engine::{Batch, Existing, Report, describe_result};
use crate::error::{Error, Result};
use crate::formats::{Format, Output, Picture, write_atomically};
use crate::picture::{Block, Info, Metadata, PagePosition, Plane, SampleType, require_memory};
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
        let (path, format) =
            self.input.as_ref().map_or(("greyscope".into(), ""), |input| (input.source.namesake(), input.format));
        let ending = match saved {
            Saved::Data if format == "FITS" => "result.fits",
            Saved::Data if format == "MRC" => "result.mrc",
            Saved::Data if format == "NIfTI" => "result.nii",
            Saved::Data if format == "OME-Zarr" => "result.zarr",
            Saved::Data => "result.tif",
            Saved::AsShown => "shown.png",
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
        self.message = None;
        self.background.spawn(move |outbox| {
            let paths = match saved {
                Saved::Data | Saved::AsShown => image_paths(&path, data.as_deref(), &recipe),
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
                Ok(taken) => state.dialog = Some(Dialog::Replace { saved, path, taken }),
            });
        });
    }

    fn write(&mut self, saved: Saved, path: PathBuf, overwrite: bool) {
        let text = match saved {
            Saved::Data => return self.write_data(path, overwrite),
            Saved::AsShown => return self.write_as_shown(path, overwrite),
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
                    state.message = Some(saved_message(&[path], Vec::new()));
                }
                (failed, _) => state.show_if_error(failed),
            });
        });
    }

    /// Every page goes through the steps, as on the command line.
    fn write_data(&mut self, path: PathBuf, overwrite: bool) {
        let (Some(request), Some(input)) = (self.request(), &self.input) else { return };
        let (picture, source, steps) = (input.picture.clone(), input.source.clone(), self.steps.clone());
        let existing = if overwrite { Existing::Overwrite } else { Existing::Refuse };
        self.start_task("Saving", true, move |engine, control, outbox| {
            let batch = Batch::new(engine, &request.recipe, &request.options, control, existing);
            let file = batch.save(picture, &path, |report| confirm(outbox, &path, sentences(report, true)));
            let remarks = file.report.fallback_story().into_iter().chain(sentences(&file.report, false));
            let message = saved_message(&file.outputs?, remarks.collect());
            source.note_saved();
            outbox.send(|state| (state.message, state.saved_steps) = (Some(message), steps));
            Ok(())
        });
    }

    fn write_as_shown(&mut self, path: PathBuf, overwrite: bool) {
        let (Some(result), Some([_, palette]), Some(input)) = (self.current_result(), self.palettes(), &self.input)
        else {
            return self.show_if_error(Err(Error::Failed("The result is not ready, so nothing was exported.".into())));
        };
        let (plane, source, steps) = (result.shown.plane.clone(), input.source.clone(), self.steps.clone());
        let Metadata { calibration, history, fits, .. } = result.metadata.clone();
        let (black, white) = (palette.window.black as f32, palette.window.white as f32);
        let stretch = if palette.look.stretch == Stretch::Linear {
            String::new()
        } else {
            format!(" ({:?})", palette.look.stretch)
        };
        let mut losses = vec![format!(
            "It holds 8-bit shades{stretch} for the values {black} to {white}, and not the values themselves."
        )];
        if result.page_count > 1 {
            losses.push(format!("It holds only page {} of {}.", result.page + 1, result.page_count));
        }
        losses.extend(fits.map(|_| "It does not hold the FITS header with its sky coordinates.".into()));
        self.start_task("Exporting", true, move |_, _, outbox| {
            let metadata = Metadata { calibration, history, ..Metadata::default() };
            let info = Info { extent: plane.size().into(), sample_type: SampleType::U8, metadata };
            let mut output = Output::create(&path, &[info], overwrite)?;
            write_shades(&output, &plane, palette, &mut losses)?;
            losses.extend(output.close()?.iter().map(ToString::to_string));
            confirm(outbox, &path, losses)?;
            let message = saved_message(&output.publish()?, Vec::new());
            source.note_saved();
            outbox.send(|state| (state.message, state.saved_steps) = (Some(message), steps));
            Ok(())
        });
    }
}

/// The notices that tell of a loss, or the others.
fn sentences(report: &Report, of_losses: bool) -> Vec<String> {
    report.notices().iter().filter(|notice| notice.is_loss() == of_losses).map(ToString::to_string).collect()
}

fn write_shades(output: &Output, plane: &Plane, palette: Palette, losses: &mut Vec<String>) -> Result<()> {
    let (size, is_grey) = (plane.size(), palette.look.map == ColourMap::Grey && plane.summary().missing == 0);
    if is_grey || !output.holds_colour() {
        losses.extend((!is_grey).then(|| "It is grey, with missing pixels black. PNG keeps the colours.".into()));
        let shades = plane.mapped(SampleType::U8, |value| palette.shade(value).unwrap_or(0).into())?;
        return output.write(0, &Block::of_page(PagePosition::default(), shades.into()));
    }
    require_memory(3 * size.area() as u64, || format!("A colour image of {size} pixels"))?;
    let rgb: Vec<[u8; 3]> = palette.colours_of(plane).map(|colour| [colour.r(), colour.g(), colour.b()]).collect();
    output.write_in_colour(rgb.as_flattened())
}

/// The files that an image is saved as: the recipe's result for `data`, or else a single page.
fn image_paths(path: &Path, data: Option<&Picture>, recipe: &Recipe) -> Result<Vec<PathBuf>> {
    Format::for_output(path)?;
    let mut page_count = 0;
    for info in data.iter().flat_map(|picture| picture.images()) {
        page_count += describe_result(recipe, info)?.extent.page_count();
    }
    Output::paths(path, page_count.max(1))
}

/// Waits for the user's word, if anything would be lost.
fn confirm(outbox: &Outbox, path: &Path, losses: Vec<String>) -> Result<()> {
    if losses.is_empty() {
        return Ok(());
    }
    let (path, (go_on, answer)) = (path.to_owned(), mpsc::channel());
    outbox.send(|state| state.dialog = Some(Dialog::ConfirmLosses { path, losses, go_on }));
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

fn saved_message(paths: &[PathBuf], notices: Vec<String>) -> Message {
    Message::Done(format!("Saved {}.", Output::describe_paths(paths)), notices)
}
