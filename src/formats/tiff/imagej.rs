//! Reads ImageJ's description, which has a line for each `key=value`. ImageJ2 adds lists of its own, as SCIFIO.

use std::collections::BTreeMap;
use std::sync::Arc;

use tiff::tags::Tag;

use super::imagej_block::{ImagejBlock, LUT_BYTES};
use super::imagej_curve;
use super::layout::Layout;
use super::series::{Series, StoredPage, axes_do_not_add_up};
use super::tags::{IMAGEJ_COUNTS, IMAGEJ_DATA, Tags};
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::formats::meaning::{Mapping, Meaning};
use crate::formats::raster::{Colour, Number};
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Calibration, Channel, Info, Metadata, PagePosition};

/// In ImageJ's usual order of pages, the fastest first.
pub const AXIS_KEYS: [(Axis, &str); 3] = [(Axis::C, "channels"), (Axis::Z, "slices"), (Axis::T, "frames")];
/// ImageJ counts signed values from -32768, in its display range too.
pub const SIGNED_OFFSET: f64 = 32768.0;
/// With a channel's number after it. ImageJ itself has only pages' labels for channels' names.
pub const CHANNEL_NAME_KEY: &str = "channelname";
/// Written anew from the image. Every other key passes through, unless it has become a field.
const DERIVED_KEYS: &[&str] = &[
    "SCIFIO",
    "axes",
    "lengths",
    "scales",
    "units",
    "bitsPerPixel",
    "cf",
    "c0",
    "c1",
    "c2",
    "c3",
    "c4",
    "zeroclip",
    "ImageJ",
    "images",
    "channels",
    "slices",
    "frames",
    "hyperstack",
    "order",
    "unit",
    "yunit",
    "xorigin",
    "yorigin",
    "min",
    "max",
];

pub struct Description {
    properties: Vec<(String, String)>,
}

impl Description {
    pub fn parse(text: &str) -> Option<Self> {
        if !text.starts_with("ImageJ=") && !text.starts_with("SCIFIO=") {
            return None;
        }
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        Some(Self { properties: pairs.map(|(key, value)| (key.into(), unescape(value))).collect() })
    }

