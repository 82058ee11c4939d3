//! Reads and writes what OME-XML says of an image's objective and of its channels' light.

use roxmltree::Node;

use crate::formats::xml::{first_at, number_in};
use crate::picture::{Calibration, Optics};

/// The elements that `instrument` and `references` write.
pub const ELEMENTS: [&str; 4] = ["Instrument", "Objective", "InstrumentRef", "ObjectiveSettings"];

pub fn read(image: Node) -> Optics {
    let settings = first_at(image, "ObjectiveSettings");
    let objectives: Vec<Node> = image.document().descendants().filter(|node| node.has_tag_name("Objective")).collect();
    let objective = match (settings, &objectives[..]) {
        (Some(settings), _) => objectives.iter().find(|node| node.attribute("ID") == settings.attribute("ID")),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    let immersion = objective.and_then(|node| Optics::index_of_immersion(node.attribute("Immersion")?));
    Optics {
        aperture: objective.and_then(|&node| positive(node, "LensNA")),
        index: settings.and_then(|node| positive(node, "RefractiveIndex")).or(immersion),
    }
}

/// Whether this is one of the `ELEMENTS`, with attributes that an output will lack.
pub fn says_more(node: Node) -> bool {
    let carried = ["ID", "LensNA", "RefractiveIndex"];
    ELEMENTS.contains(&node.tag_name().name()) && node.attributes().any(|given| !carried.contains(&given.name()))
}

/// Of a channel's emission, in nanometres.
pub fn wavelength(channel: Node) -> Option<f64> {
    let length = positive(channel, "EmissionWavelength")?;
    let unit = channel.attribute("EmissionWavelengthUnit").unwrap_or("nm");
    Some(Calibration::new(length, length, unit)?.in_unit("nm")?.x)
}

fn positive(node: Node, attribute: &str) -> Option<f64> {
    number_in(node, attribute).filter(|value: &f64| value.is_normal() && *value > 0.0)
}

/// The instrument of the image with this number. It is empty if nothing is known of that.
pub fn instrument(image: usize, optics: Optics) -> String {
    if optics == Optics::default() {
        return String::new();
    }
    let aperture = optics.aperture.map(|aperture| format!(r#" LensNA="{aperture}""#)).unwrap_or_default();
    format!(r#"<Instrument ID="Instrument:{image}"><Objective ID="Objective:{image}"{aperture}/></Instrument>"#)
}

/// What ties an image to its `instrument`.
pub fn references(image: usize, optics: Optics) -> String {
    if optics == Optics::default() {
        return String::new();
    }
    let index = optics.index.map(|index| format!(r#" RefractiveIndex="{index}""#)).unwrap_or_default();
    format!(r#"<InstrumentRef ID="Instrument:{image}"/><ObjectiveSettings ID="Objective:{image}"{index}/>"#)
}
