//! Builds small files byte by byte, with none of the product's writers.

use std::collections::BTreeMap;

/// A TIFF of one strip. `tags` adds to the usual ones or replaces them; `description` may be empty.
pub fn tiff(size: [u32; 2], bits: u32, tags: &[(u16, &[u32])], description: &str, data: &[u8]) -> Vec<u8> {
    let (offsets, counts) = if tags.iter().any(|(tag, _)| *tag == 322) { (324, 325) } else { (273, 279) };
    let usual = [(256, size[0]), (257, size[1]), (258, bits), (262, 1), (offsets, 8), (counts, data.len() as u32)];
    let all = usual
        .into_iter()
        .map(|(tag, value)| (tag, vec![value]))
        .chain(tags.iter().map(|(tag, values)| (*tag, values.to_vec())));
    // Big-endian, since the product writes the other order.
    let entry = |(tag, values): (u16, Vec<u32>)| {
        let (kind, count, width) = match tag {
            282 | 283 => (5u16, 1, 4),
            _ if values.iter().all(|&value| value < 65536) => (3, values.len(), 2),
            _ => (4, values.len(), 4),
        };
        (tag, (kind, count, values.iter().flat_map(|value| value.to_be_bytes().into_iter().skip(4 - width)).collect()))
    };
    let mut entries: BTreeMap<u16, (u16, usize, Vec<u8>)> = all.map(entry).collect();
    if !description.is_empty() {
        entries.insert(270, (2, description.len() + 1, [description.as_bytes(), &[0]].concat()));
    }
    let start = 8 + data.len();
    let mut file = [b"MM\0*", &(start as u32).to_be_bytes()[..], data, &(entries.len() as u16).to_be_bytes()].concat();
    let (values_start, mut long_values) = (start + 2 + 12 * entries.len() + 4, Vec::new());
    for (tag, (kind, count, bytes)) in entries {
        file.extend([&tag.to_be_bytes()[..], &kind.to_be_bytes(), &(count as u32).to_be_bytes()].concat());
        if bytes.len() <= 4 {
            file.extend(bytes.into_iter().chain([0; 4]).take(4));
        } else {
            file.extend(((values_start + long_values.len()) as u32).to_be_bytes());
            long_values.extend(bytes);
        }
    }
    [file, vec![0; 4], long_values].concat()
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
        "OB" | "OW" | "SQ" => [&[0; 2], &(value.len() as u32).to_le_bytes()[..]].concat(),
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

/// The same frame in run-length encoding.
pub fn dicom_rle(samples: [u16; 6]) -> Vec<u8> {
    let mut file = dicom(&[(0x02, 0x10, "UI", b"1.2.840.10008.1.2.5"), (0x7fe0, 0x10, "OB", &[])], &[]);
    let mut frame: Vec<u8> = [2u32, 64, 72].iter().chain(&[0; 13]).flat_map(|number| number.to_le_bytes()).collect();
    for byte in 0..2 {
        frame.extend([5].into_iter().chain(samples.map(|sample| sample.to_be_bytes()[byte])).chain([0x80]));
    }
    file.truncate(file.len() - 4);
    [file, vec![0xff; 4], dicom_item(&[]), dicom_item(&frame), vec![0xfe, 0xff, 0xdd, 0xe0, 0, 0, 0, 0]].concat()
}
