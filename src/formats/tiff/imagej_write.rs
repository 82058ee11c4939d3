//! Describes an image as ImageJ does.

use std::fmt::{Display, Write};

use super::imagej::{AXIS_KEYS, CHANNEL_NAME_KEY, SIGNED_OFFSET};
use super::imagej_block::ImagejBlock;
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Info, PageOrder, SampleType};

/// Whether ImageJ's one order of pages, channels within slices within frames, is the image's.
pub fn can_describe(info: &Info) -> bool {
    let usual: Vec<Axis> = PageOrder::default().0.into_iter().filter(|&axis| info.extent.along(axis) > 1).collect();
    info.page_axes() == usual
}

pub fn describe(info: &Info) -> String {
    let metadata = &info.metadata;
    let mut text = "ImageJ=1.11a\n".to_owned();
    let mut line = |key: &str, value: &dyn Display| {
        writeln!(text, "{key}={}", escape(&value.to_string())).expect("a string takes any text")
    };
    line("images", &info.extent.page_count());
    let axes = info.page_axes();
    let is_unnamed = axes == [Axis::Z] && info.has_unnamed_axis();
    for (axis, key) in AXIS_KEYS.iter().filter(|(axis, _)| axes.contains(axis) && !is_unnamed) {
        line(key, &info.extent.along(*axis));
    }
    if axes.len() > 1 || axes.contains(&Axis::C) {
        line("hyperstack", &true);
    }
    let mut replaced_keys = Vec::new();
    if let Some(calibration) = &metadata.calibration {
        line("unit", &calibration.unit.replace("µm", "micron"));
        if let Some(spacing) = calibration.z {
            line("spacing", &spacing);
            replaced_keys.extend(["spacing", "zunit"]);
        }
    }
    if let Some(interval) = metadata.interval {
        let name = metadata.time_unit.as_deref().filter(|name| TimeUnit::named(name).is_some());
        line("finterval", &name.and_then(TimeUnit::named).unwrap_or(TimeUnit::SECOND).count_in(interval));
        if let Some(name) = name {
            line("tunit", &name);
        }
        replaced_keys.extend(["finterval", "tunit"]);
    }
    if let Some([x, y]) = metadata.origin {
        line("xorigin", &x);
        line("yorigin", &y);
    }
    if let Some([least, most]) = window(info, 0) {
        line("min", &least);
        line("max", &most);
    }
    for (index, channel) in metadata.channels.iter().enumerate().filter(|(_, channel)| !channel.name.is_empty()) {
        line(&format!("{CHANNEL_NAME_KEY}{}", index + 1), &channel.name);
    }
    for (key, value) in metadata.imagej_properties.iter().filter(|(key, _)| !replaced_keys.contains(&key.as_str())) {
        line(key, value);
    }
    text
}

/// A page with no label of its own shows its channel's name.
pub fn block(info: &Info) -> ImagejBlock {
    let metadata = &info.metadata;
    let mut block = ImagejBlock { info: metadata.description.to_string(), ..ImagejBlock::default() };
    for index in 0..info.extent.page_count() {
        let page = info.page_at(index);
        let channel_name = metadata.channels.get(page.c).map(|channel| &channel.name);
        block.labels.push(metadata.labels.get(&page).or(channel_name).cloned().unwrap_or_default());
    }
    if block.labels.iter().all(String::is_empty) {
        block.labels.clear();
    }
    let channel_count = info.extent.along(Axis::C);
    let windows: Option<Vec<[f64; 2]>> = (0..channel_count).map(|channel| window(info, channel)).collect();
    if channel_count > 1 {
        block.ranges = windows.unwrap_or_default().concat();
    }
    let luts: Option<Vec<Vec<u8>>> = metadata.channels.iter().map(|channel| channel.lut.clone()).collect();
    block.luts = luts.unwrap_or_default();
    block
}

fn window(info: &Info, channel: usize) -> Option<[f64; 2]> {
    let offset = if info.sample_type == SampleType::I16 { SIGNED_OFFSET } else { 0.0 };
    info.metadata.window_of(channel).map(|(least, most)| [least + offset, most + offset])
}

/// The description is read as Java properties, in which anything else is `\u` and four hex digits.
fn escape(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(unit).collect()
}
