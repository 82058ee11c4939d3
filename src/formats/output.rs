//! Writes pages to a file of any format, and says what that format could not hold.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::atomic::{PendingFile, cannot_write, refuse_to_replace};
use super::{Format, PageWriter, Writing, fits, note_loss, png, tiff};
use crate::error::Result;
use crate::picture::{Metadata, Notice, Plane, SampleType, Size};

/// Nothing appears on disk until `publish`.
pub struct Output {
    format: &'static Format,
    writing: &'static Writing,
    paths: Vec<PathBuf>,
    overwrite: bool,
    written: Vec<PendingFile>,
    open: Option<(File, Box<dyn PageWriter>)>,
    notices: Vec<Notice>,
}

impl Output {
    /// Fails now if the files could not be given their names later.
    pub fn create(path: &Path, page_count: usize, overwrite: bool) -> Result<Self> {
        let (format, paths) = (Format::for_output(path)?, Self::paths(path, page_count)?);
        paths.iter().try_for_each(|path| refuse_to_replace(path, overwrite))?;
        let mut notices = Vec::new();
        if let [first, .., last] = &paths[..] {
            let (first, last) = (first.display(), last.display());
            notices.push(format!("{} holds one page, so the {page_count} pages are {first} to {last}.", format.name));
        }
        let writing = format.writing.as_ref().expect("an output's format is writable");
        let mut output = Self { format, writing, paths, overwrite, written: Vec::new(), open: None, notices };
        output.open_next_file()?;
        Ok(output)
    }

    /// The files that so many pages become: `path`, or numbered files where the format holds one page.
    pub fn paths(path: &Path, page_count: usize) -> Result<Vec<PathBuf>> {
        if page_count == 1 || Format::for_output(path)?.writing.as_ref().is_some_and(|writing| writing.holds_many_pages)
        {
            return Ok(vec![path.into()]);
        }
        let digits = page_count.to_string().len().max(3);
        let numbered = |number: usize| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{number:0digits$}."));
            name.push(path.extension().unwrap_or_default());
            path.with_file_name(name)
        };
        Ok((1..=page_count).map(numbered).collect())
    }

    /// The first, and how many more.
    pub fn describe_paths(paths: &[PathBuf]) -> String {
        let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        format!("{}{more}", paths[0].display())
    }

    pub fn write(&mut self, plane: &Plane, metadata: &Metadata) -> Result<()> {
        if self.open.is_none() {
            self.open_next_file()?;
        }
        let mut notices = self.losses(metadata);
        let scaled = self.scaled_to_fit(plane, &mut notices)?;
        let (file, writer) = self.open.as_mut().expect("just opened");
        let written = writer.write(file, scaled.as_ref().unwrap_or(plane), metadata, &mut notices);
        written.map_err(|cause| cannot_write(self.path_in_hand(), cause))?;
        self.notices.extend(notices);
        if self.writing.holds_many_pages { Ok(()) } else { self.close_file() }
    }

    pub fn takes_bands(&self) -> bool {
        self.open.as_ref().is_some_and(|(_, writer)| writer.takes_bands())
    }

    /// Rows of the next page, whose last rows go to `write`. They replace any that were written from `top` on.
    pub fn write_band(&mut self, rows: &Plane, top: usize) -> Result<()> {
        let (file, writer) = self.open.as_mut().expect("it takes bands");
        let written = writer.write_band(file, rows, top);
        written.map_err(|cause| cannot_write(self.path_in_hand(), cause))
    }

    /// In place of `write`, for one page of a format that holds colour.
    pub fn write_in_colour(&mut self, size: Size, rgb: &[u8], metadata: &Metadata) -> Result<()> {
        let (file, _) = self.open.as_mut().expect("it has one page");
        let written = png::write_colour(file, size, rgb, metadata, &mut self.notices);
        written.map_err(|cause| cannot_write(self.path_in_hand(), cause))
    }

    pub fn holds_colour(&self) -> bool {
        self.format.name == png::PNG.name
    }

    /// Returns the notices of each page in turn.
    pub fn close(&mut self) -> Result<Vec<Notice>> {
        self.close_file()?;
        Ok(std::mem::take(&mut self.notices))
    }

    /// Gives the files their names, and returns those.
    pub fn publish(mut self) -> Result<Vec<PathBuf>> {
        self.close_file()?;
        PendingFile::publish(self.written)?;
        Ok(self.paths)
    }

    fn path_in_hand(&self) -> &Path {
        &self.paths[self.written.len() - 1]
    }

    fn open_next_file(&mut self) -> Result<()> {
        let (file, pending) = PendingFile::create(&self.paths[self.written.len()], self.overwrite)?;
        self.written.push(pending);
        self.open = Some((file, (self.writing.create)()));
        Ok(())
    }

    fn close_file(&mut self) -> Result<()> {
        let Some((mut file, mut writer)) = self.open.take() else { return Ok(()) };
        writer.finish(&mut file, &mut self.notices).map_err(|cause| cannot_write(self.path_in_hand(), cause))?;
        self.written.last_mut().expect("a file was open").close(file)
    }

    fn losses(&self, metadata: &Metadata) -> Vec<Notice> {
        let (mut notices, name) = (Vec::new(), self.format.name);
        if metadata.fits.is_some() && name != fits::FITS.name {
            note_loss(&mut notices, name, "the FITS header with its sky coordinates");
        }
        if metadata.hyperstack.as_deref().is_some_and(tiff::says_more_than_pixels) && name != tiff::TIFF.name {
            note_loss(&mut notices, name, "the stack's description (channels, spacing, labels and LUTs)");
        }
        if metadata.shown_inverted {
            notices.push("The input asks to be shown inverted. Its values are kept, so the output will look like a negative of it.".into());
        }
        notices.extend(metadata.unkept.iter().map(|what| format!("Not carried over to the output: {what}.")));
        notices
    }

    fn scaled_to_fit(&self, plane: &Plane, notices: &mut Vec<Notice>) -> Result<Option<Plane>> {
        let (from, types) = (plane.sample_type(), self.writing.types);
        if types.contains(&from) {
            return Ok(None);
        }
        let to: SampleType = types[types.len() - 1];
        let (summary, top) = (plane.summary(), to.limits().1);
        let (least, most) = summary.range();
        let factor = if most > least { top / (most - least) } else { 0.0 };
        let file = if self.paths.len() > 1 { format!(" in {}", self.path_in_hand().display()) } else { String::new() };
        let missing =
            if summary.missing > 0 { format!("; {} missing pixels became 0", summary.missing) } else { String::new() };
        notices.push(format!(
            "{} cannot hold {from}, so{file} the values {} to {} were scaled to 0 to {}{missing}. TIFF and FITS keep values.",
            self.format.name,
            least as f32,
            most as f32,
            if most > least { top } else { 0.0 },
        ));
        plane.mapped(to, |value| (value - least) * factor).map(Some)
    }
}
