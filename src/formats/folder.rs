//! What a folder holds.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::image_file::ImageFile;
use super::{FileNotice, Format, Picture, zarr};
use crate::error::{Error, Result, file_name};

/// Each list is in natural order of names. Hidden files are in none.
#[derive(Default)]
pub struct Folder {
    pub images: Vec<PathBuf>,
    pub subfolders: Vec<PathBuf>,
    pub other_files: Vec<PathBuf>,
}

impl Folder {
    /// A Zarr store is a folder to the system, and one file here.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir() && !zarr::is_store(path)
    }

    pub fn list(path: &Path) -> Result<Self> {
        let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries =
            entries.map_err(|error| Error::Failed(format!("Cannot list {}: {error}.", path.display())))?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by(|first, second| alphanumeric_sort::compare_os_str(first.file_name(), second.file_name()));
        let mut folder = Self::default();
        for entry in entries {
            let path = entry.path();
            // Links to folders are not followed, since they can form a loop.
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !zarr::is_store(&path) {
                folder.subfolders.push(path);
            } else if is_image(&path) {
                folder.images.push(path);
            } else {
                folder.other_files.push(path);
            }
        }
        Ok(folder)
    }

    /// The files that these files and folders stand for in a stack, in natural order.
    pub fn files_of_stack(paths: &[PathBuf], notices: &mut Vec<FileNotice>) -> Result<Vec<PathBuf>> {
        let mut all = Self::default();
        for path in paths {
            if !Self::is_at(path) {
                all.images.push(path.clone());
                continue;
            }
            let count = all.images.len();
            all.add_to_stack(path)?;
            if all.images.len() == count {
                return Err(Error::Failed(format!("There is no image in {}.", path.display())));
            }
        }
        if all.images.is_empty() {
            return Err(Error::Usage("A stack needs at least one file.".into()));
        }
        if !all.other_files.is_empty() {
            notices.push(FileNotice::LeftOut(all.other_files));
        }
        if !all.subfolders.is_empty() {
            notices.push(FileNotice::SubfoldersLeftOut(all.subfolders));
        }
        all.images.sort_by(|first, second| alphanumeric_sort::compare_path(first, second));
        Ok(Self::one_of_each_set(all.images, notices))
    }

    /// The files of each DICOM series, and under none, all other files.
    pub fn by_series(files: Vec<PathBuf>) -> Vec<(Option<String>, Vec<PathBuf>)> {
        let series: Vec<Option<String>> = files.par_iter().map(|file| Picture::series_of(file)).collect();
        let mut groups: Vec<(Option<String>, Vec<PathBuf>)> = Vec::new();
        for (file, series) in files.into_iter().zip(series) {
            match groups.iter_mut().find(|(known, _)| *known == series) {
                Some((_, files)) => files.push(file),
                None => groups.push((series, vec![file])),
            }
        }
        groups
    }

    /// Any file of an OME-TIFF set opens as the whole set, so only the first of each is kept.
    pub fn one_of_each_set(files: Vec<PathBuf>, notices: &mut Vec<FileNotice>) -> Vec<PathBuf> {
        let has_several = files.len() > 1;
        let mut covered = HashSet::new();
        let mut kept = Vec::new();
        let mut left_out = Vec::new();
        for file in files {
            if covered.contains(&file) {
                left_out.push(file);
                continue;
            }
            if has_several
                && file_name(&file).to_lowercase().contains(".ome.")
                && let Ok(opened) = ImageFile::open(&file)
            {
                covered.extend(opened.contents.other_files);
            }
            kept.push(file);
        }
        if !left_out.is_empty() {
            notices.push(FileNotice::PartOfSet(left_out));
        }
        kept
    }

    /// A folder beside images holds something else, such as darks or results. Without images, it holds the stack.
    fn add_to_stack(&mut self, path: &Path) -> Result<()> {
        let folder = Self::list(path)?;
        self.other_files.extend(folder.other_files);
        if folder.images.is_empty() {
            return folder.subfolders.iter().try_for_each(|subfolder| self.add_to_stack(subfolder));
        }
        self.images.extend(folder.images);
        self.subfolders.extend(folder.subfolders);
        Ok(())
    }
}

fn is_image(path: &Path) -> bool {
    let is_index = path.file_name().is_some_and(|name| name == "DICOMDIR");
    !is_index && (Format::named_by(path).is_some() || Picture::recognise(path).is_some())
}
