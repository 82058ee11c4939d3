//! The segments of a CZI file, and the directory of its tiles.

use std::collections::BTreeMap;
use std::fs::File;

use crate::formats::cause::{Cause, Caused};
use crate::formats::fields::{Fields, require_in_file};
use crate::picture::Size;

pub const SEGMENT_HEADER_BYTES: u64 = 32;
pub const ENTRY_BYTES: usize = 32;
pub const DIMENSION_BYTES: usize = 20;
const DAMAGED_DIRECTORY: &str = "its directory of tiles is damaged";

/// What the directory says of a tile.
#[derive(Clone)]
pub struct Entry {
    /// Of its segment.
    pub offset: u64,
    pub pixel_type: i32,
    pub compression: i32,
    /// Of its first pixel, along X and Y.
    pub corner: [i64; 2],
    pub size: Size,
    /// Along each of the other dimensions, by its letter.
    pub places: BTreeMap<char, i32>,
}

impl Entry {
    pub fn place(&self, letter: char) -> i32 {
        self.places.get(&letter).copied().unwrap_or(0)
    }
}

/// Where the file's parts are. An offset of 0 stands for one that is absent.
pub struct FileHeader {
    directory: u64,
    metadata: u64,
    attachments: u64,
}

impl FileHeader {
    pub fn read(file: &File) -> Caused<Self> {
        let fields = start_of_segment(file, 0, "ZISRAWFILE", 80)?;
        if fields.get::<i32>(48) != 0 {
            return Err(in_several_files());
        }
        Ok(Self { directory: fields.get(52), metadata: fields.get(60), attachments: fields.get(72) })
    }

    /// Those of the full resolution. The pyramid's are stored smaller than what they cover.
    pub fn entries(&self, file: &File) -> Caused<Vec<Entry>> {
        const LIST_START: usize = 128;
        if self.directory == 0 {
            return Err("it has no directory of tiles, so it was never finished".into());
        }
        let fields = whole_segment(file, self.directory, "ZISRAWDIRECTORY", LIST_START)?;
        let mut entries = Vec::new();
        let mut start = LIST_START;
        for _ in 0..fields.get::<u32>(0) {
            if start + ENTRY_BYTES > fields.bytes.len() || !fields.bytes[start..].starts_with(b"DV") {
                return Err(DAMAGED_DIRECTORY.into());
            }
            let end = start + ENTRY_BYTES + fields.get::<u32>(start + 28) as usize * DIMENSION_BYTES;
            if end > fields.bytes.len() {
                return Err(DAMAGED_DIRECTORY.into());
            }
            entries.extend(read_entry(&fields, start, end)?);
            start = end;
        }
        Ok(entries)
    }

    pub fn description(&self, file: &File) -> Caused<String> {
        const TEXT_START: u64 = 256;
        if self.metadata == 0 {
            return Ok(String::new());
        }
        let length = start_of_segment(file, self.metadata, "ZISRAWMETADATA", 4)?.get::<u32>(0);
        let text = Fields::read(file, self.metadata + SEGMENT_HEADER_BYTES + TEXT_START, length.into())?;
        Ok(text.text(0, text.bytes.len()))
    }

    /// When each frame was taken, in seconds.
    pub fn time_stamps(&self, file: &File) -> Caused<Vec<f64>> {
        const LIST_START: usize = 256;
        const ITEM_BYTES: usize = 128;
        if self.attachments == 0 {
            return Ok(Vec::new());
        }
        let list = whole_segment(file, self.attachments, "ZISRAWATTDIR", LIST_START)?;
        let count = (list.get::<u32>(0) as usize).min((list.bytes.len() - LIST_START) / ITEM_BYTES);
        let mut items = (0..count).map(|index| LIST_START + index * ITEM_BYTES);
        let Some(item) = items.find(|item| list.text(item + 40, 8) == "CZTIMS") else { return Ok(Vec::new()) };
        let stamps = whole_segment(file, list.get(item + 12), "ZISRAWATTACH", LIST_START + 8)?;
        let times = stamps.bytes[LIST_START + 8..].as_chunks().0.iter().map(|&time| f64::from_le_bytes(time));
        Ok(times.take(stamps.get::<u32>(LIST_START + 4) as usize).collect())
    }
}

/// The first `length` bytes of a segment's data.
pub fn start_of_segment(file: &File, offset: u64, name: &str, length: u64) -> Caused<Fields> {
    data_bytes(file, offset, name)?;
    Fields::read(file, offset + SEGMENT_HEADER_BYTES, length)
}

fn whole_segment(file: &File, offset: u64, name: &str, least_bytes: usize) -> Caused<Fields> {
    let length = data_bytes(file, offset, name)?.max(least_bytes as u64);
    Fields::read(file, offset + SEGMENT_HEADER_BYTES, length)
}

fn data_bytes(file: &File, offset: u64, name: &str) -> Caused<u64> {
    let header = Fields::read(file, offset, SEGMENT_HEADER_BYTES)?;
    if header.text(0, 16) != name {
        return Err(format!("it is damaged: there is no {name} where one is stated to be").into());
    }
    let [allocated, used] = header.array::<u64, 2>(16);
    let length = if used == 0 { allocated } else { used };
    require_in_file(file, offset + SEGMENT_HEADER_BYTES, length)?;
    Ok(length)
}

fn read_entry(fields: &Fields, start: usize, end: usize) -> Caused<Option<Entry>> {
    if fields.get::<i32>(start + 14) != 0 {
        return Err(in_several_files());
    }
    let mut entry = Entry {
        offset: fields.get(start + 6),
        pixel_type: fields.get(start + 2),
        compression: fields.get(start + 18),
        corner: [0; 2],
        size: Size::new(0, 0),
        places: BTreeMap::new(),
    };
    let mut is_reduced = false;
    for dimension in (start + ENTRY_BYTES..end).step_by(DIMENSION_BYTES) {
        let letter = char::from(fields.bytes[dimension]);
        let [first, length, _, stored_length] = fields.array::<i32, 4>(dimension + 4);
        match letter {
            'X' | 'Y' if stored_length > length => {
                return Err("Greyscope does not read CZI whose tiles are stored enlarged, as PALM's are".into());
            }
            'X' | 'Y' => {
                is_reduced |= (1..length).contains(&stored_length);
                entry.corner[usize::from(letter == 'Y')] = first.into();
                *(if letter == 'X' { &mut entry.size.width } else { &mut entry.size.height }) = length.max(0) as usize;
            }
            'M' => drop(entry.places.insert(letter, first)),
            'A'..='Z' if length > 1 => {
                return Err(
                    format!("Greyscope does not read CZI whose tiles span several places along {letter}").into()
                );
            }
            'A'..='Z' => drop(entry.places.insert(letter, first)),
            _ => return Err(DAMAGED_DIRECTORY.into()),
        }
    }
    Ok((!is_reduced).then_some(entry))
}

fn in_several_files() -> Cause {
    "Greyscope does not read CZI that is split over several files".into()
}
