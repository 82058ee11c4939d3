//! Files to images and back. A file is recognised by its content, and written by its extension.

mod atomic;
mod cause;
mod chunk_cache;
mod czi;
mod dicom;
mod exif;
mod fields;
mod file_cursor;
mod fits;
mod folder;
mod greys;
mod gzip;
mod image_file;
mod jpeg;
mod lif;
mod meaning;
mod mrc;
mod nd2;
mod nifti;
mod notice;
mod output;
mod page_files;
mod photo;
mod picture;
mod png;
mod png_bands;
mod png_text;
mod pnm;
mod provenance;
mod raster;
mod raw_rows;
mod slices;
mod stack;
mod tiff;
mod time_unit;
mod xml;
mod zarr;

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use atomic::{IfTaken, make_folder, remove_unfinished_files, write_atomically, write_atomically_with};
pub use cause::{Caused, DECODER_CRASHED, MOST_PAGES};
pub use fits::exposure::exposure_of;
pub use fits::sky::Sky;
pub use folder::Folder;
pub use image_file::describe_version;
pub use notice::FileNotice;
pub use output::{Output, OutputSettings};
pub use picture::Picture;
pub use tiff::{Compression, Packing};
pub use zarr::SharedCuts;

use crate::error::{Error, Result};
use crate::picture::{Extent, Info, Metadata, Region, SampleType, Size};
use chunk_cache::Chunk;
use provenance::Room;
use raster::Fidelity;
use slices::SlicePlace;

/// What opening a file finds.
struct Contents {
    images: Vec<Info>,
    notices: Vec<FileNotice>,
    reader: Box<dyn Reader>,
    /// A temporary file that the reader takes in place of one that is compressed as a whole.
    unpacked: Option<File>,
    /// The further files that hold some of its pages.
    other_files: HashSet<PathBuf>,
    /// Where a DICOM file belongs in its series.
    place: Option<SlicePlace>,
}

impl Contents {
    fn new(images: Vec<Info>, notices: Vec<FileNotice>, reader: impl Reader + 'static) -> Self {
        Self { images, notices, reader: Box::new(reader), unpacked: None, other_files: HashSet::new(), place: None }
    }
}

/// Whole rows of one page.
#[derive(Clone)]
struct Band {
    image: usize,
    /// Counted in the file's order, within the image.
    page: usize,
    /// In the image's pyramid, where 0 is the full resolution.
    level: usize,
    rows: Range<usize>,
}

/// It holds no file, so that a stack of thousands need not keep them open.
trait Reader: Send + Sync {
    /// Otherwise it is only asked for whole pages.
    fn reads_rows(&self, _image: usize) -> bool {
        false
    }

    /// What it decodes at once, however little of that is asked for.
    fn chunk(&self, _image: usize) -> Extent {
        Extent::ONE
    }

    /// The page sizes of the image's pyramid, from level 1 on. Any rows can be read of those.
    fn reduced_sizes(&self, _image: usize) -> Vec<Size> {
        Vec::new()
    }

    /// For chunks that span pages. While the result is held, the region's pages share them.
    fn decode_ahead(&self, _image: usize, _region: Region) -> Caused<Vec<Chunk>> {
        Ok(Vec::new())
    }

    /// Fills `target` with samples of the image's type.
    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity>;
}

/// Lays all the images out in one file before any pixel is known, so that bands may come in any order.
trait Writer: Send + Sync {
    /// A band starts at a multiple of this, and ends at one or at the page's end.
    fn row_step(&self, _image: usize) -> usize {
        1
    }

    fn write(&self, file: &File, band: &Band, samples: &[u8]) -> Caused<()>;

    /// `images` differ from those that it was created for only in their history, and in the frames that they combine.
    fn finish(&self, file: &File, images: &[Info]) -> Caused<Vec<FileNotice>>;
}

/// What a format of one page encodes.
#[derive(Clone, Copy)]
struct Page<'a> {
    size: Size,
    sample_type: SampleType,
    samples: &'a [u8],
    metadata: &'a Metadata,
}

