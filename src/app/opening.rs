//! From dropped or chosen paths to the page on the canvas.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::display::Shown;
use super::state::{EditedStep, Message, State};
use crate::engine::Destinations;
use crate::error::{Error, Result};
use crate::formats::Picture;
use crate::picture::{Metadata, Notice};
use crate::steps::Recipe;

const SAMPLE: &[u8] = include_bytes!("../../assets/sample.png");

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    File(PathBuf),
    Sample,
}

impl Source {
    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Sample => Path::new("sample.png"),
        }
    }

    pub fn name(&self) -> String {
        self.path().file_name().unwrap_or_default().display().to_string()
    }

    fn open(&self) -> Result<Picture> {
        match self {
            Self::File(path) => Picture::open(path),
            Self::Sample => Picture::from_bytes("the sample", SAMPLE),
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
}

impl State {
    /// Images, folders of them, or a recipe.
    pub fn open(&mut self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        self.message = None;
        self.background.spawn(move |outbox| {
            let (recipes, others): (Vec<_>, Vec<_>) = paths
                .into_iter()
                .partition(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")));
            let recipe = recipes.last().map(|path| Recipe::load(path));
            let found: Vec<Result<Vec<PathBuf>>> = others.into_iter().map(images_at).collect();
            outbox.send(move |state| {
                let loaded =
                    recipe.transpose().map(|recipe| recipe.into_iter().for_each(|recipe| state.use_recipe(recipe)));
                state.show_if_error(loaded);
                state.add_sources(found.iter().flatten().flatten().cloned().map(Source::File).collect());
                found.into_iter().for_each(|images| state.show_if_error(images.map(drop)));
            });
        });
    }

    fn use_recipe(&mut self, recipe: Recipe) {
        self.steps = recipe.steps.into_iter().map(|step| EditedStep { step, is_on: true }).collect();
    }

    /// Shows the first of them, read anew if it was open already.
    pub fn add_sources(&mut self, mut sources: Vec<Source>) {
        let Some(first) = sources.first() else { return };
        self.input.take_if(|input| input.source == *first);
        self.chosen = Some((first.clone(), 0));
        sources.retain(|source| !self.sources.contains(source));
        self.sources.extend(sources);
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
                input.shown.keep_adjustment(&earlier.shown);
                self.input = Some(input);
            }
            (Ok(input), None) => (self.input, self.preview.result) = (Some(input), None),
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
