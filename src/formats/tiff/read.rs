//! Finds a TIFF's images, by whichever description it has.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tiff::tags::Tag;

use super::chunks::Chunks;
use super::layout::Layout;
use super::series::{Series, StoredPage, axes_do_not_add_up};
use super::tags::{IMAGEJ_DATA, Tags, TiffFile};
use super::{imagej, instruments, lsm, metamorph, micro_manager, ome, other_tags, shaped, stated_values};
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::raster::Fidelity;
use crate::formats::{Band, Contents, FileNotice, Reader, history_in};
use crate::picture::{Axis, Extent, Metadata, Placement, Size};

struct TiffReader {
    images: Vec<Series>,
    reads_rows: Vec<bool>,
}

impl Reader for TiffReader {
    fn reads_rows(&self, image: usize) -> bool {
        self.reads_rows[image]
    }

    fn chunk(&self, image: usize) -> Extent {
        let chunks = self.images[image].pages[0].layout.chunks.as_ref().ok().filter(|_| self.reads_rows[image]);
        Extent::ONE.with(Axis::Y, chunks.map_or(1, Chunks::least_rows))
    }

    fn reduced_sizes(&self, image: usize) -> Vec<Size> {
        let sizes_of =
            |page: &StoredPage| page.layout.reduced.iter().map(|level| level.raster.size).collect::<Vec<_>>();
        let pages = &self.images[image].pages;
        let sizes = sizes_of(&pages[0]);
        if pages.iter().all(|page| sizes_of(page) == sizes) { sizes } else { Vec::new() }
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let Series { info, pages, meanings, .. } = &self.images[band.image];
        let meaning = meanings.get(info.page_at(band.page).c).map(|meaning| (meaning, info.sample_type));
        pages[band.page].at_level(band.level).read(file, band.rows.clone(), meaning, target)
    }
}

pub fn open(file: &File, path: Option<&Path>) -> Caused<Contents> {
    let tiff = TiffFile::open(file)?;
    let first = tiff.tags_at(tiff.first_directory)?;
    let mut notices = Vec::new();
    let mut common = Metadata { history: history_in(&first.text(Tag::Software)?).collect(), ..Metadata::default() };
    let mut images = find_series(&first, path, &mut common, &mut notices)?;
    let has_unknown_tag = other_tags::read(&first, &mut common, &mut notices);

    // An instrument may put a picture for the screen first, and its own tags with the data after it.
    let mut instruments_tags = None;
    for series in images.iter().take(2).filter(|series| series.pages[0].other_file.is_none()) {
        let tags = tiff.tags_at(series.pages[0].layout.offset)?;
        if instruments_tags.is_none() && other_tags::has_instruments_tag(&tags) {
            instruments_tags = Some((tags, series.info.extent.page_size()));
        }
    }
    let first_size = images.first().map(|series| series.info.extent.page_size());
    let described_size = instruments_tags.as_ref().map(|(_, size)| *size).or(first_size);
    let describing_tags = instruments_tags.as_ref().map_or(&first, |(tags, _)| tags);

    let mut infos = Vec::new();
    for series in &mut images {
        if series.pages[0].other_file.is_none() {
            stated_values::apply(&tiff.tags_at(series.pages[0].layout.offset)?, series, &mut notices)?;
        }
        // What one directory says of a pixel does not hold for a preview of another size.
        if Some(series.info.extent.page_size()) == described_size && !series.has_stated_size {
            instruments::correct_calibration(describing_tags, has_unknown_tag, &mut series.info, &mut notices);
        } else if instruments_tags.is_some() && !series.has_stated_size {
            series.info.metadata.calibration = None;
        }
        instruments::doubt_order(describing_tags, &series.info, &mut notices);
        let mut info = series.info.clone();
        info.follow(Placement::turned(info.extent, series.pages[0].layout.orientation));
        info.metadata.placements.clear();
        info.metadata.history.clone_from(&common.history);
        info.metadata.provenance.clone_from(&common.provenance);
        for what in &common.unkept {
            info.metadata.note_unkept(what);
        }
        for notice in series.pages.iter().flat_map(StoredPage::notices) {
            notice.add_once(&mut notices);
        }
        infos.push(info);
    }
    let reads_rows = images.iter().map(|series| series.pages.iter().all(StoredPage::reads_rows)).collect();
    let pages = images.iter().flat_map(|series| &series.pages);
    let other_files = pages.filter_map(|page| Some(page.other_file.as_ref()?.path.clone())).collect();
    Ok(Contents { other_files, ..Contents::new(infos, notices, TiffReader { images, reads_rows }) })
}

