//! Which files a run reads, and the name of each result.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Shard;
use crate::error::{Error, Result};
use crate::formats::{FileNotice, Folder, Format, Output, Picture};
use crate::platform;

#[derive(Clone, Debug, PartialEq)]
pub struct FileJob {
    /// The name to show: the file's, or for a stack its folder's or its first file's.
    pub input: PathBuf,
    /// The files that it reads. Several are one stack.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    /// Why it must not run.
    pub conflict: Option<Error>,
    /// Whether the output's folder is made if it is absent.
    pub makes_folder: bool,
    /// The values that the user says are missing.
    pub missing: Vec<f64>,
}

impl FileJob {
    /// Whether its output is a store that was named by itself, whose chunks shards can share out.
    pub fn is_one_store(&self) -> bool {
        !self.makes_folder && names_store(&self.output)
    }

    pub fn open(&self) -> Result<Picture> {
        Ok(Picture::open_stack(&self.inputs)?.with_missing(&self.missing))
    }
}

#[derive(Default)]
pub struct Destinations {
    pub jobs: Vec<FileJob>,
    pub notices: Vec<FileNotice>,
}

impl Destinations {
    /// An `output` that is named as an image takes all the inputs, as one stack. Otherwise it is a folder with a
    /// result for each file, and `extension` names their format.
    pub fn plan(inputs: &[PathBuf], output: &Path, extension: Option<&str>) -> Result<Self> {
        Self::plan_with(inputs, output, extension, false)
    }

    /// The same, but a folder of results has one for each folder of inputs, or each DICOM series in it.
    pub fn plan_stacks(inputs: &[PathBuf], output: &Path, extension: Option<&str>) -> Result<Self> {
        Self::plan_with(inputs, output, extension, true)
    }

    fn plan_with(inputs: &[PathBuf], output: &Path, extension: Option<&str>, makes_stacks: bool) -> Result<Self> {
        let extension = extension.map(|extension| extension.trim_start_matches('.'));
        let wanted = extension.map(|extension| Format::for_output(Path::new(&format!("*.{extension}")))).transpose()?;
        let looks_like_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
        let names_folder =
            looks_like_folder && !names_store(output) || wanted.is_some() && output.extension().is_none();
        let is_one_file = matches!(inputs, [input] if !Folder::is_at(input));
        if !names_folder && (is_one_file || Format::named_by(output).is_some()) {
            return Self::one_result(inputs, output, wanted);
        }
        if output.is_file() {
            return Err(Error::Usage(format!(
                "Several inputs need a folder for their results, but {} is a file.",
                output.display()
            )));
        }
        let results = output.canonicalize().ok();
        let mut batch =
            Planner { extension, makes_stacks, results, jobs: Vec::new(), left_out: Vec::new(), notices: Vec::new() };
        batch.add_inputs(inputs, output)?;
        if batch.jobs.is_empty() {
            return Err(Error::Failed(format!("There is no image in {}.", inputs[0].display())));
        }
        let mut plan = Self { jobs: batch.jobs, notices: batch.notices };
        if !batch.left_out.is_empty() {
            plan.notices.push(FileNotice::LeftOut(batch.left_out));
        }
        plan.find_conflicts();
        Ok(plan)
    }

    fn one_result(inputs: &[PathBuf], output: &Path, wanted: Option<&Format>) -> Result<Self> {
        let format = Format::for_output(output)?;
        if let Some(wanted) = wanted.filter(|wanted| wanted.name != format.name) {
            return Err(Error::Usage(format!(
                "{} is named as {}, but the format asked for is {}.",
                output.display(),
                format.name,
                wanted.name
            )));
        }
        let mut notices = Vec::new();
        let mut files = Folder::files_of_stack(inputs, &mut notices)?;
        // The result of an earlier run may lie in a folder of inputs.
        if let Ok(earlier) = output.canonicalize()
            && files.len() > 1
        {
            files.retain(|file| inputs.contains(file) || file.canonicalize().ok().as_ref() != Some(&earlier));
        }
        let job = FileJob {
            input: inputs[0].clone(),
            inputs: files,
            output: output.into(),
            conflict: None,
            makes_folder: false,
            missing: Vec::new(),
        };
        Ok(Self { jobs: vec![job], notices })
    }

    /// The jobs of one shard. `output` is as for `plan`.
    pub fn share(&self, shard: Shard, output: &Path) -> Vec<FileJob> {
        let is_own =
            |job: &&FileJob| job.is_one_store() || shard.takes(job.output.strip_prefix(output).unwrap_or(&job.output));
        self.jobs.iter().filter(is_own).cloned().collect()
    }

