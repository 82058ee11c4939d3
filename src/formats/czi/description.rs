//! What a CZI file's XML says of its images.

use std::collections::HashMap;

use roxmltree::Node;

use crate::formats::cause::Caused;
use crate::formats::fields::if_positive;
use crate::formats::time_unit::even_interval;
use crate::formats::xml::{self, all_at, first_at, number_in, text_at};
use crate::picture::{Calibration, Channel, Optics};

#[derive(Default)]
pub struct Description {
    pub calibration: Option<Calibration>,
    pub interval: Option<f64>,
    pub optics: Optics,
    pub channels: Vec<Channel>,
    /// By the scene's index.
    pub scene_names: HashMap<i32, String>,
}

impl Description {
    pub fn parse(text: &str) -> Caused<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let document = xml::parse(text)?;
        let Some(root) = first_at(document.root_element(), "Metadata") else { return Ok(Self::default()) };
        let dimension = |path: &str| all_at(root, &format!("Information/Image/Dimensions/{path}"));
        let shown = all_at(root, "DisplaySetting/Channels/Channel");
        let channels = dimension("Channels/Channel").into_iter().enumerate();
        let named_scene = |scene: Node| Some((number_in(scene, "Index")?, scene.attribute("Name")?.into()));
        Ok(Self {
            calibration: calibration(root),
            interval: dimension("T/Positions").into_iter().find_map(interval),
            optics: optics(root),
            channels: channels.map(|(index, node)| channel(node, shown.get(index).copied())).collect(),
            scene_names: dimension("S/Scenes/Scene").into_iter().filter_map(named_scene).collect(),
        })
    }
}

fn positive_at(node: Node, path: &str) -> Option<f64> {
    if_positive(text_at(node, path)?.parse().ok()?)
}

fn calibration(root: Node) -> Option<Calibration> {
    let distances = all_at(root, "Scaling/Items/Distance");
    let metres = |axis: &str| positive_at(*distances.iter().find(|node| node.attribute("Id") == Some(axis))?, "Value");
    Calibration { z: metres("Z"), ..Calibration::new(metres("X")?, metres("Y")?, "m")? }.in_unit("µm")
}

fn interval(positions: Node) -> Option<f64> {
    positive_at(positions, "Interval/Increment").or_else(|| {
        let offsets = text_at(positions, "List/Offsets")?.split_whitespace();
        even_interval(&offsets.map(|offset| offset.parse().ok()).collect::<Option<Vec<f64>>>()?)
    })
}

fn optics(root: Node) -> Optics {
    let settings = first_at(root, "Information/Image/ObjectiveSettings");
    let used = settings.and_then(|settings| first_at(settings, "ObjectiveRef")?.attribute("Id"));
    let objectives = all_at(root, "Information/Instrument/Objectives/Objective");
    let objective = objectives.iter().copied().find(|node| objectives.len() == 1 || node.attribute("Id") == used);
    let of_objective = objective.and_then(|node| {
        positive_at(node, "ImmersionRefractiveIndex")
            .or(text_at(node, "Immersion").and_then(Optics::index_of_immersion))
    });
    Optics {
        aperture: objective.and_then(|node| positive_at(node, "LensNA")),
        index: settings.and_then(|node| positive_at(node, "RefractiveIndex")).or(of_objective),
    }
}

/// `shown` says how ZEN displays it.
fn channel(node: Node, shown: Option<Node>) -> Channel {
    let colour = shown.into_iter().chain([node]).find_map(|node| text_at(node, "Color"));
    let colour = colour.and_then(|text| u32::from_str_radix(text.strip_prefix('#')?, 16).ok());
    let colour = colour.map(u32::to_be_bytes).map(|[_, red, green, blue]| [red, green, blue]);
    Channel {
        name: node.attribute("Name").unwrap_or_default().into(),
        lut: colour.and_then(Channel::lut_unless_grey),
        wavelength: positive_at(node, "EmissionWavelength"),
        ..Channel::default()
    }
}
