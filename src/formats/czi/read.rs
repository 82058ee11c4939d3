//! Sorts tiles into images and pages, and lays a page's tiles over one another.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::description::Description;
use super::directory::{Entry, FileHeader};
use super::tile::{self, UNCOMPRESSED};
use crate::formats::cause::{Caused, MOST_PAGES, too_many_pages};
use crate::formats::chunk_cache::{Chunk, ChunkCache};
use crate::formats::raster::{Fidelity, Raster};
use crate::formats::time_unit::even_interval;
use crate::formats::{Band, Contents, FileNotice, Reader};
use crate::picture::{Axis, Extent, Info, Metadata, PagePosition, Size};

/// The dimensions within an image. M numbers the tiles of a mosaic.
const OWN_DIMENSIONS: [char; 4] = ['T', 'C', 'Z', 'M'];
/// An image with more pixels than this for each that its tiles cover has a damaged directory.
const MOST_SPARSENESS: usize = 1000;

/// An image has one place along every dimension but its own, and one type.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ImageKey {
    places: Vec<(char, i32)>,
    pixel_type: i32,
}

struct Image {
    raster: Raster,
    /// For each page, its tiles from the lowest to the topmost, with their corners counted from the page's.
    pages: Vec<Vec<Entry>>,
}

struct CziReader {
    images: Vec<Image>,
    decompressed: ChunkCache,
}

impl Reader for CziReader {
    fn reads_rows(&self, image: usize) -> bool {
        let Image { raster, pages } = &self.images[image];
        pages.iter().flatten().all(|entry| entry.compression == UNCOMPRESSED || entry.size.height < raster.size.height)
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let Image { raster, pages } = &self.images[band.image];
        let tiles: Vec<&Entry> =
            pages[band.page].iter().filter(|entry| !rows_in(entry, &band.rows).is_empty()).collect();
        raster.with_height(band.rows.len()).decode(target, |bytes| match tiles[..] {
            [whole] if whole.size == raster.size && whole.compression == UNCOMPRESSED => {
                tile::read_part(file, whole, band.rows.start * raster.row_bytes(), bytes)
            }
            _ => self.lay_tiles(file, raster, &tiles, &band.rows, bytes),
        })
    }
}

impl CziReader {
    /// What no tile covers is 0.
    fn lay_tiles(
        &self,
        file: &File,
        page: &Raster,
        tiles: &[&Entry],
        rows: &Range<usize>,
        bytes: &mut [u8],
    ) -> Caused<()> {
        let pixel_bytes = page.row_bytes() / page.size.width;
        let decompress = |entry: &&Entry| -> Caused<Option<Chunk>> {
            let length = entry.size.area() * pixel_bytes;
            let decode = || tile::decompress(file, entry, length);
            (entry.compression != UNCOMPRESSED).then(|| self.decompressed.get(entry.offset, length, decode)).transpose()
        };
        bytes.fill(0);
        let mut buffer = Vec::new();
        for group in tiles.chunks(4 * rayon::current_num_threads()) {
            let chunks = group.par_iter().map(decompress).collect::<Caused<Vec<_>>>()?;
            for (entry, chunk) in group.iter().zip(&chunks) {
                let [left, top] = entry.corner.map(|place| place as usize);
                let shared = rows_in(entry, rows);
                let tile_row_bytes = entry.size.width * pixel_bytes;
                let skipped = (shared.start - top) * tile_row_bytes;
                let stored = match chunk {
                    Some(chunk) => &chunk.bytes()[skipped..][..shared.len() * tile_row_bytes],
                    None => {
                        buffer.resize(shared.len() * tile_row_bytes, 0);
                        tile::read_part(file, entry, skipped, &mut buffer)?;
                        &buffer
                    }
                };
                let targets = bytes.chunks_exact_mut(page.row_bytes()).skip(shared.start - rows.start);
                for (row, tile_row) in targets.zip(stored.chunks_exact(tile_row_bytes)) {
                    row[left * pixel_bytes..][..tile_row_bytes].copy_from_slice(tile_row);
                }
            }
        }
        Ok(())
    }
}

