//! Decides which of a file's credits and profiles are carried, and names those that an output lacks.

use super::FileNotice;
use crate::picture::{Metadata, Orientation};

pub const TITLE: &str = "Title";
pub const AUTHOR: &str = "Author";
pub const COPYRIGHT: &str = "Copyright";
pub const DATE: &str = "Creation Time";

/// Converters copy whole DICOM and EXIF headers into text, under keys such as "dcm:PatientName".
pub fn add_text(metadata: &mut Metadata, key: &str, text: &str) {
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0');
    if key.contains(':') || key.starts_with("Raw profile") || may_be_private(key) || may_be_private(text) {
        metadata.note_unkept("text from other programs' headers, which may name a person or a place");
    } else if !text.is_empty() {
        metadata.provenance.texts.insert(key.into(), text.into());
    }
}

/// `orientation` is what was done to set the image upright, which the XMP would ask for again.
pub fn add_xmp(metadata: &mut Metadata, bytes: &[u8], orientation: Orientation) {
    let text = String::from_utf8_lossy(bytes);
    if may_be_private(&text) {
        metadata.note_unkept("the XMP metadata, which may name a patient or a place");
    } else if orientation != Orientation::default() {
        metadata.note_unkept("the XMP metadata");
    } else if !bytes.is_empty() {
        metadata.provenance.xmp = Some(text.trim_end_matches('\0').into());
    }
}

pub fn add_icc_profile(metadata: &mut Metadata, bytes: &[u8]) {
    if bytes.get(16..20) == Some(b"GRAY") {
        metadata.provenance.icc_profile = Some(bytes.into());
    } else if !bytes.is_empty() {
        metadata.note_unkept("the ICC profile, which is for colour");
    }
}

/// Bio-Formats and other converters put a DICOM header, in forms of their own, wherever a stack has room for text.
pub fn withhold_private_text(metadata: &mut Metadata) {
    let mut is_withheld = false;
    if may_be_private(&metadata.description) {
        metadata.description = "".into();
        is_withheld = true;
    }
    if metadata.labels.values().any(|label| may_be_private(label)) {
        metadata.labels = Default::default();
        is_withheld = true;
    }
    let channel_names = metadata.channels.iter_mut().map(|channel| &mut channel.name);
    for name in channel_names.chain([&mut metadata.name]).filter(|name| may_be_private(name)) {
        name.clear();
        is_withheld = true;
    }
    let count = metadata.imagej_properties.len();
    metadata.imagej_properties.retain(|(key, value)| !may_be_private(key) && !may_be_private(value));
    if is_withheld || metadata.imagej_properties.len() < count {
        metadata.note_unkept("descriptions and labels that may name a patient or a place");
    }
}

fn may_be_private(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.contains("GPS") || lower.contains("patient") || lower.contains("dicom")
}

/// What a format has room for.
pub struct Room {
    /// Gets the key and the text.
    pub holds_text: fn(&str, &str) -> bool,
    /// The most bytes of XMP, and of an ICC profile.
    pub most_bytes: usize,
    pub holds_gamma: bool,
}

impl Room {
    pub const NONE: Self = Self { holds_text: |_, _| false, most_bytes: 0, holds_gamma: false };

    /// Leaves in the metadata only what can be written and is still true.
    pub fn fit(&self, format: &'static str, metadata: &mut Metadata, notices: &mut Vec<FileNotice>) {
        let describes_geometry =
            |xmp: &str| ["ImageWidth", "Dimension", "Resolution"].iter().any(|key| xmp.contains(key));
        if !metadata.placements.is_empty() && metadata.provenance.xmp.take_if(|xmp| describes_geometry(xmp)).is_some() {
            metadata.note_unkept("the XMP metadata, which states the input's size");
        }
        let provenance = &mut metadata.provenance;
        let mut lost = Vec::new();
        for (key, _) in provenance.texts.extract_if(.., |key, text| !(self.holds_text)(key, text)) {
            lost.push(match key.as_str() {
                AUTHOR => "the artist".into(),
                DATE => "the date".into(),
                TITLE | COPYRIGHT => format!("the {}", key.to_lowercase()),
                _ => format!("the text {key:?}"),
            });
        }
        if provenance.xmp.take_if(|xmp| xmp.len() > self.most_bytes).is_some() {
            lost.push("the XMP metadata".into());
        }
        if provenance.icc_profile.take_if(|profile| profile.len() > self.most_bytes).is_some() {
            lost.push("the ICC profile".into());
        }
        if provenance.gamma.take_if(|_| !self.holds_gamma).is_some() {
            lost.push("the gamma".into());
        }
        if !lost.is_empty() {
            FileNotice::CannotHold { format, what: lost.join(" or ") }.add_once(notices);
        }
    }
}