    fn get<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.properties.iter().find(|(name, _)| name == key)?.1.trim().parse().ok()
    }

    fn list(&self, key: &str) -> Vec<String> {
        self.get::<String>(key).unwrap_or_default().split(',').map(String::from).collect()
    }

    pub fn image_count(&self) -> usize {
        self.get("images").unwrap_or(1)
    }

    /// Whether the samples of a colour picture are the description's channels.
    pub fn has_channels(&self, samples: usize) -> bool {
        self.get("channels") == Some(samples)
    }

    /// `pages` are alike.
    pub fn series(&self, tags: &Tags, pages: Vec<StoredPage>, notices: &mut Vec<FileNotice>) -> Caused<Series> {
        let mut series = Series::plain(pages);
        let axes = self.axes();
        let states_axes = axes.iter().any(|(_, length)| *length > 1);
        if states_axes && !series.set_axes(&axes) {
            axes_do_not_add_up().add_once(notices);
        }
        let layout = series.pages[0].layout.clone();
        let metadata = &mut series.info.metadata;
        let is_derived = |key: &str| DERIVED_KEYS.contains(&key) || key.starts_with(CHANNEL_NAME_KEY);
        metadata.imagej_properties = self.properties.iter().filter(|(key, _)| !is_derived(key)).cloned().collect();
        series.has_stated_size = self.read_calibration(&layout, metadata, notices);
        self.read_interval(metadata);
        let origin = ["xorigin", "yorigin"].map(|key| self.get::<f64>(key));
        metadata.origin = (origin != [None; 2]).then(|| origin.map(Option::unwrap_or_default));
        self.read_display(tags, &mut series.info)?;
        self.read_value_calibration(&mut series, notices);
        Ok(series)
    }

    /// ImageJ calibrates only integers, which it takes as unsigned.
    fn read_value_calibration(&self, series: &mut Series, notices: &mut Vec<FileNotice>) {
        const NO_FUNCTION: u32 = 20;
        let raster = &series.pages[0].layout.raster;
        let applies = raster.colour == Colour::Grey && raster.number != Number::Float && raster.bits <= 16;
        let Some(kind) = self.get("cf").filter(|kind| applies && *kind != NO_FUNCTION) else { return };
        let coefficients: Vec<f64> = (0..5).map_while(|index| self.get(&format!("c{index}"))).collect();
        let Some(mut mapping) = imagej_curve::mapping(kind, &coefficients) else {
            return notices.push(FileNotice::values_as_stored("ImageJ's calibration of the values"));
        };
        let offset = if raster.number == Number::Signed { SIGNED_OFFSET } else { 0.0 };
        let least = if self.get("zeroclip") == Some(true) { 0.0 } else { f64::NEG_INFINITY };
        mapping = match mapping {
            Mapping::Linear { slope, intercept } if least < 0.0 => {
                Mapping::Linear { slope, intercept: intercept + slope * offset }
            }
            other => Mapping::Curve(Arc::new(move |stored| other.apply(stored + offset).clamp(least, f64::INFINITY))),
        };
        let metadata = &mut series.info.metadata;
        for window in metadata.channels.iter_mut().map(|channel| &mut channel.window).chain([&mut metadata.window]) {
            let ends = window.map(|(first, last)| (mapping.apply(first), mapping.apply(last)));
            *window = ends.filter(|(first, last)| first < last);
        }
        series.add_meanings(vec![Meaning::of(mapping); series.info.extent.along(Axis::C)]);
    }

    /// The fastest first.
    fn axes(&self) -> Vec<(Axis, usize)> {
        let mut axes: Vec<_> = AXIS_KEYS.iter().map(|&(axis, key)| (axis, self.get(key).unwrap_or(1))).collect();
        let initials: String = self.list("axes").iter().filter_map(|name| name.chars().next()).collect();
        let order = self.get("order").unwrap_or(initials).to_uppercase();
        axes.sort_by_key(|(axis, _)| order.find(axis.letter()));
        axes
    }

    /// The resolution tags count in the description's unit, if it has one. Returns whether it has.
    fn read_calibration(&self, layout: &Layout, metadata: &mut Metadata, notices: &mut Vec<FileNotice>) -> bool {
        const CENTIMETRES: u64 = 3;
        if self.get::<String>("SCIFIO").is_some() {
            metadata.calibration = self.scifio_calibration();
            return true;
        }
        let unit = self.get::<String>("unit").unwrap_or_default();
        // Micro-Manager asks for microns and yet counts in centimetres, which ImageJ allows for.
        let factor = if unit == "um" && layout.resolution_unit == CENTIMETRES { 1e4 } else { 1.0 };
        let in_unit = layout.resolution.and_then(|[x, y]| Calibration::new(factor / x, factor / y, &unit));
        let is_stated = in_unit.is_some();
        let Some(mut calibration) = in_unit.or(metadata.calibration.take()) else { return false };
        let unit = calibration.unit.clone();
        let converted = |length: f64, key: &str| {
            let own = Calibration::new(length, length, &self.get::<String>(key).unwrap_or(unit.clone()))?;
            if own.unit == unit { Some(length) } else { Some(own.in_unit(&unit)?.x) }
        };
        calibration.z = self.get::<f64>("spacing").and_then(|spacing| converted(spacing.abs(), "zunit"));
        if calibration.z.is_some() {
            metadata.imagej_properties.retain(|(key, _)| key != "spacing" && key != "zunit");
        }
        metadata.calibration = converted(calibration.y, "yunit").map(|y| Calibration { y, ..calibration });
        if metadata.calibration.is_none() {
            let what = "a pixel size whose width and height are in unrelated units".into();
            notices.push(FileNotice::NotUnderstood { what, outcome: "the image has no calibration" });
        }
        is_stated
    }

    /// Its resolution tags claim microns even for an image that was never calibrated.
    fn scifio_calibration(&self) -> Option<Calibration> {
        let length = |axis: &str| {
            let index = self.list("axes").iter().position(|name| name == axis)?;
            let scale = self.list("scales").get(index)?.parse().ok()?;
            Calibration::new(scale, scale, self.list("units").get(index)?)
        };
        let along_x = length("X")?;
        let in_unit_of_x = |axis: &str| Some(length(axis)?.in_unit(&along_x.unit)?.x);
        Some(Calibration { y: in_unit_of_x("Y")?, z: in_unit_of_x("Z"), ..along_x })
    }

    fn read_interval(&self, metadata: &mut Metadata) {
        let name = self.get::<String>("tunit");
        let unit = name.as_deref().map_or(Some(TimeUnit::SECOND), TimeUnit::named);
        metadata.interval = unit.zip(self.get::<f64>("finterval")).and_then(|(unit, count)| unit.to_seconds(count));
        if metadata.interval.is_some() {
            metadata.time_unit = name;
            metadata.imagej_properties.retain(|(key, _)| key != "finterval" && key != "tunit");
        }
    }

    fn read_display(&self, tags: &Tags, info: &mut Info) -> Caused<()> {
        let bytes = tags.bytes(IMAGEJ_DATA)?;
        let block = ImagejBlock::read(&tags.numbers(IMAGEJ_COUNTS)?, &bytes, tags.tiff.big_endian, &mut info.metadata);
        if block.is_none() && !bytes.is_empty() {
            info.metadata.note_unkept("ImageJ's labels and LUTs, which are damaged");
        }
        let mut block = block.unwrap_or_default();
        let palette = tags.numbers(Tag::ColorMap)?;
        if block.luts.is_empty() && palette.len() == LUT_BYTES {
            block.luts.push(palette.iter().map(|level| (level >> 8) as u8).collect());
        }
        let is_signed_16 = tags.number(Tag::SampleFormat, 1)? == 2 && tags.number(Tag::BitsPerSample, 1)? == 16;
        let offset = if is_signed_16 { SIGNED_OFFSET } else { 0.0 };
        let window = |least: f64, most: f64| (least - offset, most - offset);

        let channel_count = info.extent.along(Axis::C);
        let mut channels = vec![Channel::default(); channel_count];
        for (index, channel) in channels.iter_mut().enumerate() {
            channel.name = self.get(&format!("{CHANNEL_NAME_KEY}{}", index + 1)).unwrap_or_default();
            channel.lut = block.luts.get(index).cloned();
            if channel_count > 1 {
                channel.window = block.ranges.as_chunks().0.get(index).map(|&[least, most]| window(least, most));
            }
        }
        // With several channels, the description's range is only that of the one last shown.
        if channel_count == 1 {
            info.metadata.window = self.get("min").zip(self.get("max")).map(|(least, most)| window(least, most));
        }
        read_labels(block.labels, &mut channels, info);
        if channels.iter().any(|channel| *channel != Channel::default()) {
            info.metadata.channels = channels;
        }
        info.metadata.description = block.info.into();
        Ok(())
    }
}

