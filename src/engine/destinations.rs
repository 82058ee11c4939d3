//! Which files a run reads, and the name of each result.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Shard;
use crate::error::{Error, Result};
use crate::formats::{FORMATS, Format, Output, Picture};
use crate::picture::Notice;

#[derive(Clone, Debug, PartialEq)]
pub struct FileJob {
    pub input: PathBuf,
    pub output: PathBuf,
    /// Why it must not run.
    pub conflict: Option<Error>,
    /// Whether the output's folder is made if it is absent.
    pub makes_folder: bool,
}

#[derive(Default)]
pub struct Destinations {
    pub jobs: Vec<FileJob>,
    pub notices: Vec<Notice>,
}

impl Destinations {
    /// `output` is a folder when there are several inputs or one is a folder. `extension` then names the format.
    pub fn plan(inputs: &[PathBuf], output: &Path, extension: Option<&str>) -> Result<Self> {
        let extension = extension.map(|extension| extension.trim_start_matches('.'));
        let wanted = extension.map(|extension| Format::for_output(Path::new(&format!("*.{extension}")))).transpose()?;
        let names_folder = output.is_dir()
            || output.as_os_str().as_encoded_bytes().ends_with(b"/")
            || wanted.is_some() && output.extension().is_none();
        if let [input] = inputs
            && !(input.is_dir() || names_folder)
        {
            let format = Format::for_output(output)?;
            if let Some(wanted) = wanted.filter(|wanted| wanted.name != format.name) {
                return Err(Error::Usage(format!(
                    "{} is named as {}, but the format asked for is {}.",
                    output.display(),
                    format.name,
                    wanted.name
                )));
            }
            let job = FileJob { input: input.clone(), output: output.into(), conflict: None, makes_folder: false };
            return Ok(Self { jobs: vec![job], notices: Vec::new() });
        }
        if output.is_file() {
            return Err(Error::Usage(format!(
                "Several inputs need a folder for their results, but {} is a file.",
                output.display()
            )));
        }
        let (mut plan, mut left_out) = (Self::default(), Vec::new());
        for input in inputs {
            match input.is_dir() {
                true => {
                    plan.add_folder(input, output, extension, output.canonicalize().ok().as_deref(), &mut left_out)?
                }
                false => plan.add_file(input, output, extension),
            }
        }
        if !left_out.is_empty() {
            plan.notices.push(format!("Left out, as no image: {}.", Output::describe_paths(&left_out)));
        }
        if plan.jobs.is_empty() {
            return Err(Error::Failed(format!("There is no image in {}.", inputs[0].display())));
        }
        plan.find_conflicts();
        Ok(plan)
    }

    /// The jobs of one shard. `output` is as for `plan`.
    pub fn share(&self, shard: Shard, output: &Path) -> Vec<FileJob> {
        let is_own = |job: &&FileJob| shard.takes(job.output.strip_prefix(output).unwrap_or(&job.output));
        self.jobs.iter().filter(is_own).cloned().collect()
    }

    /// The images in a folder and those below it, in order of name.
    pub fn images_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut plan = Self::default();
        plan.add_folder(folder, folder, None, None, &mut Vec::new())?;
        Ok(plan.jobs.into_iter().map(|job| job.input).collect())
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        output: &Path,
        extension: Option<&str>,
        results: Option<&Path>,
        left_out: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let cannot_list = |error| Error::Failed(format!("Cannot list {}: {error}.", folder.display()));
        let mut entries =
            fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(cannot_list)?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let path = entry.path();
            // Links to folders are not followed, since they can form a loop.
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if path.canonicalize().ok().as_deref() != results {
                    self.add_folder(&path, &output.join(entry.file_name()), extension, results, left_out)?;
                }
            } else if named_format(&path).or_else(|| Picture::recognise(&path)).is_some()
                && entry.file_name() != "DICOMDIR"
            {
                self.add_file(&path, output, extension);
            } else {
                left_out.push(path);
            }
        }
        Ok(())
    }

    fn add_file(&mut self, input: &Path, folder: &Path, extension: Option<&str>) {
        let named = named_format(input);
        let own = || match named.or_else(|| Picture::recognise(input)).filter(|format| format.is_writable()) {
            Some(_) if named.is_some() => input.extension().unwrap_or_default(),
            Some(format) => OsStr::new(format.extensions[0]),
            None => OsStr::new("tif"),
        };
        // What follows the last point of a DICOM file's name is often part of its number.
        let stem = if named.is_some() { input.file_stem() } else { input.file_name() };
        let output = folder.join(stem.unwrap_or_default()).with_added_extension(extension.map_or_else(own, OsStr::new));
        self.jobs.push(FileJob { input: input.into(), output, conflict: None, makes_folder: true });
    }

    fn find_conflicts(&mut self) {
        // An input has first claim on its own name, so that no other's result replaces it.
        let inputs =
            self.jobs.iter().enumerate().rev().filter_map(|(index, job)| Some((job.input.canonicalize().ok()?, index)));
        let mut claims: HashMap<PathBuf, usize> = inputs.collect();
        for index in 0..self.jobs.len() {
            let output = self.jobs[index].output.clone();
            let owner = *claims.entry(output.canonicalize().unwrap_or(output.clone())).or_insert(index);
            if owner != index {
                let [own, other, output] =
                    [&self.jobs[index].input, &self.jobs[owner].input, &output].map(|path| path.display());
                let sentence =
                    format!("{own} was not run: {other} already claims {output}. Rename one, or run them apart.");
                self.jobs[index].conflict = Some(Error::Failed(sentence));
            }
        }
    }
}

fn named_format(path: &Path) -> Option<&'static Format> {
    FORMATS.iter().copied().find(|format| format.has_extension_of(path))
}