    fn find_conflicts(&mut self) {
        // An input has first claim on its own name, so that no other's result replaces it.
        let mut claims: HashMap<PathBuf, usize> = HashMap::new();
        for (index, job) in self.jobs.iter().enumerate() {
            for input in job.inputs.iter().filter_map(|input| input.canonicalize().ok()) {
                claims.entry(platform::comparable(input)).or_insert(index);
            }
        }
        for index in 0..self.jobs.len() {
            let output = self.jobs[index].output.clone();
            let owner =
                *claims.entry(platform::comparable(output.canonicalize().unwrap_or(output.clone()))).or_insert(index);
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

/// Finds the jobs whose results go into a folder.
struct Planner<'a> {
    extension: Option<&'a str>,
    makes_stacks: bool,
    /// The output folder, if it exists already. It may lie among the inputs.
    results: Option<PathBuf>,
    jobs: Vec<FileJob>,
    left_out: Vec<PathBuf>,
    notices: Vec<FileNotice>,
}

impl Planner<'_> {
    fn add_inputs(&mut self, inputs: &[PathBuf], output: &Path) -> Result<()> {
        // Files that are named one by one form a stack with the others from their folder.
        let mut stacks: Vec<(&Path, Vec<PathBuf>)> = Vec::new();
        let inputs = Folder::one_of_each_set(inputs.into(), &mut self.notices);
        for input in &inputs {
            let parent = input.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
            if Folder::is_at(input) {
                self.add_folder(input, output, &output.join(name_of_folder(input)))?;
            } else if !self.makes_stacks {
                self.add_file(input, output);
            } else if let Some((_, files)) = stacks.iter_mut().find(|(folder, _)| *folder == parent) {
                files.push(input.clone());
            } else {
                stacks.push((parent, vec![input.clone()]));
            }
        }
        for (folder, files) in stacks {
            self.add_stacks(folder, files, &output.join(name_of_folder(folder)));
        }
        Ok(())
    }

    /// What is in the folder goes to `output`. As a stack, it is named `stem` with an extension.
    fn add_folder(&mut self, folder: &Path, output: &Path, stem: &Path) -> Result<()> {
        let Folder { images, subfolders, other_files } = Folder::list(folder)?;
        self.left_out.extend(other_files);
        let images = Folder::one_of_each_set(images, &mut self.notices);
        if self.makes_stacks {
            self.add_stacks(folder, images, stem);
        } else {
            for image in images {
                self.add_file(&image, output);
            }
        }
        for subfolder in subfolders {
            if subfolder.canonicalize().ok() != self.results {
                let output = output.join(subfolder.file_name().unwrap_or_default());
                self.add_folder(&subfolder, &output, &output)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, input: &Path, folder: &Path) {
        let inner = without_compression(input);
        // What follows the last point of a DICOM file's name is often part of its number.
        let stem = if Format::named_by(&inner).is_some() { inner.file_stem() } else { input.file_name() };
        self.add_job(input, vec![input.into()], &folder.join(stem.unwrap_or_default()));
    }

    /// Several series in one folder are numbered, in natural order of their first files.
    fn add_stacks(&mut self, folder: &Path, files: Vec<PathBuf>, stem: &Path) {
        let stacks = Folder::by_series(files);
        if let [(_, files)] = &stacks[..] {
            return self.add_job(folder, files.clone(), stem);
        }
        for (number, (_, files)) in (1..).zip(stacks) {
            let mut stem = stem.as_os_str().to_owned();
            stem.push(format!("-series-{number}"));
            self.add_job(&files[0].clone(), files, Path::new(&stem));
        }
    }

    fn add_job(&mut self, input: &Path, inputs: Vec<PathBuf>, stem: &Path) {
        let extension = self.extension.map_or_else(|| own_extension(&inputs), OsStr::new);
        let output = stem.with_added_extension(extension);
        self.jobs.push(FileJob {
            input: input.into(),
            inputs,
            output,
            conflict: None,
            makes_folder: true,
            missing: Vec::new(),
        });
    }
}

fn names_store(path: &Path) -> bool {
    Format::named_by(path).is_some_and(Format::is_store)
}

/// A result keeps its input's format, unless that is only read or cannot hold a stack in one file.
fn own_extension(inputs: &[PathBuf]) -> &OsStr {
    let first = &inputs[0];
    let named = Format::named_by(first);
    let own = named.and_then(|format| format.extension_of(first));
    let is_one_file = |format: &Format| {
        Output::paths(&Path::new("*").with_extension(format.extensions[0]), inputs.len().min(2))
            .is_ok_and(|paths| paths.len() == 1)
    };
    match named.or_else(|| Picture::recognise(first)).filter(|format| format.is_writable() && is_one_file(format)) {
        Some(format) => OsStr::new(own.unwrap_or(format.extensions[0])),
        None => OsStr::new("tif"),
    }
}

/// `a.fits.gz` and `a.fits.fz` are named as `a.fits` is.
fn without_compression(path: &Path) -> PathBuf {
    let is_compressed = path.extension().is_some_and(|extension| extension == "gz" || extension == "fz");
    if is_compressed { path.with_extension("") } else { path.into() }
}

/// It has one even when it is given as `.`.
fn name_of_folder(folder: &Path) -> OsString {
    let resolved = folder.canonicalize().unwrap_or(folder.into());
    folder.file_name().or(resolved.file_name()).unwrap_or(OsStr::new("stack")).into()
}
