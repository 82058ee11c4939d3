//! One file of any format, with the reader for it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cause::{Caused, MOST_PAGES, guarded, too_many_pages};
use super::chunk_cache::Chunk;
use super::file_cursor::FileCursor;
use super::raster::Fidelity;
use super::{Band, Contents, FORMATS, Format, fits, gzip, mrc, nd2, nifti, zarr};
use crate::error::{Result, file_name};
use crate::picture::{PagePosition, Region};

const HEAD_BYTES: u64 = 348;
/// The formats that are read when the whole file is gzipped.
const GZIPPED: [&Format; 3] = [&fits::FITS, &nifti::NIFTI, &mrc::MRC];
/// Their older versions have no mark that tells them from other files.
const KNOWN_BY_NAME: [&Format; 2] = [&mrc::MRC, &nd2::ND2];
/// A million pixels each way. A store or a sparse file can claim any size in a few bytes.
const MOST_PAGE_PIXELS: usize = 1 << 40;
const MOST_PIXELS: usize = 1 << 44;
const CHANGED: &str = "it was changed after it was opened; open it again once it is complete";

pub struct ImageFile {
    pub name: String,
    pub format: &'static Format,
    pub contents: Contents,
    path: Option<PathBuf>,
    /// Once it is closed, the file is opened for each read.
    file: Option<File>,
    was_unpacked: bool,
    version: Version,
}

/// What changes when a file is written to.
#[derive(PartialEq)]
struct Version {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Version {
    fn of(file: &File) -> Caused<Self> {
        Ok(file.metadata()?.into())
    }

    /// The file's name without its folder, its length and the time of its last change.
    fn describe(&self, path: &Path) -> String {
        let age = self.modified.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        format!("{} of {} bytes at {}", file_name(path), self.bytes, age.unwrap_or_default().as_secs())
    }
}

impl From<fs::Metadata> for Version {
    fn from(found: fs::Metadata) -> Self {
        Self { bytes: found.len(), modified: found.modified().ok() }
    }
}

/// A text that changes when the file does, and not when it is moved to another folder. None if there is no such file.
pub fn describe_version(path: &Path) -> Option<String> {
    Some(Version::from(path.metadata().ok()?).describe(path))
}

/// A further file that holds some of an image's pages. It is opened for each read.
pub struct OtherFile {
    pub path: PathBuf,
    version: Version,
}

impl OtherFile {
    pub fn new(path: &Path, file: &File) -> Caused<Self> {
        Ok(Self { path: path.into(), version: Version::of(file)? })
    }