fn rows_in(entry: &Entry, rows: &Range<usize>) -> Range<usize> {
    let top = entry.corner[1] as usize;
    rows.start.max(top)..rows.end.min(top + entry.size.height)
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let header = FileHeader::read(file)?;
    let entries = header.entries(file)?;
    let mut description = Description::parse(&header.description(file)?)?;
    description.interval = even_interval(&header.time_stamps(file)?).or(description.interval);

    let mut groups: BTreeMap<ImageKey, Vec<Entry>> = BTreeMap::new();
    let file_bytes = file.metadata()?.len();
    for entry in entries {
        tile::check_compression(&entry)?;
        let stored_bytes = tile::raster_of(entry.pixel_type, entry.size)?.total_bytes() as u64;
        if entry.compression == UNCOMPRESSED && stored_bytes > file_bytes {
            return Err("its directory states a tile that is larger than the file".into());
        }
        let outer = entry.places.iter().filter(|(letter, _)| !OWN_DIMENSIONS.contains(letter));
        let places = outer.map(|(&letter, &place)| (letter, place)).collect();
        groups.entry(ImageKey { places, pixel_type: entry.pixel_type }).or_default().push(entry);
    }
    let firsts: Vec<&Entry> = groups.values().map(|entries| &entries[0]).collect();
    let varies = |letter: &char| firsts.iter().any(|entry| entry.place(*letter) != firsts[0].place(*letter));
    let varying: Vec<char> = ('A'..='Z').filter(|letter| !OWN_DIMENSIONS.contains(letter)).filter(varies).collect();

    let mut notices = Vec::new();
    let mut infos = Vec::new();
    let mut reader = CziReader { images: Vec::new(), decompressed: ChunkCache::default() };
    let mut page_count = 0;
    for entries in groups.into_values() {
        let name = name_of(&entries[0], &varying, &description);
        let (mut info, image) = assemble(entries, &description)?;
        page_count += image.pages.len();
        if page_count > MOST_PAGES {
            return Err(too_many_pages());
        }
        if image.pages.iter().any(Vec::is_empty) {
            FileNotice::PagesNeverTaken.add_once(&mut notices);
        }
        for notice in image.raster.notices() {
            notice.add_once(&mut notices);
        }
        info.metadata.name = name;
        infos.push(info);
        reader.images.push(image);
    }
    Ok(Contents::new(infos, notices, reader))
}

/// Its scene's name, and its place along the other dimensions that tell the images apart.
fn name_of(entry: &Entry, varying: &[char], description: &Description) -> String {
    let part = |&letter: &char| match description.scene_names.get(&entry.place('S')).filter(|_| letter == 'S') {
        Some(name) => name.clone(),
        None => format!("{letter}{}", i64::from(entry.place(letter)) + 1),
    };
    varying.iter().map(part).collect::<Vec<_>>().join(" ")
}

fn assemble(mut entries: Vec<Entry>, description: &Description) -> Caused<(Info, Image)> {
    let span = |start: &dyn Fn(&Entry) -> i64, length: &dyn Fn(&Entry) -> usize| {
        let first = entries.iter().map(start).min().unwrap_or(0);
        let end = entries.iter().map(|entry| start(entry) + length(entry) as i64).max().unwrap_or(0);
        (first, (end - first) as usize)
    };
    let (left, width) = span(&|entry| entry.corner[0], &|entry| entry.size.width);
    let (top, height) = span(&|entry| entry.corner[1], &|entry| entry.size.height);
    let (first_frame, frames) = span(&|entry| entry.place('T').into(), &|_| 1);
    let (first_slice, slices) = span(&|entry| entry.place('Z').into(), &|_| 1);
    let channels = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| entry.place('C'))));
    let raster = tile::raster_of(entries[0].pixel_type, Size::new(width, height))?;
    let extent = Extent::from(raster.size).with(Axis::T, frames).with(Axis::Z, slices).with(Axis::C, channels.len());
    let covered = entries.iter().fold(0usize, |sum, entry| sum.saturating_add(entry.size.area()));
    if extent.page_count() > MOST_PAGES {
        return Err(too_many_pages());
    }
    if extent.pixel_count() / MOST_SPARSENESS > covered {
        return Err(format!("its tiles cover less than a thousandth of an image of {extent}, so it is damaged").into());
    }

    let described = |&channel: &i32| description.channels.get(channel as usize).cloned();
    let mut metadata = Metadata {
        z_is_depth: slices > 1,
        calibration: description.calibration.clone(),
        interval: description.interval.filter(|_| frames > 1),
        optics: description.optics,
        channels: channels.iter().map(described).collect::<Option<_>>().unwrap_or_default(),
        ..Metadata::default()
    };
    if let Some(calibration) = &mut metadata.calibration {
        calibration.z.take_if(|_| slices == 1);
    }
    metadata.note_unkept("the microscope's other settings, the stage's positions, and any attachments");
    let info = Info { extent, sample_type: raster.sample_type(), metadata };

    let mut pages = vec![Vec::new(); extent.page_count()];
    entries.sort_by_key(|entry| (entry.place('M'), entry.offset));
    for mut entry in entries {
        let page = PagePosition {
            t: (i64::from(entry.place('T')) - first_frame) as usize,
            c: channels.partition_point(|&channel| channel < entry.place('C')),
            z: (i64::from(entry.place('Z')) - first_slice) as usize,
        };
        entry.corner = [entry.corner[0] - left, entry.corner[1] - top];
        entry.places.clear();
        pages[info.index_of(page)].push(entry);
    }
    Ok((info, Image { raster, pages }))
}
