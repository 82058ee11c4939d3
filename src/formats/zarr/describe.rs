//! The descriptions of a store that is written, in OME-Zarr 0.5.

use serde_json::{Value, json};

use super::pyramid::LevelShape;
use super::{LENGTH_UNITS, OWN_ATTRIBUTE, ZARR};
use crate::formats::FileNotice;
use crate::picture::{Axis, Channel, Extent, Info, SampleType};

const VERSION: &str = "0.5";

pub fn array(info: &Info, level: LevelShape) -> Value {
    let shape = |extent: Extent| info.axes().into_iter().map(|axis| extent.along(axis)).collect::<Vec<_>>();
    let data_type = match info.sample_type {
        SampleType::U8 => "uint8",
        SampleType::U16 => "uint16",
        SampleType::I16 => "int16",
        SampleType::F32 => "float32",
    };
    let sample_bytes = info.sample_type.bytes();
    let blosc = json!({ "cname": "zstd", "clevel": 1, "shuffle": "shuffle", "typesize": sample_bytes, "blocksize": 0 });
    json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape(level.extent),
        "data_type": data_type,
        "chunk_grid": { "name": "regular", "configuration": { "chunk_shape": shape(level.chunk) } },
        "chunk_key_encoding": { "name": "default", "configuration": { "separator": "/" } },
        "fill_value": 0,
        "codecs": [
            { "name": "bytes", "configuration": { "endian": "little" } },
            { "name": "blosc", "configuration": blosc },
        ],
        "dimension_names": info.axes().into_iter().map(name_of).collect::<Vec<_>>(),
    })
}

/// Of a store whose images are the groups 0, 1 and so on.
pub fn series(job: &str) -> Value {
    group(json!({ "version": VERSION, "bioformats2raw.layout": 3 }), json!({ "job": job }))
}

pub fn image(info: &Info, level_count: usize, job: &str, notices: &mut Vec<FileNotice>) -> Value {
    let metadata = &info.metadata;
    let length_unit = |unit: &str| LENGTH_UNITS.iter().find(|(_, own)| *own == unit).map(|(name, _)| *name);
    let calibration = metadata.calibration.as_ref().and_then(|size| Some((size, length_unit(&size.unit)?)));
    if let (Some(lost), None) = (&metadata.calibration, calibration) {
        FileNotice::calibration_lost(ZARR.name, lost).add_once(notices);
    }
    if !metadata.labels.is_empty() {
        FileNotice::CannotHold { format: ZARR.name, what: "the pages' labels".into() }.add_once(notices);
    }
    let step = |axis: Axis| match axis {
        Axis::T => Some((metadata.interval?, "second")),
        _ => calibration.and_then(|(size, unit)| Some((size.along(axis)?, unit))),
    };
    let describe_axis = |axis: Axis| {
        let kind = ["time", "channel", "space", "space", "space"][axis as usize];
        let mut described = json!({ "name": name_of(axis), "type": kind });
        if let Some((_, unit)) = step(axis) {
            described["unit"] = unit.into();
        }
        described
    };
    let dataset = |level: usize| {
        let mut scale = Vec::new();
        let mut translation = Vec::new();
        for axis in info.axes() {
            let spacing = step(axis).map_or(1.0, |(spacing, _)| spacing);
            let factor = if matches!(axis, Axis::X | Axis::Y) { f64::from(1 << level) } else { 1.0 };
            scale.push(factor * spacing);
            // Coordinates are those of pixels' middles.
            translation.push((factor - 1.0) / 2.0 * spacing);
        }
        let transformations =
            json!([{ "type": "scale", "scale": scale }, { "type": "translation", "translation": translation }]);
        json!({ "path": level.to_string(), "coordinateTransformations": transformations })
    };
    let pyramid = json!({
        "name": metadata.name,
        "axes": info.axes().into_iter().map(describe_axis).collect::<Vec<_>>(),
        "datasets": (0..level_count).map(dataset).collect::<Vec<_>>(),
    });
    let mut ome = json!({ "version": VERSION, "multiscales": [pyramid] });
    if !metadata.channels.is_empty() || metadata.window.is_some() {
        let channels: Vec<Value> = (0..info.extent.along(Axis::C)).map(|index| channel(info, index)).collect();
        ome["omero"] = json!({ "channels": channels });
    }
    let own = json!({
        "job": job,
        "history": metadata.history,
        "description": metadata.description,
        "has_every_chunk": true,
        "has_unnamed_axis": info.has_unnamed_axis(),
        "missing": metadata.missing_marker.map(|marker| marker.value),
        "aperture": metadata.optics.aperture,
        "index": metadata.optics.index,
        "wavelengths": metadata.channels.iter().map(|channel| channel.wavelength).collect::<Vec<_>>(),
    });
    group(ome, own)
}

fn group(ome: Value, own: Value) -> Value {
    json!({ "zarr_format": 3, "node_type": "group", "attributes": { "ome": ome, OWN_ATTRIBUTE: own } })
}

fn channel(info: &Info, index: usize) -> Value {
    let Channel { name, lut, .. } = info.metadata.channels.get(index).cloned().unwrap_or_default();
    let [red, green, blue] = lut.map_or([255; 3], |lut| [lut[255], lut[511], lut[767]]);
    let (min, max) = if info.sample_type.is_integer() { info.sample_type.limits() } else { (0.0, 1.0) };
    let (start, end) = info.metadata.window_of(index).unwrap_or((min, max));
    json!({
        "label": name,
        "color": format!("{red:02X}{green:02X}{blue:02X}"),
        "active": true,
        "window": { "min": min, "max": max, "start": start, "end": end },
    })
}

fn name_of(axis: Axis) -> String {
    axis.letter().to_ascii_lowercase().into()
}
