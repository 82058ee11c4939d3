//! Builds small files byte by byte, with none of the product's writers.

use std::collections::BTreeMap;

/// A directory of a TIFF, with one strip. It is big-endian, since the product writes the other order.
#[derive(Clone)]
pub struct TiffPage {
    data: Vec<u8>,
    /// Each entry's tag, type, count and bytes.
    entries: Vec<(u16, u16, usize, Vec<u8>)>,
}

impl TiffPage {
    pub fn new(size: [u32; 2], bits: u32, data: &[u8]) -> Self {
        let page = Self { data: data.into(), entries: Vec::new() };
        page.with(256, &[size[0]]).with(257, &[size[1]]).with(258, &[bits]).with(262, &[1])
    }

    /// Adds a tag, or replaces it. The resolutions take a numerator and a denominator.
    pub fn with(mut self, tag: u16, values: &[u32]) -> Self {
        let (kind, count, width) = match tag {
            282 | 283 => (5, 1, 4),
            _ if values.iter().all(|&value| value < 65536) => (3, values.len(), 2),
            _ => (4, values.len(), 4),
        };
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_be_bytes().into_iter().skip(4 - width)).collect();
        self.entries.retain(|entry| entry.0 != tag);
        self.with_entry(tag, kind, count, &bytes)
    }

    pub fn with_text(self, tag: u16, text: &str) -> Self {
        self.with_entry(tag, 2, text.len() + 1, &[text.as_bytes(), &[0]].concat())
    }

    pub fn with_entry(mut self, tag: u16, kind: u16, count: usize, bytes: &[u8]) -> Self {
        self.entries.push((tag, kind, count, bytes.into()));
        self
    }

    fn has(&self, tag: u16) -> bool {
        self.entries.iter().any(|entry| entry.0 == tag)
    }
}

/// Each page's data comes straight before its directory, so the first page's is at offset 8.
pub fn tiff_of(pages: &[TiffPage]) -> Vec<u8> {
    let mut file = b"MM\0*\0\0\0\0".to_vec();
    let mut link = 4;
    for page in pages {
        let mut page = page.clone();
        if !page.has(273) && !page.has(324) {
            let length = page.data.len() as u32;
            page = page.with(273, &[file.len() as u32]).with(279, &[length]);
        }
        page.entries.sort_by_key(|entry| entry.0);
        file.extend(&page.data);
        let start = file.len();
        file[link..link + 4].copy_from_slice(&(start as u32).to_be_bytes());
        file.extend((page.entries.len() as u16).to_be_bytes());
        link = start + 2 + 12 * page.entries.len();
        let mut long_values = Vec::new();
        for (tag, kind, count, bytes) in page.entries {
            file.extend([&tag.to_be_bytes()[..], &kind.to_be_bytes(), &(count as u32).to_be_bytes()].concat());
            if bytes.len() <= 4 {
                file.extend(bytes.into_iter().chain([0; 4]).take(4));
            } else {
                file.extend(((link + 4 + long_values.len()) as u32).to_be_bytes());
                long_values.extend(bytes);
            }
        }
        file.extend([0; 4]);
        file.extend(long_values);
    }
    file
}

/// A TIFF of one strip. `tags` adds to the usual ones or replaces them; `description` may be empty.
pub fn tiff(size: [u32; 2], bits: u32, tags: &[(u16, &[u32])], description: &str, data: &[u8]) -> Vec<u8> {
    let mut page = TiffPage::new(size, bits, data);
    for (tag, values) in tags {
        page = page.with(*tag, values);
    }
    tiff_of(&[if description.is_empty() { page } else { page.with_text(270, description) }])
}

/// One header and its data. Cards are split at `;` and written `KEY=value`.
pub fn fits(cards: &str, data: &[u8]) -> Vec<u8> {
    let card = |text: &str| match text.trim().split_once('=') {
        Some((key, value)) if value.starts_with('\'') => format!("{key:<8}= {value:<70}"),
        Some((key, value)) => format!("{key:<8}= {value:>20}{:50}", ""),
        None => format!("{:80}", text.trim()),
    };
    let mut file = cards.split(';').chain(["END"]).map(card).collect::<String>().into_bytes();
    file.resize(file.len().next_multiple_of(2880), b' ');
    file.extend(data);
    file.resize(file.len().next_multiple_of(2880), 0);
    file
}

pub type Element<'a> = (u16, u16, &'a str, &'a [u8]);

pub fn dicom_element((group, element, kind, value): Element) -> Vec<u8> {
    let value = [value, &(if kind == "UI" { b"\0" } else { b" " })[..value.len() % 2]].concat();
    let length = match kind {
        "OB" | "OW" | "SQ" | "UN" => [&[0; 2], &(value.len() as u32).to_le_bytes()[..]].concat(),
        _ => (value.len() as u16).to_le_bytes().into(),
    };
    [&group.to_le_bytes()[..], &element.to_le_bytes(), kind.as_bytes(), &length, &value].concat()
}

