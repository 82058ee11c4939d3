//! From dropped or chosen paths to the page on the canvas.

use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::dialog::{Dialog, Loss};
use super::display::Shown;
use super::frame::Camera;
use super::state::{Message, State};
use crate::engine::Destinations;
use crate::error::{Error, Result, file_name};
use crate::formats::Picture;
use crate::picture::{Metadata, Notice};
use crate::steps::Recipe;
use crate::user_kernel::UserKernel;

const SAMPLE: &[u8] = include_bytes!("../../assets/sample.png");

const MOST_RECENT: usize = 10;

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Sample,
    Pasted(Arc<Pasted>),
}

pub struct Pasted {
    number: usize,
    file: Vec<u8>,
    is_saved: AtomicBool,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pasted(own), Self::Pasted(other)) => own.number == other.number,
            _ => discriminant(self) == discriminant(other) && self.file() == other.file(),
        }
    }
}

impl Source {
    pub fn pasted(file: Vec<u8>) -> Self {
        static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(1);
        Self::Pasted(Arc::new(Pasted { number: NEXT_NUMBER.fetch_add(1, Relaxed), file, is_saved: false.into() }))
    }

    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => file_name(path),
            Self::Sample => "sample.png".into(),
            Self::Pasted(pasted) => format!("pasted-{}", pasted.number),
        }
    }

    pub fn is_unsaved(&self) -> bool {
        matches!(self, Self::Pasted(pasted) if !pasted.is_saved.load(Relaxed))
    }

    pub fn why_unsaved(&self) -> String {
        format!("The image {} came from the clipboard, and is in no file.", self.name())
    }

    pub fn note_saved(&self) {
        if let Self::Pasted(pasted) = self {
            pasted.is_saved.store(true, Relaxed);
        }
    }

    fn open(&self) -> Result<Picture> {
        match self {
            Self::File(path) => Picture::open(path),
            Self::Sample => Picture::from_bytes("the sample", SAMPLE),
            Self::Pasted(pasted) => Picture::from_bytes("the pasted image", &pasted.file),
        }
    }
}

/// The page in memory. The other open images take none.
pub struct Input {
    pub source: Source,
    /// Kept open, so that what is saved comes from the same file as what is shown.
    pub picture: Arc<Mutex<Picture>>,
    pub format: &'static str,
    pub page_count: usize,
    pub page: usize,
    pub shown: Shown,
    pub metadata: Metadata,
    pub notices: Vec<Notice>,
}

impl Input {
    fn load(source: Source, page: usize, picture: Option<Arc<Mutex<Picture>>>) -> Result<Self> {
        let picture = picture.map_or_else(|| source.open().map(|picture| Arc::new(Mutex::new(picture))), Ok)?;
        let (format, page_count, loaded) = {
            let mut open = picture.lock().unwrap();
            (open.format.name, open.page_count(), open.page(page)?)
        };
        let shown = Shown::new(Arc::new(loaded.plane), &loaded.metadata);
        Ok(Self {
            source,
            picture,
            format,
            page_count,
            page,
            shown,
            metadata: loaded.metadata,
            notices: loaded.notices,
        })
    }

    /// What the pages run along, the fastest first, and how many there are of each.
    pub fn axes(&self) -> Vec<(&'static str, usize)> {
        let axes = self.metadata.hyperstack.iter().flat_map(|stack| &stack.axes);
        let name = |axis| {
            [('C', "Channel"), ('Z', "Slice")]
                .iter()
                .find(|(letter, _)| *letter == axis)
                .map_or("Frame", |(_, name)| *name)
        };
        let axes: Vec<_> = axes.map(|&(axis, length)| (name(axis), length)).collect();
        let is_complete = axes.iter().map(|(_, length)| length).product::<usize>() == self.page_count;
        if is_complete { axes } else { vec![("Page", self.page_count)] }
    }

    fn channel(&self) -> usize {
        let axes = self.axes();
        let Some(place) = axes.iter().position(|(name, _)| *name == "Channel") else { return 0 };
        self.page / axes[..place].iter().map(|(_, length)| length).product::<usize>() % axes[place].1
    }
}

