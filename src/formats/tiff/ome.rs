//! Reads the part of OME-XML that gives each image its pages, axes, sizes and channels.

use std::path::Path;

use roxmltree::{Document, Node};

use super::layout::Layouts;
use super::ome_files::{self, FileSet, Member};
use super::ome_optics;
use super::series::{Series, StoredPage, axes_do_not_add_up};
use crate::formats::FileNotice;
use crate::formats::cause::MOST_PAGES;
use crate::formats::time_unit::TimeUnit;
use crate::formats::xml::{all_at, first_at, number_in};
use crate::picture::{Axis, Calibration, Channel, Extent, Info, Metadata, PageOrder, PagePosition, SampleType, Size};

/// The pages of one directory: one for each channel in it.
type StoredPlane = Vec<StoredPage>;

pub fn parse(description: &str) -> Option<Document<'_>> {
    Document::parse(description.trim()).ok().filter(|xml| xml.root_element().has_tag_name("OME"))
}

/// None, with a notice, if the description does not fit the file.
pub fn series(
    own: &Document,
    path: Option<&Path>,
    layouts: &Layouts,
    notices: &mut Vec<FileNotice>,
) -> Option<Vec<Series>> {
    let describing_file = ome_files::describing_file(own);
    let other_text = describing_file.and_then(|name| ome_files::description_beside(path, name)).unwrap_or_default();
    let other = parse(&other_text);
    let document = other.as_ref().unwrap_or(own);
    let mut files = FileSet::new(document, own.root_element().attribute("UUID"), path, layouts.clone());
    let mut all = Vec::new();
    let mut next_directory = 0;
    let mut page_count = 0;
    let mut is_whole = true;
    for pixels in document.descendants().filter(|node| node.has_tag_name("Pixels")) {
        let series = read_series(pixels, &mut files, &mut next_directory, notices);
        page_count += series.as_ref().map_or(0, |series| series.pages.len());
        is_whole &= series.is_some();
        all.extend(series);
        if page_count > MOST_PAGES {
            break;
        }
    }
    if let Some(name) = files.absent_file().map(String::as_str).or(describing_file.filter(|_| other.is_none())) {
        notices.push(FileNotice::SetIncomplete { absent: name.into() });
    } else if !is_whole {
        notices.push(axes_do_not_add_up());
    }
    if let Some(unused) = count_unused(layouts, &all) {
        // Nothing that the file itself holds may be lost, so then it is read as plain pages.
        if all.is_empty() || !is_whole {
            return None;
        }
        all[0].info.metadata.note_unkept(&format!("{unused} pages that the OME metadata gives no place"));
    }
    if let Some(first) = all.first_mut() {
        note_unkept(document, &mut first.info.metadata);
    }
    Some(all)
}

/// None if the images have all of the file's own pages.
fn count_unused(layouts: &Layouts, all: &[Series]) -> Option<usize> {
    let own_pages = all.iter().flat_map(|series| &series.pages).filter(|page| page.other_file.is_none());
    let used: std::collections::HashSet<u64> = own_pages.map(|page| page.layout.offset).collect();
    Some(layouts.iter().flatten().filter(|layout| !used.contains(&layout.offset)).count()).filter(|count| *count > 0)
}

fn note_unkept(document: &Document, metadata: &mut Metadata) {
    let carried = ["OME", "Image", "Description", "Pixels", "Channel", "LightPath", "TiffData", "UUID"];
    let carried = [&carried[..], &ome_optics::ELEMENTS].concat();
    let is_lost = |node: Node| !carried.contains(&node.tag_name().name()) || ome_optics::says_more(node);
    if document.descendants().any(|node| node.is_element() && is_lost(node)) {
        metadata.note_unkept("the OME metadata beyond the axes, their sizes and the channels");
    }
}

fn read_series(
    pixels: Node,
    files: &mut FileSet,
    next_directory: &mut usize,
    notices: &mut Vec<FileNotice>,
) -> Option<Series> {
    let (member, first_directory) = match first_at(pixels, "TiffData") {
        Some(data) => (files.holder_of(data)?, number_in(data, "IFD").unwrap_or(0)),
        None => (files.own(), *next_directory),
    };
    let first = member.layouts.get(first_directory)?.as_ref()?;
    let channel_count: usize = number_in(pixels, "SizeC").unwrap_or(1);
    let colours_are_channels =
        all_at(pixels, "Channel").len() == channel_count && channel_count >= first.raster.channels;
    let band_count = first.band_count(colours_are_channels);

    // A plane is one directory, which may hold several channels.
    let mut planes = Info::new(Extent::of_page(Size::new(1, 1)), SampleType::U8);
    let mut order = Vec::new();
    for letter in pixels.attribute("DimensionOrder").unwrap_or("XYCZT").chars().skip(2) {
        let axis = Axis::OF_PAGES.into_iter().find(|axis| axis.letter() == letter)?;
        let length: usize = number_in(pixels, &format!("Size{letter}")).unwrap_or(1);
        let samples = if axis == Axis::C { first.raster.channels } else { 1 };
        planes.extent = planes.extent.with(axis, (length / samples).max(1));
        order.push(axis);
    }
    planes.metadata.page_order = PageOrder::with_fastest_first(&order);
    if planes.extent.page_count().saturating_mul(band_count) > MOST_PAGES {
        return None;
    }
    let found = find_planes(pixels, &planes, files, next_directory, colours_are_channels)?;

    // An acquisition that was stopped early lacks its last frames.
    let stated_frames = planes.extent.along(Axis::T);
    let absent = (0..found.len()).filter(|&index| found[index].is_none());
    let frames = absent.map(|index| planes.page_at(index).t).min().unwrap_or(stated_frames);
    if frames == 0 {
        return None;
    } else if frames < stated_frames {
        FileNotice::FramesAbsent { stated: stated_frames, complete: frames }.add_once(notices);
    }
    let mut info = planes.clone();
    info.extent = info.extent.with(Axis::C, planes.extent.along(Axis::C) * band_count).with(Axis::T, frames);
    let mut pages = Vec::new();
    for index in 0..info.extent.page_count() {
        let page = info.page_at(index);
        let plane = found[planes.index_of(page.with(Axis::C, page.c / band_count))].as_ref()?;
        pages.push(plane.get(page.c % band_count)?.clone());
    }
    if !pages.iter().all(|page| page.is_like(&pages[0])) {
        return None;
    }
    let mut series = Series::plain(pages);
    let axes: Vec<(Axis, usize)> = order.iter().map(|&axis| (axis, info.extent.along(axis))).collect();
    if !series.set_axes(&axes) {
        return None;
    }
    read_metadata(pixels, &mut series.info);
    series.has_stated_size = calibration(pixels).is_some();
    Some(series)
}

