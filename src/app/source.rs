//! Where an open image comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result, file_name};
use crate::formats::{Folder, Picture};
use crate::picture::Axis;

const SAMPLE: &[u8] = include_bytes!("../../assets/sample.png");

#[derive(Clone, PartialEq)]
pub enum Source {
    File(PathBuf),
    Stack(Arc<Stack>),
    Sample,
    Pasted(Arc<Pasted>),
}

/// Several files as the pages of one image.
#[derive(PartialEq)]
pub struct Stack {
    pub files: Vec<PathBuf>,
    /// Whether they are all the images in their folder.
    pub is_whole_folder: bool,
}

pub struct Pasted {
    number: usize,
    file: Vec<u8>,
    is_saved: AtomicBool,
}

impl PartialEq for Pasted {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Source {
    pub fn pasted(file: Vec<u8>) -> Self {
        static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(1);
        Self::Pasted(Arc::new(Pasted { number: NEXT_NUMBER.fetch_add(1, Relaxed), file, is_saved: false.into() }))
    }

    /// A file, or what is in a folder and those below it. Files that are one series become one stack.
    pub fn all_at(path: PathBuf) -> Result<Vec<Self>> {
        if !Folder::is_at(&path) {
            return Ok(vec![Self::File(path)]);
        }
        let sources = Self::all_in(&path)?;
        if sources.is_empty() {
            return Err(Error::Failed(format!("There is no image in {}.", path.display())));
        }
        Ok(sources)
    }

    fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let Folder { images, subfolders, .. } = Folder::list(folder)?;
        let groups = Folder::by_series(Folder::one_of_each_set(images, &mut Vec::new()));
        let is_whole_folder = groups.len() == 1;
        let mut sources = Vec::new();
        for (dicom_series, files) in groups {
            if files.len() > 1 && (dicom_series.is_some() || are_numbered_pages(&files)) && can_be_joined(&files) {
                sources.push(Self::Stack(Arc::new(Stack { files, is_whole_folder })));
            } else {
                sources.extend(files.into_iter().map(Self::File));
            }
        }
        for subfolder in subfolders {
            sources.extend(Self::all_in(&subfolder)?);
        }
        Ok(sources)
    }

    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::File(path) => std::slice::from_ref(path),
            Self::Stack(stack) => &stack.files,
            Self::Sample | Self::Pasted(_) => &[],
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.files().first()?.parent()
    }

    /// The one path that stands for it, if there is one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Stack(stack) if stack.is_whole_folder => self.folder(),
            _ => None,
        }
    }

    /// What its results are named after, and saved beside.
    pub fn namesake(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Stack(stack) => self.folder().unwrap_or(&stack.files[0]).into(),
            Self::Sample | Self::Pasted(_) => self.name().into(),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => file_name(path),
            Self::Stack(stack) if stack.is_whole_folder => {
                format!("{} ({} files)", file_name(&self.namesake()), stack.files.len())
            }
            Self::Stack(stack) => format!("{} and {} more", file_name(&stack.files[0]), stack.files.len() - 1),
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

    pub fn open(&self) -> Result<Picture> {
        match self {
            Self::File(path) => Picture::open(path),
            Self::Stack(stack) => Picture::open_stack(&stack.files),
            Self::Sample => Picture::from_bytes("the sample", SAMPLE),
            Self::Pasted(pasted) => Picture::from_bytes("the pasted image", &pasted.file),
        }
    }
}

/// Whether the names differ only in their numbers, and the first file is no stack in itself.
fn are_numbered_pages(files: &[PathBuf]) -> bool {
    let letters = |file: &PathBuf| file_name(file).chars().filter(|letter| letter.is_alphabetic()).collect::<String>();
    let is_one_sheet =
        |picture: Picture| picture.images().iter().all(|info| info.extent.page_count() == info.extent.along(Axis::C));
    let first = letters(&files[0]);
    files.iter().all(|file| letters(file) == first) && Picture::open(&files[0]).is_ok_and(is_one_sheet)
}

fn can_be_joined(files: &[PathBuf]) -> bool {
    Picture::open_stack(files).is_ok()
}