impl State {
    /// Images, folders of them, a recipe or kernels.
    pub fn open(&mut self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        self.message = None;
        self.background.spawn(move |outbox| {
            let paths = paths.into_iter().map(|path| std::path::absolute(&path).unwrap_or(path));
            let is_recipe = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
            let (recipes, others): (Vec<_>, Vec<_>) = paths.partition(is_recipe);
            let (kernels, others): (Vec<_>, Vec<_>) =
                others.into_iter().partition(|path| UserKernel::is_kernel_file(path));
            let recipe = recipes.last().map(|path| Recipe::load(path));
            let found: Vec<Result<Vec<PathBuf>>> = others.into_iter().map(images_at).collect();
            outbox.send(move |state| {
                let loaded = recipe.map_or(Ok(()), |recipe| recipe.map(|recipe| state.use_recipe(recipe)));
                state.show_if_error(loaded);
                kernels.into_iter().for_each(|kernel| state.open_kernel(kernel));
                state.add_sources(found.iter().flatten().flatten().cloned().map(Source::File).collect());
                found.into_iter().for_each(|images| state.show_if_error(images.map(drop)));
            });
        });
    }

    /// Shows the first of them, read anew if it was open already.
    pub fn add_sources(&mut self, mut sources: Vec<Source>) {
        let Some(first) = sources.first() else { return };
        self.input.take_if(|input| input.source == *first);
        self.chosen = Some((first.clone(), 0));
        sources.retain(|source| !self.sources.contains(source));
        self.sources.extend(sources);
    }

    pub fn turn_page(&mut self, by: isize) {
        if let (Some((_, page)), Some(input)) = (&mut self.chosen, &self.input) {
            *page = page.saturating_add_signed(by).min(input.page_count - 1);
        }
    }

    pub fn ask_to_close(&mut self, source: Source) {
        match source.is_unsaved() {
            true => self.dialog = Some(Dialog::Lose(Loss::Close(source.clone()), vec![source.why_unsaved()])),
            false => self.close(&source),
        }
    }

    pub fn close(&mut self, source: &Source) {
        self.sources.retain(|open| open != source);
        self.input.take_if(|input| input.source == *source);
        if self.chosen.as_ref().is_some_and(|(chosen, _)| chosen == source) {
            let still_shown = self.input.as_ref().map(|input| (input.source.clone(), input.page));
            self.chosen = still_shown.or(self.sources.first().map(|first| (first.clone(), 0)));
        }
    }

    /// One page loads at a time, so a dragged slider skips the pages that it has passed.
    pub fn load_chosen_page(&mut self) {
        let Some((source, page)) = self.chosen.clone().filter(|_| !self.is_loading) else { return };
        let same_file = self.input.as_ref().filter(|input| input.source == source);
        if same_file.is_some_and(|input| input.page == page) {
            return;
        }
        let picture = same_file.map(|input| input.picture.clone());
        self.is_loading = true;
        self.background.spawn(move |outbox| {
            let loaded = Input::load(source.clone(), page, picture);
            outbox.send(move |state| state.receive_page(&source, loaded));
        });
    }

    fn receive_page(&mut self, source: &Source, loaded: Result<Input>) {
        self.is_loading = false;
        let earlier_page = self.input.as_ref().filter(|input| input.source == *source);
        match (loaded, earlier_page) {
            _ if !self.sources.contains(source) => {}
            (Ok(mut input), Some(earlier)) => {
                if input.channel() == earlier.channel() {
                    input.shown.keep_adjustment(&earlier.shown);
                }
                self.input = Some(input);
            }
            (Ok(input), None) => {
                (self.input, self.preview.result, self.preview.glimpse) = (Some(input), None, None);
                (self.camera, self.measuring.line, self.measuring.rectangle) = (Camera::default(), None, None);
                if let Some(file) = source.file() {
                    self.recent.retain(|known| known != file);
                    self.recent.insert(0, file.into());
                    self.recent.truncate(MOST_RECENT);
                }
            }
            (Err(error), earlier) => {
                match earlier {
                    Some(earlier) => self.chosen = Some((source.clone(), earlier.page)),
                    None => self.close(source),
                }
                self.message = Some(Message::Error(error.to_string()));
            }
        }
    }
}

fn images_at(path: PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let images = Destinations::images_in(&path)?;
    if images.is_empty() { Err(Error::Failed(format!("There is no image in {}.", path.display()))) } else { Ok(images) }
}
