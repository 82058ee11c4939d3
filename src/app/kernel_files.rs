//! The kernels that the user has allowed to run, kept in step with their files, and the one that is being edited.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::settings::Tab;
use super::state::State;
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::steps::Step;
use crate::user_kernel::{Diagnostic, UserKernel};

/// A file in the editor. Its lines end in a plain line feed, whatever those on disk do.
pub struct Draft {
    pub text: String,
    on_disk: String,
    /// Whether another program saved the file while it had changes here.
    pub is_overtaken: bool,
}

#[derive(Default)]
pub struct KernelFiles {
    allowed: BTreeMap<PathBuf, Arc<UserKernel>>,
    /// Each of their files that is UTF-8 text.
    pub drafts: BTreeMap<PathBuf, Draft>,
    pub edited: Option<PathBuf>,
    /// The line and column that the editor is to put its cursor at.
    pub go_to: Option<[usize; 2]>,
    /// With the files that it is for.
    watcher: Option<(RecommendedWatcher, BTreeSet<PathBuf>)>,
    is_reading: bool,
    /// Those that were asked for while others were being read.
    wanted: Option<Vec<PathBuf>>,
}

fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

impl Draft {
    pub fn is_changed(&self) -> bool {
        self.text != plain(&self.on_disk)
    }

    pub fn revert(&mut self) {
        (self.text, self.is_overtaken) = (plain(&self.on_disk), false);
    }

    /// With the file's own byte-order mark and line ends.
    fn to_file_text(&self) -> String {
        let mark = if self.on_disk.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        mark.to_owned() + &self.text.replace('\n', if self.on_disk.contains("\r\n") { "\r\n" } else { "\n" })
    }
}

impl KernelFiles {
    pub fn of(&self, step: &Step) -> Option<&Arc<UserKernel>> {
        self.allowed.get(step.kernel_file()?)
    }

    /// The step with its kernel. Values that an edit of the kernel has outdated give way to its defaults.
    pub fn attach(&self, step: &Step) -> Step {
        let mut step = step.clone();
        step.kernel = self.of(&step).cloned();
        if let Some(Ok(interface)) = step.kernel.as_ref().map(|kernel| &kernel.interface) {
            step.settings
                .retain(|name, value| interface.parameters.iter().any(|own| own.name == *name && own.takes(*value)));
        }
        step
    }

    pub fn forbid(&mut self, files: &[PathBuf]) {
        self.allowed.retain(|file, _| !files.contains(file));
    }

    pub fn unsaved(&self) -> impl Iterator<Item = String> {
        let changed = self.drafts.iter().filter(|(_, draft)| draft.is_changed());
        changed.map(|(path, _)| format!("The changes to {} have not been saved.", path.display()))
    }

    fn take_text(&mut self, path: PathBuf, on_disk: String) {
        let draft = self.drafts.entry(path).or_insert(Draft {
            text: String::new(),
            on_disk: String::new(),
            is_overtaken: false,
        });
        if draft.on_disk != on_disk {
            let keeps_changes = draft.is_changed() && draft.text != plain(&on_disk);
            draft.on_disk = on_disk;
            if keeps_changes { draft.is_overtaken = true } else { draft.revert() }
        }
    }
}

impl State {
    /// Adds a step for it, unless there is one.
    pub fn open_kernel(&mut self, file: PathBuf) {
        if self.steps.iter().all(|edited| edited.step.kernel_file() != Some(&file)) {
            self.add_step(Step::of_kernel(&file));
        }
        self.edit_kernel(file.clone());
        self.read_kernels(vec![file]);
    }

    pub fn edit_kernel(&mut self, file: PathBuf) {
        self.kernels.edited = Some(file);
        self.open_tab(Tab::KernelEditor);
    }

    pub fn is_reading_kernels(&self) -> bool {
        self.kernels.is_reading
    }

