//! What OME-Zarr's attributes say of an image.

use serde_json::Value;

use super::LENGTH_UNITS;
use crate::formats::cause::Caused;
use crate::formats::fields::if_positive;
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Calibration, Channel, Info, Optics};

/// Nothing unless it is a list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An array that names no axes has the last of T, C, Z, Y and X, as the first versions of OME-Zarr defined.
pub fn axes_of(described: &[Value], dimension_count: usize) -> Caused<Vec<Axis>> {
    if !(2..=5).contains(&dimension_count) {
        return Err(format!("Greyscope reads arrays of 2 to 5 dimensions, and this has {dimension_count}").into());
    }
    if described.is_empty() {
        return Ok(Axis::ALL[5 - dimension_count..].into());
    }
    if described.len() != dimension_count {
        return Err(format!("it names {} axes for an array of {dimension_count} dimensions", described.len()).into());
    }
    let mut spatial = [Axis::X, Axis::Y, Axis::Z].into_iter();
    let mut axes = Vec::new();
    for axis in described.iter().rev() {
        let name = axis["name"].as_str().or(axis.as_str()).unwrap_or_default();
        let by_name = Axis::ALL.into_iter().find(|axis| name.eq_ignore_ascii_case(&axis.letter().to_string()));
        let by_type = match axis["type"].as_str() {
            Some("space") => spatial.next(),
            Some("time") => Some(Axis::T),
            _ => Some(Axis::C),
        };
        let found = by_name.or(by_type).filter(|found| !axes.contains(found));
        axes.insert(0, found.ok_or(format!("Greyscope has no place for its axis {name:?}"))?);
    }
    if !axes.contains(&Axis::X) || !axes.contains(&Axis::Y) {
        return Err("it has no two axes of space".into());
    }
    Ok(axes)
}

/// Of the full resolution.
pub fn read_spacing(pyramid: &Value, axes: &[Axis], info: &mut Info) {
    let transformations =
        [&pyramid["datasets"][0], pyramid].map(|owner| items(&owner["coordinateTransformations"])).concat();
    let step = |axis: Axis| {
        let index = axes.iter().position(|&own| own == axis)?;
        let scales = transformations.iter().filter(|transformation| transformation["type"] == "scale");
        let scale = scales
            .map(|transformation| transformation["scale"][index].as_f64())
            .reduce(|own, other| Some(own? * other?))?;
        Some((if_positive(scale?)?, pyramid["axes"][index]["unit"].as_str()?))
    };
    let length = |axis: Axis| {
        let (scale, name) = step(axis)?;
        let unit = LENGTH_UNITS.iter().find(|(known, _)| *known == name).map_or(name, |(_, unit)| unit);
        Calibration::new(scale, scale, unit)
    };
    let metadata = &mut info.metadata;
    metadata.calibration = length(Axis::X).and_then(|size| {
        let in_same_unit =
            |other: Calibration| if other.unit == size.unit { Some(other) } else { other.in_unit(&size.unit) };
        let along = |axis: Axis| Some(in_same_unit(length(axis)?)?.x);
        Some(Calibration { y: along(Axis::Y)?, z: along(Axis::Z).filter(|_| metadata.z_is_depth), ..size.clone() })
    });
    let interval = step(Axis::T).and_then(|(scale, name)| TimeUnit::named(name)?.to_seconds(scale));
    metadata.interval = interval.filter(|_| info.extent.along(Axis::T) > 1);
    if transformations.iter().flat_map(|own| items(&own["translation"])).any(|offset| offset.as_f64() != Some(0.0)) {
        metadata.note_unkept("the image's position");
    }
}

/// `own` is Greyscope's attribute.
pub fn read_channels(omero: &Value, own: &Value, info: &mut Info) {
    let metadata = &mut info.metadata;
    metadata.optics = Optics { aperture: own["aperture"].as_f64(), index: own["index"].as_f64() };
    if items(&omero["channels"]).len() != info.extent.along(Axis::C) {
        return;
    }
    for (index, channel) in items(&omero["channels"]).iter().enumerate() {
        let colour = channel["color"].as_str().and_then(|text| u32::from_str_radix(text, 16).ok());
        let colour = colour.map(u32::to_be_bytes).map(|[_, red, green, blue]| [red, green, blue]);
        let range = |ends: [&str; 2]| channel["window"][ends[0]].as_f64().zip(channel["window"][ends[1]].as_f64());
        metadata.channels.push(Channel {
            name: channel["label"].as_str().unwrap_or_default().into(),
            lut: colour.and_then(Channel::lut_unless_grey),
            // The format demands a window, so writers that have none give the whole range.
            window: range(["start", "end"]).filter(|&window| Some(window) != range(["min", "max"])),
            wavelength: own["wavelengths"][index].as_f64(),
        });
    }
}