/// A whole file, less its history.
struct EncodedPage {
    bytes: Vec<u8>,
    /// Where among the bytes the history belongs.
    history_offset: usize,
    notices: Vec<FileNotice>,
}

struct PageEncoder {
    /// The types it holds. Any other is scaled to the last.
    types: &'static [SampleType],
    encode: fn(Page) -> Caused<EncodedPage>,
    encode_history: fn(&[String]) -> Caused<Vec<u8>>,
}

/// What a writer is created for.
#[derive(Clone, Copy)]
struct Target<'a> {
    path: &'a Path,
    images: &'a [Info],
    packing: Packing,
}

type CreateWriter = fn(Target) -> Caused<Box<dyn Writer>>;

fn only_image<'a>(format: &Format, images: &'a [Info]) -> Caused<&'a Info> {
    let [info] = images else {
        let Format { name, .. } = format;
        return Err(format!("{name} holds one image, and there are {}; TIFF holds them all", images.len()).into());
    };
    Ok(info)
}

enum Writing {
    OneFile(CreateWriter),
    FilePerPage(PageEncoder),
    /// A folder of chunks.
    Store,
}

pub struct Format {
    pub name: &'static str,
    /// The usual one first.
    pub extensions: &'static [&'static str],
    /// Gets the file's first bytes.
    recognises: fn(&[u8]) -> bool,
    /// Gets the file's path too, if it has one.
    open: fn(&File, Option<&Path>) -> Caused<Contents>,
    writing: Option<Writing>,
    room: Room,
}

/// DICOM is first, because its preamble may look like any other format.
pub static FORMATS: &[&Format] = &[
    &dicom::DICOM,
    &tiff::TIFF,
    &png::PNG,
    &fits::FITS,
    &pnm::PGM,
    &jpeg::JPEG,
    &pnm::PFM,
    &photo::BMP,
    &photo::WEBP,
    &nd2::ND2,
    &czi::CZI,
    &lif::LIF,
    &zarr::ZARR,
    &nifti::NIFTI,
    &mrc::MRC,
];

impl Format {
    pub fn is_writable(&self) -> bool {
        self.writing.is_some()
    }

    pub fn is_store(&self) -> bool {
        matches!(self.writing, Some(Writing::Store))
    }

    pub fn takes_packing(&self) -> bool {
        self.name == tiff::TIFF.name
    }

    pub fn holds(&self, sample_type: SampleType) -> bool {
        match &self.writing {
            Some(Writing::FilePerPage(encoder)) => encoder.types.contains(&sample_type),
            _ => true,
        }
    }

    pub fn has_extension_of(&self, path: &Path) -> bool {
        self.extension_of(path).is_some()
    }

    /// Which of its extensions a name has. One may have two parts, as `nii.gz` has.
    pub fn extension_of<'a>(&self, path: &'a Path) -> Option<&'a str> {
        let name = path.file_name()?.as_encoded_bytes();
        self.extensions.iter().find_map(|own| {
            let (stem, end) = name.split_at_checked(name.len().checked_sub(own.len())?)?;
            let is_own = stem.len() > 1 && stem.ends_with(b".") && end.eq_ignore_ascii_case(own.as_bytes());
            str::from_utf8(end).ok().filter(|_| is_own)
        })
    }

    /// The format that a file's name claims.
    pub fn named_by(path: &Path) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.has_extension_of(path))
    }

    /// The format that a file of this name is written in.
    pub fn for_output(path: &Path) -> Result<&'static Self> {
        let writable = || FORMATS.iter().copied().filter(|format| format.is_writable());
        writable().find(|format| format.has_extension_of(path)).ok_or_else(|| {
            let extensions: Vec<String> = writable().map(|format| format!(".{}", format.extensions[0])).collect();
            Error::Usage(format!(
                "Cannot write {}: its name must end in one of {}.",
                path.display(),
                extensions.join(", ")
            ))
        })
    }
}

/// How every line of an image's history starts.
pub const HISTORY_PREFIX: &str = "Greyscope ";

fn history_in(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter(|line| line.starts_with(HISTORY_PREFIX)).map(String::from)
}