/// Each plane that the files hold, in the order of `planes`.
fn find_planes(
    pixels: Node,
    planes: &Info,
    files: &mut FileSet,
    next_directory: &mut usize,
    colours_are_channels: bool,
) -> Option<Vec<Option<StoredPlane>>> {
    let plane_count = planes.extent.page_count();
    let mut found = vec![None; plane_count];
    let mut place = |member: &Member, first_plane: usize, first_directory: usize, count: usize| {
        let layouts = member.layouts.iter().skip(first_directory);
        for (slot, layout) in found.iter_mut().skip(first_plane).zip(layouts).take(count) {
            *slot = layout.as_ref().map(|layout| StoredPage::all_in(layout, colours_are_channels));
            for page in slot.iter_mut().flatten() {
                page.other_file.clone_from(&member.file);
            }
        }
    };
    if first_at(pixels, "TiffData").is_none() {
        place(&files.own(), 0, *next_directory, plane_count);
    }
    for data in all_at(pixels, "TiffData") {
        let mut first = PagePosition::default();
        for axis in Axis::OF_PAGES {
            let index = number_in(data, &format!("First{}", axis.letter())).unwrap_or(0);
            first = first.with(axis, Some(index).filter(|&index| index < planes.extent.along(axis))?);
        }
        let directory: Option<usize> = number_in(data, "IFD");
        let usual_count = if directory.is_some() { 1 } else { plane_count };
        let count = number_in(data, "PlaneCount").or(number_in(data, "NumPlanes")).unwrap_or(usual_count);
        if let Some(member) = files.holder_of(data) {
            place(&member, planes.index_of(first), directory.unwrap_or(0), count);
        }
    }
    *next_directory += plane_count;
    Some(found)
}

fn read_metadata(pixels: Node, info: &mut Info) {
    let metadata = &mut info.metadata;
    let image = pixels.parent().unwrap_or(pixels);
    metadata.name = image.attribute("Name").unwrap_or_default().into();
    metadata.description = first_at(image, "Description").and_then(|node| node.text()).unwrap_or_default().into();
    metadata.calibration = calibration(pixels).or(metadata.calibration.take());
    metadata.optics = ome_optics::read(image);
    read_interval(pixels, metadata);
    let channels: Vec<Channel> = all_at(pixels, "Channel").into_iter().map(channel).collect();
    if channels.len() == info.extent.along(Axis::C) && channels.iter().any(|channel| *channel != Channel::default()) {
        metadata.channels = channels;
    }
}

fn calibration(pixels: Node) -> Option<Calibration> {
    let length = |axis: char| {
        let size = number_in(pixels, &format!("PhysicalSize{axis}"))?;
        let unit = pixels.attribute(&*format!("PhysicalSize{axis}Unit")).unwrap_or("µm");
        Calibration::new(size, size, &unit.replace('\u{212b}', "Å"))
    };
    let along_x = length('X')?;
    let in_unit_of_x = |axis: char| length(axis)?.in_unit(&along_x.unit).map(|length| length.x);
    Some(Calibration { y: in_unit_of_x('Y').unwrap_or(along_x.x), z: in_unit_of_x('Z'), ..along_x })
}

fn read_interval(pixels: Node, metadata: &mut Metadata) {
    let name = pixels.attribute("TimeIncrementUnit").filter(|name| *name != "s");
    let unit = name.map_or(Some(TimeUnit::SECOND), TimeUnit::named);
    metadata.interval = unit.zip(number_in(pixels, "TimeIncrement")).and_then(|(unit, count)| unit.to_seconds(count));
    metadata.time_unit = name.map(String::from);
}

/// Its colour is a signed number whose bytes are red, green, blue and alpha.
fn channel(node: Node) -> Channel {
    let colour = number_in::<i64>(node, "Color").map(|colour| (colour as u32).to_be_bytes());
    let lut = colour.map(|[red, green, blue, _]| Channel::lut_of([red, green, blue]));
    let name = node.attribute("Name").unwrap_or_default().into();
    Channel { name, lut, window: None, wavelength: ome_optics::wavelength(node) }
}
