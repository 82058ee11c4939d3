use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use roxmltree::Node;

use super::layout::{Layout, StoredImage};
use crate::formats::cause::{Caused, MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::fields::{Fields, require_in_file, text_of_utf16};
use crate::formats::raster::Fidelity;
use crate::formats::xml::{self, first_at, number_in};
use crate::formats::{Band, Contents, FileNotice, Reader};

const BLOCK_MAGIC: u32 = 0x70;
const MARK: u8 = 0x2a;
const TEXT_START: u64 = 13;

struct LifReader {
    images: Vec<StoredImage>,
}

impl Reader for LifReader {
    fn reads_rows(&self, _: usize) -> bool {
        true
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let (rows, start) = self.images[band.image].page(band.page);
        rows.read(file, start, band.rows.clone(), target)
    }
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let text_bytes = 2 * u64::from(Fields::read(file, 0, TEXT_START)?.get::<u32>(9));
    let text = text_of_utf16(&Fields::read(file, TEXT_START, text_bytes)?.bytes);
    let document = xml::parse(&text).map_err(|cause| match text.starts_with("LMS_Object_File") {
        true => "Greyscope does not read Leica's LOF; export it as LIF".into(),
        false => cause,
    })?;
    let has_long_sizes = number_in::<u32>(document.root_element(), "Version").is_some_and(|version| version >= 2);
    let blocks = find_blocks(file, TEXT_START + text_bytes, has_long_sizes)?;

    let mut notices = Vec::new();
    let mut images: Vec<StoredImage> = Vec::new();
    let mut page_count = 0;
    for element in document.descendants().filter(|node| node.has_tag_name("Element")) {
        let memory = first_at(element, "Memory").filter(|&memory| number_in::<u64>(memory, "Size") != Some(0));
        let Some(memory) = memory else { continue };
        let name = path_of(element);
        let Some(image) = first_at(element, "Data/Image") else {
            let what = format!("{name}, which is no image");
            notices.push(FileNotice::NotUnderstood { what, outcome: "it is left out" });
            continue;
        };
        let block = blocks.get(memory.attribute("MemoryBlockID").unwrap_or_default()).ok_or(TRUNCATED)?;
        for image in Layout::read(image)?.images(&name, image, block.clone(), &mut notices)? {
            page_count += image.info.extent.page_count();
            images.push(image);
        }
        if page_count > MOST_PAGES {
            return Err(too_many_pages());
        }
    }
    Ok(Contents::new(images.iter().map(|image| image.info.clone()).collect(), notices, LifReader { images }))
}

/// The names of its folders and its own. The outermost element is the file.
fn path_of(element: Node) -> String {
    let elements = element.ancestors().filter(|node| node.has_tag_name("Element"));
    let mut names: Vec<&str> = elements.map(|node| node.attribute("Name").unwrap_or_default()).collect();
    if names.len() > 1 {
        names.pop();
    }
    names.reverse();
    names.join("/")
}

/// Where each block's data is, by its name.
fn find_blocks(file: &File, mut offset: u64, has_long_sizes: bool) -> Caused<HashMap<String, Range<u64>>> {
    let header_bytes = if has_long_sizes { 22 } else { 18 };
    let file_bytes = file.metadata()?.len();
    let mut blocks = HashMap::new();
    while offset < file_bytes {
        let header = Fields::read(file, offset, header_bytes as u64)?;
        if header.get::<u32>(0) != BLOCK_MAGIC || header.bytes[8] != MARK || header.bytes[header_bytes - 5] != MARK {
            return Err("one of its blocks of pixels has a damaged header".into());
        }
        let length = if has_long_sizes { header.get::<u64>(9) } else { header.get::<u32>(9).into() };
        let name_bytes = 2 * u64::from(header.get::<u32>(header_bytes - 4));
        let name = text_of_utf16(&Fields::read(file, offset + header_bytes as u64, name_bytes)?.bytes);
        let start = offset + header_bytes as u64 + name_bytes;
        require_in_file(file, start, length)?;
        offset = start + length;
        blocks.insert(name, start..offset);
    }
    Ok(blocks)
}