    /// Allows these, and reads them and the others anew.
    pub fn read_kernels(&mut self, newly_allowed: Vec<PathBuf>) {
        if std::mem::replace(&mut self.kernels.is_reading, true) {
            return self.kernels.wanted.get_or_insert_default().extend(newly_allowed);
        }
        let files: Vec<PathBuf> = self.kernels.allowed.keys().chain(&newly_allowed).cloned().collect();
        self.background.spawn(move |outbox| {
            let kernels: Vec<UserKernel> = files.iter().map(|file| UserKernel::load(file)).collect();
            let read = |file: &PathBuf| Some((file.clone(), fs::read_to_string(file).ok()?));
            let is_small_file =
                |file: &&PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
            let texts: Vec<_> =
                kernels.iter().flat_map(UserKernel::files).filter(is_small_file).filter_map(read).collect();
            outbox.send(move |state| {
                let files = &mut state.kernels;
                for kernel in kernels {
                    if files
                        .allowed
                        .get(&kernel.path)
                        .map_or(newly_allowed.contains(&kernel.path), |old| **old != kernel)
                    {
                        files.allowed.insert(kernel.path.clone(), Arc::new(kernel));
                    }
                }
                texts.into_iter().for_each(|(path, text)| files.take_text(path, text));
                files.is_reading = false;
                let watched = state.watch_kernels();
                state.show_if_error(watched);
                state.kernels.wanted.take().into_iter().for_each(|wanted| state.read_kernels(wanted));
            });
        });
    }

    /// Editors replace files, so it is their folders that are watched.
    fn watch_kernels(&mut self) -> Result<()> {
        let files: BTreeSet<PathBuf> =
            self.kernels.allowed.values().flat_map(|kernel| kernel.files()).cloned().collect();
        if self.kernels.watcher.as_ref().is_some_and(|(_, watched)| *watched == files) {
            return Ok(());
        }
        let (outbox, names) = (self.background.outbox(), files.clone());
        let on_event = move |event: notify::Result<notify::Event>| {
            let is_known = |path: &PathBuf| names.iter().any(|name| name.file_name() == path.file_name());
            if event.is_ok_and(|event| !matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(is_known))
            {
                outbox.send(|state| state.read_kernels(Vec::new()));
            }
        };
        let cannot_watch = |error| Error::Failed(format!("Cannot watch the kernel's files for changes: {error}."));
        let mut watcher = notify::recommended_watcher(on_event).map_err(cannot_watch)?;
        let mut folders = files.iter().filter_map(|file| file.parent()).filter(|folder| folder.is_dir());
        folders.try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive)).map_err(cannot_watch)?;
        self.kernels.watcher = Some((watcher, files));
        // A file may have changed between its reading and now.
        self.kernels.wanted.get_or_insert_default();
        Ok(())
    }

    /// Saves the changed files, except those that would undo another program's changes, and runs the steps again.
    pub fn save_and_build(&mut self) {
        let changed = self.kernels.drafts.iter().filter(|(_, draft)| draft.is_changed() && !draft.is_overtaken);
        let texts: Vec<(PathBuf, String)> = changed.map(|(path, draft)| (path.clone(), draft.to_file_text())).collect();
        if texts.is_empty() {
            return self.retry();
        }
        self.background.spawn(move |outbox| {
            let saved = texts.iter().try_for_each(|(path, text)| write_atomically(path, text.as_bytes(), true));
            outbox.send(move |state| {
                for (path, text) in texts.into_iter().filter(|_| saved.is_ok()) {
                    let draft = state.kernels.drafts.get_mut(&path).expect("drafts are never dropped");
                    (draft.on_disk, draft.is_overtaken) = (text, false);
                }
                state.show_if_error(saved);
                state.read_kernels(Vec::new());
            });
        });
    }

    /// The kernels of the steps, on or off.
    pub fn kernels_in_use(&self) -> Vec<Arc<UserKernel>> {
        self.steps.iter().filter_map(|edited| self.kernels.of(&edited.step)).cloned().collect()
    }

    /// What is said of the kernels as they are now, each with the devices that say it.
    pub fn diagnostics(&self) -> Vec<(Diagnostic, Vec<&str>)> {
        let kernels = self.kernels_in_use();
        let mistakes = kernels.iter().filter_map(|kernel| kernel.interface.as_ref().err());
        let mut all: Vec<(Diagnostic, Vec<&str>)> = mistakes.map(|mistake| (mistake.clone(), Vec::new())).collect();
        for (id, entry) in &self.device_entries {
            let current =
                entry.report.kernels.iter().filter(|own| kernels.iter().any(|kernel| Arc::ptr_eq(kernel, &own.kernel)));
            for diagnostic in current.flat_map(|own| own.diagnostics.iter().take(100)) {
                match all.iter_mut().find(|(known, _)| known == diagnostic) {
                    Some((_, devices)) => devices.push(id),
                    None => all.push((diagnostic.clone(), vec![id])),
                }
            }
        }
        all
    }

    pub fn go_to(&mut self, file: &Path, line: usize, column: usize) {
        self.edit_kernel(file.into());
        self.kernels.go_to = Some([line, column]);
    }
}