/// OME's description comes first, since it says the most, and a file may have ImageJ's beside it.
fn find_series(
    first: &Tags,
    path: Option<&Path>,
    common: &mut Metadata,
    notices: &mut Vec<FileNotice>,
) -> Caused<Vec<Series>> {
    let descriptions = first.texts(Tag::ImageDescription)?;
    let ome = descriptions.iter().find_map(|text| ome::parse(text));
    let imagej = descriptions.iter().find_map(|text| imagej::Description::parse(text));
    let is_shaped = descriptions.first().is_some_and(|text| shaped::Shape::parse(text).is_some());
    if ome.is_none() && imagej.is_none() && !is_shaped && descriptions.iter().any(|text| !text.trim().is_empty()) {
        common.note_unkept("the image's description");
    }
    if let (Some(description), None) = (&imagej, &ome)
        && let Some(pages) = consecutive_pages(first, description)?
    {
        return Ok(vec![description.series(first, pages, notices)?]);
    }
    if let Some(series) = metamorph::stack(first)?.filter(|_| ome.is_none()) {
        return Ok(vec![Series { has_stated_size: true, ..series }]);
    }
    let colours_are_for_display =
        imagej.is_some() || ome.is_some() || first.tiff.is_lsm || first.has(metamorph::SETTINGS);
    let layouts = Layout::read_all(first.tiff, colours_are_for_display)?;
    if layouts.iter().any(Option::is_none) {
        common.note_unkept("the thumbnails and masks");
    }
    if let Some(series) = ome.as_ref().and_then(|document| ome::series(document, path, &layouts, notices)) {
        if first.has(IMAGEJ_DATA) {
            common.note_unkept("ImageJ's labels, LUTs and display ranges");
        }
        return Ok(series);
    }
    let layouts: Vec<Arc<Layout>> = layouts.into_iter().flatten().collect();
    if first.tiff.is_lsm {
        return lsm::series(first, &layouts, notices);
    }
    if is_shaped {
        return shaped::series(first.tiff, &layouts, notices);
    }
    if imagej.is_none()
        && first.has(micro_manager::PAGE_METADATA)
        && let Some(series) = micro_manager::series(first.tiff, path, &layouts)
    {
        return Ok(series);
    }
    let samples = first.number(Tag::SamplesPerPixel, 1)?;
    let has_channels = imagej.as_ref().is_some_and(|description| description.has_channels(samples));
    let pages = StoredPage::all_in_each(&layouts, has_channels)?;
    match imagej {
        Some(description) if !pages.is_empty() && pages.iter().all(|page| page.is_like(&pages[0])) => {
            return Ok(vec![description.series(first, pages, notices)?]);
        }
        Some(_) => axes_do_not_add_up().add_once(notices),
        None => {}
    }
    Ok(Series::runs(&pages))
}

/// Past 4 GB, ImageJ writes no directory after the first, or ones that cannot be right.
fn consecutive_pages(first: &Tags, description: &imagej::Description) -> Caused<Option<Vec<StoredPage>>> {
    let layout = Arc::new(Layout::read(first, true)?);
    let has_channels = description.has_channels(layout.raster.channels);
    let count = description.image_count() / layout.band_count(has_channels);
    let Some(start) = layout.start_if_raw().filter(|_| count > 1) else { return Ok(None) };
    let end = start.saturating_add((layout.raster.total_bytes() as u64).saturating_mul(count as u64));
    let is_past_offsets = !first.tiff.is_big && end > u32::MAX.into() && end <= first.tiff.bytes;
    if first.next != 0 && !is_past_offsets {
        return Ok(None);
    }
    let pages = StoredPage::consecutive(&layout, count, has_channels)?;
    if end > first.tiff.bytes { Err(TRUNCATED.into()) } else { Ok(Some(pages)) }
}
