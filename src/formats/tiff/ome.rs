//! Reads the part of OME-XML that gives each image its pages, axes, sizes and channels.

use std::sync::Arc;

use roxmltree::{Document, Node};

use super::layout::{Layout, Layouts};
use super::series::{Series, StoredPage, axes_do_not_add_up};
use crate::formats::FileNotice;
use crate::formats::cause::MOST_PAGES;
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Calibration, Channel, Extent, Info, Metadata, PageOrder, PagePosition, SampleType, Size};

pub fn parse(description: &str) -> Option<Document<'_>> {
    Document::parse(description.trim()).ok().filter(|xml| xml.root_element().has_tag_name("OME"))
}

/// None, with a notice, if the description does not fit the file.
pub fn series(document: &Document, layouts: &Layouts, notices: &mut Vec<FileNotice>) -> Option<Vec<Series>> {
    let mut all = Vec::new();
    let mut next_directory = 0;
    let mut page_count = 0;
    for pixels in document.descendants().filter(|node| node.has_tag_name("Pixels")) {
        let series = read_series(pixels, layouts, &mut next_directory);
        page_count += series.as_ref().map_or(0, |series| series.pages.len());
        let Some(series) = series.filter(|_| page_count <= MOST_PAGES) else {
            notices.push(axes_do_not_add_up());
            return None;
        };
        all.push(series);
    }
    Some(all).filter(|all| !all.is_empty())
}

fn children<'a, 'input>(node: Node<'a, 'input>, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

fn number<T: std::str::FromStr>(node: Node, attribute: &str) -> Option<T> {
    node.attribute(attribute)?.trim().parse().ok()
}

fn read_series(pixels: Node, layouts: &Layouts, next_directory: &mut usize) -> Option<Series> {
    let first_directory =
        children(pixels, "TiffData").next().map_or(*next_directory, |data| number(data, "IFD").unwrap_or(0));
    let first = layouts.get(first_directory)?.as_ref()?;
    let colours_are_channels = children(pixels, "Channel").count() == number::<usize>(pixels, "SizeC")?;
    let band_count = first.band_count(colours_are_channels);

    // A plane is one directory, which may hold several channels.
    let mut planes = Info::new(Extent::of_page(Size::new(1, 1)), SampleType::U8);
    let mut order = Vec::new();
    for letter in pixels.attribute("DimensionOrder").unwrap_or("XYCZT").chars().skip(2) {
        let axis = Axis::OF_PAGES.into_iter().find(|axis| axis.letter() == letter)?;
        let length: usize = number(pixels, &format!("Size{letter}")).unwrap_or(1);
        let samples = if axis == Axis::C { first.raster.channels } else { 1 };
        planes.extent = planes.extent.with(axis, (length / samples).max(1));
        order.push(axis);
    }
    planes.metadata.page_order = PageOrder::with_fastest_first(&order);
    if planes.extent.page_count().saturating_mul(band_count) > MOST_PAGES {
        return None;
    }
    let directories = find_planes(pixels, &planes, layouts, next_directory)?;

    let mut info = planes.clone();
    info.extent = info.extent.with(Axis::C, planes.extent.along(Axis::C) * band_count);
    let mut pages = Vec::new();
    for index in 0..info.extent.page_count() {
        let page = info.page_at(index);
        let layout = &directories[planes.index_of(page.with(Axis::C, page.c / band_count))];
        pages.push(StoredPage::all_in(layout, colours_are_channels).get(page.c % band_count)?.clone());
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
    Some(series)
}

/// The directory of each plane, in the order of `planes`.
fn find_planes(pixels: Node, planes: &Info, layouts: &Layouts, next_directory: &mut usize) -> Option<Vec<Arc<Layout>>> {
    let plane_count = planes.extent.page_count();
    let mut found = vec![None; plane_count];
    let mut place = |first_plane: usize, first_directory: usize, count: usize| {
        for (slot, layout) in found.iter_mut().skip(first_plane).zip(layouts.iter().skip(first_directory)).take(count) {
            slot.clone_from(layout);
        }
    };
    if children(pixels, "TiffData").next().is_none() {
        place(0, *next_directory, plane_count);
    }
    for data in children(pixels, "TiffData") {
        let mut first = PagePosition::default();
        for axis in Axis::OF_PAGES {
            let index = number(data, &format!("First{}", axis.letter())).unwrap_or(0);
            first = first.with(axis, Some(index).filter(|&index| index < planes.extent.along(axis))?);
        }
        let directory: Option<usize> = number(data, "IFD");
        let usual_count = if directory.is_some() { 1 } else { plane_count };
        let count = number(data, "PlaneCount").or(number(data, "NumPlanes")).unwrap_or(usual_count);
        place(planes.index_of(first), directory.unwrap_or(0), count);
    }
    *next_directory += plane_count;
    found.into_iter().collect()
}

fn read_metadata(pixels: Node, info: &mut Info) {
    let metadata = &mut info.metadata;
    let image = pixels.parent().unwrap_or(pixels);
    metadata.name = image.attribute("Name").unwrap_or_default().into();
    metadata.description = children(image, "Description").find_map(|node| node.text()).unwrap_or_default().into();
    metadata.calibration = calibration(pixels).or(metadata.calibration.take());
    read_interval(pixels, metadata);
    let channels: Vec<Channel> = children(pixels, "Channel").map(channel).collect();
    if channels.len() == info.extent.along(Axis::C) && channels.iter().any(|channel| *channel != Channel::default()) {
        metadata.channels = channels;
    }
    let carried = ["OME", "Image", "Description", "Pixels", "Channel", "LightPath", "TiffData", "UUID"];
    let mut elements = pixels.document().descendants().filter(Node::is_element);
    if elements.any(|node| !carried.contains(&node.tag_name().name())) {
        metadata.note_unkept("the OME metadata beyond the axes, their sizes and the channels");
    }
}

fn calibration(pixels: Node) -> Option<Calibration> {
    let length = |axis: char| {
        let size = number(pixels, &format!("PhysicalSize{axis}"))?;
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
    metadata.interval = unit.zip(number(pixels, "TimeIncrement")).and_then(|(unit, count)| unit.to_seconds(count));
    metadata.time_unit = name.map(String::from);
}

/// Its colour is a signed number whose bytes are red, green, blue and alpha.
fn channel(node: Node) -> Channel {
    let colour = number::<i64>(node, "Color").map(|colour| (colour as u32).to_be_bytes());
    let ramp = |top: u8| (0..=255).map(move |level| (level * u32::from(top) / 255) as u8);
    let lut = colour.map(|[red, green, blue, _]| ramp(red).chain(ramp(green)).chain(ramp(blue)).collect());
    Channel { name: node.attribute("Name").unwrap_or_default().into(), lut, window: None }
}
