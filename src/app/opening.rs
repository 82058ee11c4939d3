//! From dropped or chosen paths to the page on the canvas.

use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::dialog::{Dialog, Loss};
use super::display::Shown;
use super::frame::Camera;
use super::state::{Message, State};
use crate::engine::{Control, Destinations};
use crate::error::{Error, Result, file_name};
use crate::formats::{FileNotice, Folder, Picture};
use crate::picture::{Axis, Metadata, PagePosition, Region, Size};
use crate::source::{BlockLimits, Cached, FileImage};
use crate::steps::Recipe;
use crate::user_kernel::UserKernel;

const SAMPLE: &[u8] = include_bytes!("../../assets/sample.png");

const MOST_RECENT: usize = 10;

/// A page with more pixels is not loaded. It is shown from an overview, with about so many pixels a side.
const MOST_LOADED_PIXELS: usize = 200_000_000;
const OVERVIEW_SIDE: usize = 1024;

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    /// Several files as the pages of one image.
    Stack(Arc<[PathBuf]>),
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
            (Self::Stack(own), Self::Stack(other)) => own == other,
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

    /// What its results are named after, and saved beside.
    pub fn namesake(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Stack(files) => files[0].parent().unwrap_or(&files[0]).into(),
            Self::Sample | Self::Pasted(_) => self.name().into(),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => file_name(path),
            Self::Stack(files) => format!("{} ({} files)", file_name(&self.namesake()), files.len()),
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
            Self::Stack(files) => Picture::open_stack(files),
            Self::Sample => Picture::from_bytes("the sample", SAMPLE),
            Self::Pasted(pasted) => Picture::from_bytes("the pasted image", &pasted.file),
        }
    }
}

/// The page in memory. The other open images take none.
pub struct Input {
    pub source: Source,
    /// Kept open, so that what is saved comes from the same file as what is shown.
    pub picture: Arc<Picture>,
    /// Which of its images the page belongs to.
    pub image: usize,
    /// That image, with the pages and statistics that the preview has needed.
    pub pixels: Arc<Cached>,
    pub format: &'static str,
    pub page_count: usize,
    /// Counted through all the images.
    pub page: usize,
    pub position: PagePosition,
    /// Of the page, of which `shown` may be only an overview.
    pub size: Size,
    pub shown: Shown,
    pub metadata: Metadata,
    pub notices: Vec<FileNotice>,
}

/// What one page of a file leaves to the next.
struct OpenFile {
    picture: Arc<Picture>,
    image: usize,
    pixels: Arc<Cached>,
}

impl Input {
    fn load(source: Source, page: usize, open: Option<OpenFile>) -> Result<Self> {
        let picture = match &open {
            Some(open) => open.picture.clone(),
            None => Arc::new(source.open()?),
        };
        let (image, position) = picture.locate_page(page);
        let pixels = match open.filter(|open| open.image == image) {
            Some(open) => open.pixels,
            None => Cached::new(Arc::new(FileImage { picture: picture.clone(), index: image }), BlockLimits::new(None)),
        };
        let size = picture.images()[image].extent.page_size();
        let is_huge = size.area() > MOST_LOADED_PIXELS;
        let overview = if is_huge { picture.read_overview(image, position, OVERVIEW_SIDE)? } else { None };
        let region = Region::in_page(position, size.whole());
        let plane = match overview {
            Some(overview) => Arc::new(overview),
            None => pixels.read_and_keep(region, &Control::default())?.cut_to(region)?.plane().clone(),
        };
        let mut metadata = picture.images()[image].metadata.clone();
        metadata.window = metadata.window_of(position.c);
        let shown = Shown::new(plane, &metadata);
        Ok(Self {
            source,
            format: picture.format.name,
            page_count: picture.page_count(),
            page,
            position,
            size,
            shown,
            metadata,
            notices: picture.notices(),
            image,
            pixels,
            picture,
        })
    }

    pub fn is_overview(&self) -> bool {
        self.shown.plane.size() != self.size
    }

    /// What the pages run along, the fastest first, and how many there are of each.
    pub fn axes(&self) -> Vec<(&'static str, usize)> {
        let [info] = self.picture.images() else { return vec![("Page", self.page_count)] };
        let name = |axis: Axis| match axis {
            Axis::C => "Channel",
            Axis::T => "Frame",
            _ if info.has_unnamed_axis() => "Page",
            _ => "Slice",
        };
        info.page_axes().into_iter().rev().map(|axis| (name(axis), info.extent.along(axis))).collect()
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

    /// Opens all the files that are open once more, as the pages of one image.
    pub fn join_files(&mut self) {
        let files = self.sources.iter().filter_map(Source::file).map(PathBuf::from).collect();
        self.add_sources(vec![Source::Stack(files)]);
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
        let open = same_file.map(|input| OpenFile {
            picture: input.picture.clone(),
            image: input.image,
            pixels: input.pixels.clone(),
        });
        self.is_loading = true;
        self.background.spawn(move |outbox| {
            let loaded = Input::load(source.clone(), page, open);
            outbox.send(move |state| state.receive_page(&source, loaded));
        });
    }

    fn receive_page(&mut self, source: &Source, loaded: Result<Input>) {
        self.is_loading = false;
        let earlier_page = self.input.as_ref().filter(|input| input.source == *source);
        match (loaded, earlier_page) {
            _ if !self.sources.contains(source) => {}
            (Ok(mut input), Some(earlier)) => {
                if input.position.c == earlier.position.c {
                    input.shown.keep_adjustment(&earlier.shown);
                }
                self.input = Some(input);
                self.preview.detail = None;
            }
            (Ok(input), None) => {
                (self.input, self.preview.result, self.preview.visible_part) = (Some(input), None, None);
                self.preview.detail = None;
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
    if !Folder::is_at(&path) {
        return Ok(vec![path]);
    }
    let images = Destinations::images_in(&path)?;
    if images.is_empty() { Err(Error::Failed(format!("There is no image in {}.", path.display()))) } else { Ok(images) }
}