/// Labels that change only with the channel are the channels' names.
fn read_labels(labels: Vec<String>, channels: &mut [Channel], info: &mut Info) {
    let page_count = info.extent.page_count();
    let mut by_page = BTreeMap::new();
    for (index, label) in labels.into_iter().take(page_count).enumerate().filter(|(_, label)| !label.is_empty()) {
        by_page.insert(info.page_at(index), label);
    }
    let first_of_channel = |page: PagePosition| by_page.get(&page.with(Axis::Z, 0).with(Axis::T, 0));
    let follow_channels =
        by_page.len() == page_count && by_page.iter().all(|(&page, own)| first_of_channel(page) == Some(own));
    if channels.len() > 1 && follow_channels && channels.iter().all(|channel| channel.name.is_empty()) {
        for (page, label) in &by_page {
            channels[page.c].name = label.clone();
        }
    }
    by_page.retain(|page, label| channels[page.c].name != *label);
    info.metadata.labels = Arc::new(by_page);
}

fn unescape(text: &str) -> String {
    let mut parts = text.split("\\u");
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        match part.split_at_checked(4).and_then(|(digits, rest)| Some((u16::from_str_radix(digits, 16).ok()?, rest))) {
            Some((unit, rest)) => units.extend([unit].into_iter().chain(rest.encode_utf16())),
            None => units.extend("\\u".encode_utf16().chain(part.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}
