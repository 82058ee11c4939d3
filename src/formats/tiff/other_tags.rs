//! Accounts for every tag that does not describe the pixels: each is carried, or named.

use tiff::tags::Tag;

use super::directory::Directory;
use super::tags::Tags;
use crate::formats::FileNotice;
use crate::formats::provenance::{self, AUTHOR, COPYRIGHT, DATE, Room, TITLE};
use crate::picture::{Metadata, Orientation, Provenance};

const TEXT_TAGS: [(u16, &str); 4] = [(269, TITLE), (306, DATE), (315, AUTHOR), (33432, COPYRIGHT)];
const XMP: u16 = 700;
const ICC_PROFILE: u16 = 34675;
const FIRST_PRIVATE_TAG: u16 = 32768;

/// Each range of tags is known, and no output carries what it holds.
const UNKEPT_TAGS: &[(u16, u16, &str)] = &[
    (271, 272, "the make and model"),
    (285, 285, "the pages' names"),
    (330, 330, "the sub-images"),
    (32932, 32934, "the annotations"),
    (33434, 33437, "the EXIF data"),
    (33445, 33452, "the gel scanner's notes"),
    (33550, 33550, "the GeoTIFF position"),
    (33723, 33723, "the IPTC metadata"),
    (33922, 33922, "the GeoTIFF position"),
    (34016, 34032, "the notes for printing"),
    (34264, 34264, "the GeoTIFF position"),
    (34377, 34377, "Photoshop's resources"),
    (34665, 34665, "the EXIF data"),
    (34735, 34737, "the GeoTIFF position"),
    (34850, 34859, "the EXIF data"),
    (36864, 37399, "the EXIF data"),
    (37724, 37724, "Photoshop's layers"),
    (40091, 40095, "the comments and keywords"),
    (42112, 42112, "GDAL's metadata"),
];
/// The same, for those that mark a file as an instrument's.
const INSTRUMENT_TAGS: &[(u16, u16, &str)] = &[
    (33471, 33471, "the Olympus microscope's metadata"),
    (33560, 33560, "the Olympus microscope's metadata"),
    (33628, 33631, "MetaMorph's metadata"),
    (34118, 34119, "the Zeiss microscope's metadata"),
    (34412, 34412, "the Zeiss LSM metadata"),
    (34680, 34683, "the FEI microscope's metadata"),
    (37706, 37708, "the TVIPS camera's metadata"),
    (50431, 50431, "the Tescan microscope's metadata"),
    (51123, 51123, "Micro-Manager's metadata"),
    (65002, 65027, "DigitalMicrograph's metadata"),
];
/// Private tags that are read elsewhere.
const APPLIED_TAGS: [u16; 5] = [33432, ICC_PROFILE, 42113, 50838, 50839];

pub const ROOM: Room = Room { holds_text, most_bytes: u32::MAX as usize, holds_gamma: false };

fn holds_text(key: &str, text: &str) -> bool {
    // TIFF has one form for a date, as in "2020:12:31 23:59:59".
    let is_date = text.len() == 19 && text.matches(':').count() == 4;
    TEXT_TAGS.iter().any(|(_, own)| *own == key) && (key != DATE || is_date)
}

/// Adds to `common` what holds for all of a file's images. Returns whether any tag is unknown.
pub fn read(tags: &Tags, common: &mut Metadata, notices: &mut Vec<FileNotice>) -> bool {
    // Damage to one of these costs no pixel.
    let bytes = |tag: u16| tags.bytes(Tag::Unknown(tag)).unwrap_or_default();
    for (tag, key) in TEXT_TAGS {
        provenance::add_text(common, key, &super::tags::decode_text(bytes(tag)));
    }
    let orientation = Orientation::from_exif(tags.number(Tag::Orientation, 1).unwrap_or(1) as u16);
    if tags.has(Tag::Unknown(XMP)) {
        provenance::add_xmp(common, &bytes(XMP), orientation);
    }
    provenance::add_icc_profile(common, &bytes(ICC_PROFILE));

    let mut unknown = Vec::new();
    for tag in tags.all() {
        match holder(UNKEPT_TAGS, tag).or(holder(INSTRUMENT_TAGS, tag)) {
            Some(what) => common.note_unkept(what),
            None if tag >= FIRST_PRIVATE_TAG && !APPLIED_TAGS.contains(&tag) => unknown.push(tag.to_string()),
            None => {}
        }
    }
    if !unknown.is_empty() {
        let what = format!("its private TIFF tags ({})", unknown[..unknown.len().min(10)].join(", "));
        notices
            .push(FileNotice::NotUnderstood { what, outcome: "any scale, pixel size or axes in them are not applied" });
    }
    !unknown.is_empty()
}

fn holder(table: &[(u16, u16, &'static str)], tag: u16) -> Option<&'static str> {
    table.iter().find(|(first, last, _)| (*first..=*last).contains(&tag)).map(|(.., what)| *what)
}

pub fn has_instruments_tag(tags: &Tags) -> bool {
    tags.all().any(|tag| holder(INSTRUMENT_TAGS, tag).is_some())
}

pub fn write(provenance: &Provenance, directory: &mut Directory) {
    for (tag, key) in TEXT_TAGS {
        if let Some(text) = provenance.texts.get(key) {
            directory.text(Tag::Unknown(tag), text);
        }
    }
    if let Some(xmp) = &provenance.xmp {
        directory.bytes(Tag::Unknown(XMP), xmp.as_bytes());
    }
    if let Some(profile) = &provenance.icc_profile {
        directory.opaque_bytes(Tag::Unknown(ICC_PROFILE), profile);
    }
}