pub fn dicom_item(contents: &[u8]) -> Vec<u8> {
    [&[0xfe, 0xff, 0, 0xe0], &(contents.len() as u32).to_le_bytes(), contents].concat()
}

/// Three by two pixels of 16 bits, of a named patient. `elements` adds to the usual ones or replaces them.
pub fn dicom(elements: &[Element], pixels: &[u8]) -> Vec<u8> {
    let usual: [Element; 10] = [
        (0x02, 0x01, "OB", &[0, 1]),
        (0x02, 0x02, "UI", b"1.2.840.10008.5.1.4.1.1.2"),
        (0x02, 0x03, "UI", b"1.2.3"),
        (0x02, 0x10, "UI", b"1.2.840.10008.1.2.1"),
        (0x02, 0x12, "UI", b"1.2.3"),
        (0x10, 0x10, "PN", b"SECRET^PATIENT"),
        (0x28, 0x10, "US", &[2, 0]),
        (0x28, 0x11, "US", &[3, 0]),
        (0x28, 0x100, "US", &[16, 0]),
        (0x7fe0, 0x10, "OW", pixels),
    ];
    let sorted: BTreeMap<_, _> =
        usual.iter().chain(elements).map(|element| ((element.0, element.1), dicom_element(*element))).collect();
    let meta_bytes: usize = sorted.range(..(3, 0)).map(|(_, bytes)| bytes.len()).sum();
    // Real files do start with TIFF's magic.
    let start =
        [&b"II*\0"[..], &[0; 124], b"DICM", &dicom_element((2, 0, "UL", &(meta_bytes as u32).to_le_bytes()))].concat();
    [start, sorted.into_values().flatten().collect()].concat()
}

/// With one frame that is compressed as the transfer syntax says.
pub fn dicom_compressed(syntax: &str, elements: &[Element], frame: &[u8]) -> Vec<u8> {
    let own: [Element; 2] = [(0x02, 0x10, "UI", syntax.as_bytes()), (0x7fe0, 0x10, "OB", &[])];
    let mut file = dicom(&[elements, &own].concat(), &[]);
    file.truncate(file.len() - 4);
    let frame = [frame, &[0][..frame.len() % 2]].concat();
    [file, vec![0xff; 4], dicom_item(&[]), dicom_item(&frame), vec![0xfe, 0xff, 0xdd, 0xe0, 0, 0, 0, 0]].concat()
}

/// Sixteen by eight pixels in lossy JPEG of 12 bits: a block of 3048, a restart, and a block of 1048.
pub fn dicom_deep_jpeg() -> Vec<u8> {
    let segment =
        |marker: u8, contents: &[u8]| [&[0xff, marker], &(contents.len() as u16 + 2).to_be_bytes(), contents].concat();
    // Each table has one code, a lone 0. It stands for a number of ten bits, and for the end of a block.
    let table = |class: u8, symbol: u8| [&[class, 1][..], &[0; 15], &[symbol]].concat();
    let stream = [
        vec![0xff, 0xd8],
        segment(0xdb, &[&[0x10][..], &[0, 8].repeat(64)].concat()),
        segment(0xc1, &[12, 0, 8, 0, 16, 1, 1, 0x11, 0]),
        segment(0xc4, &[table(0, 10), table(0x10, 0)].concat()),
        segment(0xdd, &[0, 1]),
        segment(0xda, &[1, 1, 0, 0, 63, 0]),
        (1000u16 << 5 | 0xf).to_be_bytes().into(),
        vec![0xff, 0xd0],
        ((1023u16 - 1000) << 5 | 0xf).to_be_bytes().into(),
        vec![0xff, 0xd9],
    ];
    let elements: [Element; 3] =
        [(0x28, 0x10, "US", &[8, 0]), (0x28, 0x11, "US", &[16, 0]), (0x28, 0x101, "US", &[12, 0])];
    dicom_compressed("1.2.840.10008.1.2.4.51", &elements, &stream.concat())
}

/// The usual frame in run-length encoding.
pub fn dicom_rle(samples: [u16; 6]) -> Vec<u8> {
    let mut frame: Vec<u8> = [2u32, 64, 72].iter().chain(&[0; 13]).flat_map(|number| number.to_le_bytes()).collect();
    for byte in 0..2 {
        frame.extend([5].into_iter().chain(samples.map(|sample| sample.to_be_bytes()[byte])).chain([0x80]));
    }
    dicom_compressed("1.2.840.10008.1.2.5", &[], &frame)
}
