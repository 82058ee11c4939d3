//! The part of OME-XML that gives a stack its axes and sizes.

use crate::picture::{Calibration, Hyperstack, Metadata, SampleType, Size};

pub fn read(description: &str, metadata: &mut Metadata) -> Option<Hyperstack> {
    let document = roxmltree::Document::parse(description).ok().filter(|xml| xml.root_element().has_tag_name("OME"))?;
    let pixels = document.descendants().find(|node| node.has_tag_name("Pixels"))?;
    let number = |name: &str| pixels.attribute(name)?.parse::<f64>().ok();
    let length = |axis: char| {
        let size = number(&format!("PhysicalSize{axis}"))?;
        Calibration::new(
            size,
            size,
            &pixels.attribute(&*format!("PhysicalSize{axis}Unit")).unwrap_or("µm").replace('\u{212b}', "Å"),
        )
    };
    let mut stack = Hyperstack::default();
    if let Some(x) = length('X') {
        let in_unit_of_x = |axis: char| length(axis)?.in_unit(&x.unit).map(|length| length.x);
        metadata.calibration = Calibration::new(x.x, in_unit_of_x('Y').unwrap_or(x.x), &x.unit);
        stack.properties.extend(in_unit_of_x('Z').map(|spacing| ("spacing".into(), spacing.to_string())));
    }
    if let Some(interval) = number("TimeIncrement") {
        let unit = pixels.attribute("TimeIncrementUnit").filter(|unit| *unit != "s").unwrap_or("sec");
        stack.properties.extend([("finterval".into(), interval.to_string()), ("tunit".into(), unit.into())]);
    }
    let order = pixels.attribute("DimensionOrder").and_then(|order| order.strip_prefix("XY")).unwrap_or("CZT");
    stack.axes = order.chars().map(|axis| (axis, number(&format!("Size{axis}")).unwrap_or(1.0) as usize)).collect();
    metadata.unkept.push("the OME metadata beyond the axes and their sizes".into());
    stack.axes.iter().all(|(axis, _)| "CZT".contains(*axis)).then_some(stack)
}

/// For a stack whose order of pages ImageJ's description cannot state.
pub fn describe(stack: &Hyperstack, metadata: &Metadata, size: Size, sample_type: SampleType) -> String {
    let sample_type = match sample_type {
        SampleType::U8 => "uint8",
        SampleType::U16 => "uint16",
        SampleType::I16 => "int16",
        SampleType::F32 => "float",
    };
    let order: String = stack.axes.iter().map(|(axis, _)| axis).collect();
    let mut attributes = format!(r#"DimensionOrder="XY{order}" Type="{sample_type}" BigEndian="false""#);
    let mut add = |name: &str, value: &dyn ToString| {
        let escaped = |letter: char| {
            if letter.is_ascii_alphanumeric() || ".-".contains(letter) {
                letter.into()
            } else {
                format!("&#{};", u32::from(letter))
            }
        };
        attributes += &format!(r#" {name}="{}""#, value.to_string().chars().map(escaped).collect::<String>());
    };
    for (axis, length) in [('X', size.width), ('Y', size.height)].iter().chain(&stack.axes) {
        add(&format!("Size{axis}"), length);
    }
    if let Some(Calibration { x, y, unit, .. }) = &metadata.calibration {
        let spacing = stack.property("spacing").and_then(|spacing| spacing.parse().ok());
        for (axis, length) in [('X', *x), ('Y', *y)].into_iter().chain(spacing.map(|spacing| ('Z', spacing))) {
            add(&format!("PhysicalSize{axis}"), &length);
            add(&format!("PhysicalSize{axis}Unit"), &unit.replace("inch", "in"));
        }
    }
    if let Some(interval) = stack.property("finterval") {
        add("TimeIncrement", &interval);
        add("TimeIncrementUnit", &stack.property("tunit").filter(|unit| *unit != "sec").unwrap_or("s"));
    }
    let channels: String = (0..stack.length('C'))
        .map(|index| format!(r#"<Channel ID="Channel:0:{index}" SamplesPerPixel="1"/>"#))
        .collect();
    let planes: usize = stack.axes.iter().map(|(_, length)| length).product();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0"><Pixels ID="Pixels:0" {attributes}>{channels}<TiffData IFD="0" PlaneCount="{planes}"/></Pixels></Image></OME>"#
    )
}