    /// The version is checked afterwards, so that a change during the read is seen too.
    pub fn read<T>(&self, read: impl FnOnce(&File) -> Caused<T>) -> Caused<T> {
        let file = open_ordinary_file(&self.path)?;
        let outcome = read(&file);
        if Version::of(&file)? == self.version { outcome } else { Err(CHANGED.into()) }
    }
}

impl ImageFile {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let open = || {
            if zarr::is_unfinished(path) {
                return Err("the store is unfinished; run what writes it again with --skip-existing".into());
            }
            let path = zarr::description_in(path).unwrap_or(path.into());
            Self::from_file(&name, open_ordinary_file(&path)?, Some(&path))
        };
        guarded(|| name.clone(), open)
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let open = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(bytes)?;
            Self::from_file(name, file, None)
        };
        guarded(|| name.into(), open)
    }

    pub fn recognise(path: &Path) -> Option<&'static Format> {
        if zarr::is_store(path) {
            return Some(&zarr::ZARR);
        }
        format_of(&open_ordinary_file(path).ok()?, Some(path)).ok()
    }

    fn from_file(name: &str, file: File, path: Option<&Path>) -> Caused<Self> {
        let version = Version::of(&file)?;
        let format = format_of(&file, path)?;
        let contents = open_contents(format, &file, path)?;
        if contents.images.is_empty() {
            return Err(format!("this {} file holds no image", format.name).into());
        }
        let page_count = contents.images.iter().fold(0usize, |sum, info| sum.saturating_add(info.extent.page_count()));
        if page_count > MOST_PAGES {
            return Err(too_many_pages());
        }
        let mut sizes = contents.images.iter().map(|info| info.extent.page_size());
        if let Some(size) = sizes.find(|size| size.area() > MOST_PAGE_PIXELS) {
            return Err(format!("it claims a page of {size} pixels, which is outside the limit of 2^40").into());
        }
        if contents.images.iter().any(|info| info.extent.pixel_count() > MOST_PIXELS) {
            return Err("it claims an image of more than 2^44 pixels, which is the limit".into());
        }
        let was_unpacked = contents.unpacked.is_some();
        let path = path.map(PathBuf::from);
        Ok(Self { name: name.into(), format, contents, path, file: Some(file), was_unpacked, version })
    }

    pub fn bytes(&self) -> usize {
        self.version.bytes as usize
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.path.is_some() && self.path == other.path && self.version == other.version
    }

    pub fn describe_version(&self) -> String {
        self.version.describe(self.name.as_ref())
    }

    pub fn decode_ahead(&self, image: usize, region: Region) -> Result<Vec<Chunk>> {
        guarded(|| self.name.clone(), || self.contents.reader.decode_ahead(image, region))
    }

    /// For one of more files than a process may keep open.
    pub fn close(&mut self) {
        self.file = None;
        self.contents.unpacked = None;
    }

    pub fn read(&self, image: usize, page: PagePosition, rows: Range<usize>, target: &mut [u8]) -> Result<Fidelity> {
        self.read_level(image, page, 0, rows, target)
    }

    pub fn read_level(
        &self,
        image: usize,
        page: PagePosition,
        level: usize,
        rows: Range<usize>,
        target: &mut [u8],
    ) -> Result<Fidelity> {
        let band = Band { image, page: self.contents.images[image].index_of(page), level, rows };
        guarded(|| self.name_of(&band), || self.read_band(&band, target))
    }

    fn read_band(&self, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        if let Some(file) = &self.file {
            return self.read_from(file, self.contents.unpacked.as_ref(), band, target);
        }
        let path = self.path.as_deref().expect("only a file with a path is closed");
        let file = open_ordinary_file(path)?;
        let unpacked = if self.was_unpacked { open_contents(self.format, &file, Some(path))?.unpacked } else { None };
        self.read_from(&file, unpacked.as_ref(), band, target)
    }

    fn read_from(&self, file: &File, unpacked: Option<&File>, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let read = self.contents.reader.read(unpacked.unwrap_or(file), band, target);
        // A result must not mix the pixels of two versions of its input.
        if Version::of(file)? != self.version {
            return Err(CHANGED.into());
        }
        read
    }

    fn name_of(&self, band: &Band) -> String {
        let page_counts: Vec<usize> = self.contents.images.iter().map(|info| info.extent.page_count()).collect();
        if page_counts == [1] {
            return self.name.clone();
        }
        let earlier_pages: usize = page_counts[..band.image].iter().sum();
        format!("page {} of {}", earlier_pages + band.page + 1, self.name)
    }
}

pub fn open_ordinary_file(path: &Path) -> Caused<File> {
    // Opening a pipe could wait for ever.
    match path.metadata()? {
        found if found.is_dir() => Err("it is a folder".into()),
        found if !found.is_file() => Err("it is not an ordinary file".into()),
        _ => Ok(File::open(path)?),
    }
}

fn open_contents(format: &Format, file: &File, path: Option<&Path>) -> Caused<Contents> {
    if gzipped_format(file)?.is_none() {
        return (format.open)(file, path);
    }
    let unpacked = gzip::unpack(file)?;
    let contents = (format.open)(&unpacked, path)?;
    Ok(Contents { unpacked: Some(unpacked), ..contents })
}

fn head_of(contents: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    contents.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn gzipped_format(file: &File) -> Caused<Option<&'static Format>> {
    if !head_of(FileCursor::at(file, 0))?.starts_with(gzip::MAGIC) {
        return Ok(None);
    }
    let head = head_of(gzip::contents_of(file)).unwrap_or_default();
    Ok(GZIPPED.into_iter().find(|format| (format.recognises)(&head)))
}

fn format_of(file: &File, path: Option<&Path>) -> Caused<&'static Format> {
    if path.is_some_and(zarr::is_description) {
        return Ok(&zarr::ZARR);
    }
    let head = head_of(FileCursor::at(file, 0))?;
    if head.is_empty() {
        return Err("the file is empty".into());
    }
    // An MRC file starts with its size, which may happen to be another format's mark.
    let mut candidates = [&mrc::MRC].into_iter().chain(FORMATS.iter().copied());
    let by_content = gzipped_format(file)?.or(candidates.find(|format| (format.recognises)(&head)));
    let by_name = || KNOWN_BY_NAME.into_iter().find(|format| path.is_some_and(|path| format.has_extension_of(path)));
    by_content.or_else(by_name).ok_or_else(|| {
        let names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
        format!("it is not an image in a format that Greyscope reads ({})", names.join(", ")).into()
    })
}
