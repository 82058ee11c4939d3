//! Describes images in OME-XML.

use std::fmt::Display;

use super::{TIFF, ome_optics};
use crate::formats::FileNotice;
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Channel, Info, PagePosition, SampleType};

const NAMESPACE: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";

/// The images follow one another in the file. `place_of` gets an image and a page, and tells which of that image's
/// directories holds the page.
pub fn describe(images: &[Info], place_of: impl Fn(usize, usize) -> usize) -> String {
    let mut xml = format!(r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{NAMESPACE}">"#);
    for (index, info) in images.iter().enumerate() {
        xml += &ome_optics::instrument(index, info.metadata.optics);
    }
    let mut first_directory = 0;
    for (index, info) in images.iter().enumerate() {
        let metadata = &info.metadata;
        let name = if metadata.name.is_empty() { String::new() } else { attribute("Name", &metadata.name) };
        xml += &format!(r#"<Image ID="Image:{index}"{name}>"#);
        if !metadata.description.is_empty() {
            xml += &format!("<Description>{}</Description>", escape(&metadata.description));
        }
        xml += &ome_optics::references(index, metadata.optics);
        xml += &format!(r#"<Pixels ID="Pixels:{index}"{}>"#, pixels_attributes(info));
        for channel in 0..info.extent.along(Axis::C) {
            let attributes = metadata.channels.get(channel).map(channel_attributes).unwrap_or_default();
            xml += &format!(r#"<Channel ID="Channel:{index}:{channel}" SamplesPerPixel="1"{attributes}/>"#);
        }
        let page_count = info.extent.page_count();
        if (0..page_count).all(|page| place_of(index, page) == page) {
            xml += &format!(r#"<TiffData IFD="{first_directory}" PlaneCount="{page_count}"/>"#);
        } else {
            for page in 0..page_count {
                let directory = first_directory + place_of(index, page);
                let PagePosition { t, c, z } = info.page_at(page);
                xml +=
                    &format!(r#"<TiffData IFD="{directory}" FirstT="{t}" FirstC="{c}" FirstZ="{z}" PlaneCount="1"/>"#);
            }
        }
        xml += "</Pixels></Image>";
        first_directory += page_count;
    }
    xml + "</OME>"
}

/// What the description cannot state.
pub fn add_losses(images: &[Info], notices: &mut Vec<FileNotice>) {
    for Info { metadata, .. } in images {
        if !metadata.labels.is_empty() {
            FileNotice::CannotHold { format: "OME-TIFF", what: "the pages' labels".into() }.add_once(notices);
        }
        if let Some(calibration) = metadata.calibration.as_ref().filter(|size| size.in_unit("m").is_none()) {
            FileNotice::calibration_lost(TIFF.name, calibration).add_once(notices);
        }
    }
}

fn pixels_attributes(info: &Info) -> String {
    let metadata = &info.metadata;
    let sample_type = match info.sample_type {
        SampleType::U8 => "uint8",
        SampleType::U16 => "uint16",
        SampleType::I16 => "int16",
        SampleType::F32 => "float",
    };
    let order: String = metadata.page_order.0.iter().rev().map(|axis| axis.letter()).collect();
    let mut text = format!(r#" DimensionOrder="XY{order}" Type="{sample_type}" BigEndian="false""#);
    for axis in Axis::ALL.into_iter().rev() {
        text += &attribute(&format!("Size{}", axis.letter()), info.extent.along(axis));
    }
    if let Some(calibration) = metadata.calibration.as_ref().filter(|size| size.in_unit("m").is_some()) {
        let unit = calibration.unit.replace("inch", "in");
        for axis in [Axis::X, Axis::Y, Axis::Z] {
            if let Some(length) = calibration.along(axis) {
                text += &attribute(&format!("PhysicalSize{}", axis.letter()), length);
                text += &attribute(&format!("PhysicalSize{}Unit", axis.letter()), &unit);
            }
        }
    }
    if let Some(interval) = metadata.interval {
        let unit = metadata.time_unit.as_deref().and_then(TimeUnit::named).unwrap_or(TimeUnit::SECOND);
        text += &attribute("TimeIncrement", unit.count_in(interval));
        text += &attribute("TimeIncrementUnit", unit.symbol);
    }
    text
}

/// OME has one colour in place of a LUT.
fn channel_attributes(channel: &Channel) -> String {
    let mut text = if channel.name.is_empty() { String::new() } else { attribute("Name", &channel.name) };
    if let Some(wavelength) = channel.wavelength {
        text += &attribute("EmissionWavelength", wavelength);
    }
    if let Some(lut) = &channel.lut {
        text += &attribute("Color", i32::from_be_bytes([lut[255], lut[511], lut[767], 255]));
    }
    text
}

fn attribute(name: &str, value: impl Display) -> String {
    format!(r#" {name}="{}""#, escape(&value.to_string()))
}

/// A TIFF's text is ASCII, and XML has no way to hold most control characters.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            '"' | '&' | '<' | '>' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(letter)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
            ' '..='~' => escaped.push(letter),
            _ => escaped += &format!("&#{};", u32::from(letter)),
        }
    }
    escaped
}
