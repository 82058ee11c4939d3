//! The kernels that the user has allowed to run, kept in step with their files, and the one that is being edited.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::request::Request;
use super::settings::Tab;
use super::state::State;
use crate::devices::Kind;
use crate::engine::Tuning;
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::steps::Step;
use crate::user_kernel::{Diagnostic, Fix, UserKernel};

const MOST_FINDINGS_PER_DEVICE: usize = 100;
const LARGEST_DRAFT_BYTES: u64 = 1 << 20;

/// A file in the editor. Its lines end in a plain line feed, whatever those on disk do.
#[derive(Default)]
pub struct Draft {
    pub text: String,
    on_disk: String,
    /// Whether another program saved the file while it had changes here.
    pub is_overtaken: bool,
}

/// What the editor's find bar holds.
#[derive(Default)]
pub struct Search {
    pub text: String,
    /// Which of the matches is selected, from 0.
    pub current: usize,
    pub wants_focus: bool,
}

/// Something that is said of a kernel as it is now.
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The IDs of the devices that say it. There are none where no driver was needed to find it.
    pub devices: Vec<String>,
    /// Where its fixes go.
    pub annotated_file: PathBuf,
}

#[derive(Default)]
pub struct KernelFiles {
    allowed: BTreeMap<PathBuf, Arc<UserKernel>>,
    /// Each of their files that is UTF-8 text.
    pub drafts: BTreeMap<PathBuf, Draft>,
    pub edited: Option<PathBuf>,
    /// The line and column that the editor is to put its cursor at.
    pub go_to: Option<[usize; 2]>,
    pub search: Option<Search>,
    /// From the last use of Tune, each with the work that it was for.
    pub tunings: Vec<(Request, Tuning)>,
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
        self.text = plain(&self.on_disk);
        self.is_overtaken = false;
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
            step.settings.retain(|name, value| interface.takes(name, *value));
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
        let draft = self.drafts.entry(path).or_default();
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
            let mut texts = Vec::new();
            for file in kernels.iter().flat_map(UserKernel::files) {
                let is_small = file.metadata().is_ok_and(|found| found.is_file() && found.len() < LARGEST_DRAFT_BYTES);
                if is_small && let Ok(text) = fs::read_to_string(file) {
                    texts.push((file.clone(), text));
                }
            }
            outbox.send(move |state| state.receive_kernels(kernels, &newly_allowed, texts));
        });
    }

    fn receive_kernels(&mut self, kernels: Vec<UserKernel>, newly_allowed: &[PathBuf], texts: Vec<(PathBuf, String)>) {
        for kernel in kernels {
            let is_new = match self.kernels.allowed.get(&kernel.path) {
                Some(old) => **old != kernel,
                None => newly_allowed.contains(&kernel.path),
            };
            if is_new {
                let kernel = Arc::new(kernel);
                self.kernels.allowed.insert(kernel.path.clone(), kernel.clone());
                // Every compiler has its say, also on a source that cannot run as a step.
                if self.kernels_in_use().contains(&kernel) {
                    self.build_everywhere(kernel);
                }
            }
        }
        for (path, text) in texts {
            self.kernels.take_text(path, text);
        }
        self.kernels.is_reading = false;
        let watched = self.watch_kernels();
        self.show_if_error(watched);
        if let Some(wanted) = self.kernels.wanted.take() {
            self.read_kernels(wanted);
        }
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
                    draft.on_disk = text;
                    draft.is_overtaken = false;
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

    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for kernel in self.kernels_in_use() {
            let new = |diagnostic: &Diagnostic, devices: Vec<String>| Finding {
                diagnostic: diagnostic.clone(),
                devices,
                annotated_file: kernel.annotated_file(),
            };
            for (id, entry) in &self.device_entries {
                let current = entry.report.kernels.iter().filter(|own| Arc::ptr_eq(&kernel, &own.kernel));
                for diagnostic in current.flat_map(|own| &own.diagnostics).take(MOST_FINDINGS_PER_DEVICE) {
                    match findings.iter_mut().find(|known| known.diagnostic == *diagnostic) {
                        Some(known) if known.devices.contains(id) => {}
                        Some(known) => known.devices.push(id.clone()),
                        None => findings.push(new(diagnostic, vec![id.clone()])),
                    }
                }
            }
            if let Err(mistake) = &kernel.interface
                && findings.iter().all(|known| known.diagnostic != *mistake)
            {
                findings.push(new(mistake, Vec::new()));
            }
        }
        findings
    }

    /// Adds the annotations to the file, and saves it.
    pub fn apply_fix(&mut self, file: &Path, fix: &Fix) {
        let Some(draft) = self.kernels.drafts.get_mut(file) else {
            let advice = "Add the annotations to it in another editor";
            return self
                .show_if_error(Err(Error::Failed(format!("{} cannot be edited here. {advice}.", file.display()))));
        };
        draft.text = fix.applied_to(&draft.text);
        self.save_and_build();
    }

    pub fn tune_kernels(&mut self) {
        let Some(request) = self.request() else { return };
        let catalog = self.catalog.clone();
        self.kernels.tunings.clear();
        self.open_tab(Tab::Timing);
        self.start_task("Tuning", false, move |engine, control, outbox| {
            let comparison = request.comparison(engine, control)?;
            let devices = catalog.full_listing(control.cancel_flag()).devices;
            for device in devices.iter().filter(|device| device.kind != Kind::Builtin) {
                let tunings: Vec<_> = comparison.tune(device)?.into_iter().map(|one| (request.clone(), one)).collect();
                outbox.send(move |state| state.kernels.tunings.extend(tunings));
            }
            Ok(())
        });
    }

    pub fn go_to(&mut self, file: &Path, line: usize, column: usize) {
        self.edit_kernel(file.into());
        self.kernels.go_to = Some([line, column]);
    }
}
