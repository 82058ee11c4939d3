use std::sync::Arc;

use serde_json::{Value, json};

use super::arguments::Inputs;
use super::{Answer, table, tell};
use crate::control::Control;
use crate::error::Result;
use crate::formats::Picture;
use crate::picture::{Info, Summary};
use crate::source::{Access, BlockLimits, FileImage, Source, plan_blocks};

/// The size and type are the first image's. The values are those of all pages, less the missing ones.
pub fn describe(inputs: &Inputs) -> Result<Answer> {
    let picture = Arc::new(inputs.open()?);
    let mut all = Summary::EMPTY;
    for index in 0..picture.images().len() {
        all = all.merged(summarise(FileImage { picture: picture.clone(), index })?);
    }
    let notices: Vec<String> = picture.notices().iter().map(ToString::to_string).collect();
    notices.iter().for_each(tell);

    let first = &picture.images()[0];
    let size = first.extent.page_size();
    let calibration = first.metadata.calibration.as_ref();
    let json = json!({
        "width": size.width, "height": size.height, "pages": picture.page_count(),
        "type": type_of(first), "min": all.min, "max": all.max, "mean": all.mean(),
        "calibration": calibration, "format": picture.format.name, "missing": all.missing,
        "history": first.metadata.history, "notices": notices,
        "images": picture.images().iter().map(image_entry).collect::<Vec<_>>(),
    });
    let rows: Vec<Vec<String>> =
        rows(&picture, all).into_iter().map(|(name, value)| vec![name, value.replace(char::is_control, " ")]).collect();
    Ok(Answer { text: table(&rows), json, status: 0 })
}

fn summarise(image: FileImage) -> Result<Summary> {
    let control = Control::default();
    let limits = BlockLimits { may_cut_rows: image.access() == Access::Direct, ..BlockLimits::new(None) };
    let mut summary = Summary::EMPTY;
    for region in plan_blocks(&image, image.info().extent.whole(), limits, &control)? {
        summary = summary.merged(image.read(region, &control)?.plane().summary());
    }
    Ok(summary)
}

fn rows(picture: &Picture, all: Summary) -> Vec<(String, String)> {
    let images = picture.images();
    let first = &images[0];
    let metadata = &first.metadata;
    let values = format!("{} to {}, mean {}", all.min as f32, all.max as f32, all.mean() as f32);
    let mut rows = Vec::new();
    let mut add = |name: &str, value: String| rows.push((name.to_owned(), value));
    add("Format", picture.format.name.into());
    add("Size", first.extent.page_size().to_string());
    add("Pages", picture.page_count().to_string());
    if !first.page_axes().is_empty() {
        add("Axes", describe_axes(first));
    }
    add("Type", type_of(first));
    add("Values", if all.present > 0 { values } else { "none".into() });
    add("Calibration", metadata.calibration.as_ref().map_or("none".into(), ToString::to_string));
    if let Some(spacing) = describe_spacing(first) {
        add("Spacing", spacing);
    }
    if metadata.channels.iter().any(|channel| !channel.name.is_empty()) {
        let names: Vec<&str> = metadata.channels.iter().map(|channel| channel.name.as_str()).collect();
        add("Channels", names.join(", "));
    }
    if all.missing > 0 {
        add("Missing", format!("{} pixels", all.missing));
    }
    for (number, info) in (1..).zip(images).filter(|_| images.len() > 1) {
        add(&format!("Image {number}"), describe_image(info));
    }
    for line in &metadata.history {
        add("History", line.clone());
    }
    rows
}

/// An image with a marker for missing pixels is read as f32, but that is not its type.
fn type_of(info: &Info) -> String {
    info.metadata.missing_marker.map_or(info.sample_type, |marker| marker.sample_type).to_string()
}

fn letters(info: &Info) -> String {
    info.axes().into_iter().map(|axis| info.letter_of(axis)).collect()
}

fn shape(info: &Info) -> Vec<usize> {
    info.axes().into_iter().map(|axis| info.extent.along(axis)).collect()
}

/// As in "CZYX 2 x 30 x 512 x 512".
fn describe_axes(info: &Info) -> String {
    let lengths: Vec<String> = shape(info).iter().map(ToString::to_string).collect();
    format!("{} {}", letters(info), lengths.join(" x "))
}

fn describe_spacing(info: &Info) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(calibration) = &info.metadata.calibration
        && let Some(spacing) = calibration.z
    {
        parts.push(format!("{} {} between slices", spacing as f32, calibration.unit));
    }
    if let Some(interval) = info.metadata.interval {
        parts.push(format!("{} s between frames", interval as f32));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn describe_image(info: &Info) -> String {
    let mut parts = vec![info.metadata.name.clone(), describe_axes(info), type_of(info)];
    parts.extend(info.metadata.calibration.as_ref().map(ToString::to_string));
    parts.extend(describe_spacing(info));
    parts.retain(|part| !part.is_empty());
    parts.join(", ")
}

fn image_entry(info: &Info) -> Value {
    let metadata = &info.metadata;
    let size = metadata.calibration.as_ref();
    let calibration = json!({
        "x": size.map(|size| size.x), "y": size.map(|size| size.y), "z": size.and_then(|size| size.z),
        "unit": size.map(|size| &size.unit), "t": metadata.interval,
    });
    json!({
        "name": metadata.name, "axes": letters(info), "shape": shape(info), "type": type_of(info),
        "calibration": (size.is_some() || metadata.interval.is_some()).then_some(calibration),
        "channels": metadata.channels.iter().map(|channel| &channel.name).collect::<Vec<_>>(),
        "optics": {
            "na": metadata.optics.aperture, "index": metadata.optics.index,
            "wavelengths": metadata.channels.iter().map(|channel| channel.wavelength).collect::<Vec<_>>(),
        },
    })
}
