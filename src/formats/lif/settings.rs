//! What a LIF image's hardware settings say of its objective and channels.

use roxmltree::Node;

use crate::formats::fields::if_positive;
use crate::formats::xml::{all_at, number_in};
use crate::picture::{Channel, Optics};

/// In nanometres. The middle of a wider band says little of the light that it detects.
const WIDEST_BAND: f64 = 100.0;
const COLOURS: [(&str, [u8; 3]); 6] = [
    ("Red", [255, 0, 0]),
    ("Green", [0, 255, 0]),
    ("Blue", [0, 0, 255]),
    ("Cyan", [0, 255, 255]),
    ("Magenta", [255, 0, 255]),
    ("Yellow", [255, 255, 0]),
];

pub fn optics(image: Node) -> Optics {
    // LAS X has attributes where LAS AF has a record for each setting.
    let setting = |name: &str| {
        image.descendants().find_map(|node| {
            let is_record = node.attribute("Attribute") == Some(name) || node.attribute("Identifier") == Some(name);
            if_positive(number_in(node, if is_record { "Variant" } else { name })?)
        })
    };
    Optics { aperture: setting("NumericalAperture"), index: setting("RefractionIndex") }
}

/// A channel whose dye is not stated is named for its colour.
pub fn channels(image: Node) -> Vec<Channel> {
    let described = all_at(image, "ImageDescription/Channels/ChannelDescription");
    let lights = [confocal_channels(image), widefield_channels(image)];
    let lights = lights.into_iter().find(|lights| lights.len() == described.len());
    let mut channels = lights.unwrap_or(vec![Channel::default(); described.len()]);
    for (channel, node) in channels.iter_mut().zip(described) {
        let colour = node.attribute("LUTName").unwrap_or_default();
        channel.lut = COLOURS.iter().find(|(name, _)| *name == colour).map(|(_, colour)| Channel::lut_of(*colour));
        if channel.name.is_empty() {
            channel.name = colour.into();
        }
    }
    channels
}

/// One for each active detector, scan after scan. Its wavelength is the middle of the band that it detects.
fn confocal_channels(image: Node) -> Vec<Channel> {
    let mut scans =
        all_at(image, "Attachment/LDM_Block_Sequential/LDM_Block_Sequential_List/ATLConfocalSettingDefinition");
    let main = all_at(image, "Attachment/ATLConfocalSettingDefinition");
    if scans.is_empty() {
        scans.clone_from(&main);
    }
    let mut channels = Vec::new();
    for scan in scans {
        let bands: Vec<Node> = [scan].iter().chain(&main).flat_map(|&node| all_at(node, "Spectro/MultiBand")).collect();
        for detector in all_at(scan, "DetectorList/Detector") {
            if detector.attribute("IsActive") != Some("1") {
                continue;
            }
            let band = bands.iter().copied().find(|band| band.attribute("Channel") == detector.attribute("Channel"));
            let dye = band.and_then(|band| band.attribute("DyeName")).unwrap_or_default();
            let wavelength = band.and_then(middle_of);
            channels.push(Channel { name: dye.trim_start_matches("Leica/").into(), wavelength, ..Channel::default() });
        }
    }
    channels
}

fn middle_of(band: Node) -> Option<f64> {
    let shortest: f64 = number_in(band, "LeftWorld")?;
    let longest: f64 = number_in(band, "RightWorld")?;
    if_positive(shortest.midpoint(longest)).filter(|_| longest - shortest <= WIDEST_BAND)
}

fn widefield_channels(image: Node) -> Vec<Channel> {
    let channel = |node: Node| {
        let mut names = ["UserDefName", "FluoCubeName"].into_iter().filter_map(|name| node.attribute(name));
        Channel {
            name: names.find(|name| !name.is_empty()).unwrap_or_default().into(),
            wavelength: number_in(node, "EmissionWavelength").and_then(if_positive),
            ..Channel::default()
        }
    };
    let path = "Attachment/ATLCameraSettingDefinition/WideFieldChannelConfigurator/WideFieldChannelInfo";
    all_at(image, path).into_iter().map(channel).collect()
}
