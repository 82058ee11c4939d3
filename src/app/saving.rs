//! Writes the result's data, the result as shown, or the recipe.

use std::path::PathBuf;

use super::dialogs::Dialog;
use super::state::{Message, State};
use crate::engine::{Batch, Existing};
use crate::error::Result;
use crate::formats::{Format, Output, write_atomically};
use crate::picture::{Metadata, Notice, SampleType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Saved {
    Data,
    AsShown,
    Recipe,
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
            self.input.as_ref().map_or(("greyscope".as_ref(), ""), |input| (input.source.path(), input.format));
        let ending = match saved {
            Saved::Data if format == "FITS" => "result.fits",
            Saved::Data => "result.tif",
            Saved::AsShown => "shown.png",
            Saved::Recipe => "recipe.toml",
        };
        let path = path.with_file_name(format!("{}-{ending}", path.file_stem().unwrap_or_default().display()));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// Asks first if that would replace a file.
    pub fn save(&mut self, saved: Saved, chosen: PathBuf, consent: Consent) {
        let extension = self.suggested_path(saved).extension().unwrap_or_default().to_owned();
        let path = if chosen.extension().is_some() { chosen.clone() } else { chosen.with_extension(extension) };
        let page_count = self.input.as_ref().filter(|_| saved == Saved::Data).map_or(1, |input| input.page_count);
        self.message = None;
        self.background.spawn(move |outbox| {
            let paths = match saved {
                Saved::Recipe => Ok(vec![path.clone()]),
                _ => Format::for_output(&path).and_then(|_| Output::paths(&path, page_count)),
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
        match saved {
            Saved::Data => self.write_data(path, overwrite),
            Saved::AsShown => self.write_as_shown(path, overwrite),
            Saved::Recipe => {
                let text = self.recipe().to_toml();
                self.write_in_background(move || {
                    write_atomically(&path, text.as_bytes(), overwrite).map(|()| (vec![path], Vec::new()))
                });
            }
        }
    }

    /// Every page goes through the steps, as on the command line.
    fn write_data(&mut self, path: PathBuf, overwrite: bool) {
        let (Some(request), Some(input)) = (self.request(), &self.input) else { return };
        let (picture, existing) =
            (input.picture.clone(), if overwrite { Existing::Overwrite } else { Existing::Refuse });
        self.start_task("Saving", move |engine, control, outbox| {
            let file = Batch::new(engine, &request.recipe, &request.options, control, existing)
                .save(&mut picture.lock().unwrap(), &path);
            let notices = file.report.fallback_story().into_iter().chain(file.report.notices()).collect();
            let message = saved_message(file.outputs?, notices);
            outbox.send(|state| state.message = Some(message));
            Ok(())
        });
    }

    fn write_as_shown(&mut self, path: PathBuf, overwrite: bool) {
        let window = self.adjustable().map(|shown| shown.window);
        let (Some(window), Some(result)) = (window, &self.preview.result) else { return };
        let Metadata { calibration, history, .. } = self.preview.metadata.clone();
        let plane = result.plane.clone();
        self.write_in_background(move || {
            let mut output = Output::create(&path, 1, overwrite)?;
            let shades =
                plane.mapped(SampleType::U8, |value| if value.is_finite() { window.shade(value) } else { 0.0 })?;
            output.write(&shades, &Metadata { calibration, history, ..Metadata::default() })?;
            let (paths, mut notices) = output.finish()?;
            let (black, white) = (window.black as f32, window.white as f32);
            notices.insert(
                0,
                format!("It holds 8-bit shades of this page for the values {black} to {white}, and not the data."),
            );
            Ok((paths, notices))
        });
    }

    fn write_in_background(&self, write: impl FnOnce() -> Result<(Vec<PathBuf>, Vec<Notice>)> + Send + 'static) {
        self.background.spawn(|outbox| {
            let message = write().map_or_else(
                |error| Message::Error(error.to_string()),
                |(paths, notices)| saved_message(paths, notices),
            );
            outbox.send(|state| state.message = Some(message));
        });
    }
}

fn saved_message(paths: Vec<PathBuf>, notices: Vec<Notice>) -> Message {
    Message::Done(format!("Saved {}.", Output::describe_paths(&paths)), notices)
}
