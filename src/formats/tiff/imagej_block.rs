//! ImageJ's binary block of labels, LUTs and display ranges.

use crate::picture::Metadata;

pub const LUT_BYTES: usize = 768;

#[derive(Default)]
pub struct ImagejBlock {
    pub info: String,
    /// One for each page, in the file's order.
    pub labels: Vec<String>,
    /// For each channel, the least and then the greatest value shown.
    pub ranges: Vec<f64>,
    pub luts: Vec<Vec<u8>>,
}

impl ImagejBlock {
    /// None if it is damaged. The first entry lists the kinds and counts of those that follow.
    pub fn read(byte_counts: &[u64], mut bytes: &[u8], big_endian: bool, metadata: &mut Metadata) -> Option<Self> {
        let mut block = Self::default();
        let mut entries = byte_counts.iter().map(|&count| bytes.split_off(..count as usize));
        let header: Vec<[u8; 4]> = words(entries.next()??, big_endian).collect();
        for &[kind, count] in header.strip_prefix(&[*b"IJIJ"])?.as_chunks().0 {
            for _ in 0..u32::from_be_bytes(count) {
                let entry = entries.next()??;
                match &kind {
                    b"info" => block.info = text_without_dicom(entry, big_endian, metadata),
                    b"labl" => block.labels.push(text_without_dicom(entry, big_endian, metadata)),
                    b"rang" => block.ranges = words(entry, big_endian).map(f64::from_be_bytes).collect(),
                    b"luts" if entry.len() == LUT_BYTES => block.luts.push(entry.into()),
                    _ => metadata.note_unkept("ImageJ's selections, overlays and properties"),
                }
            }
        }
        Some(block)
    }

    /// The byte counts and the bytes, little-endian, if there is anything in it.
    pub fn serialise(self) -> Option<(Vec<u32>, Vec<u8>)> {
        let text = |text: &String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
        let unless_empty = |bytes: Vec<u8>| if bytes.is_empty() { Vec::new() } else { vec![bytes] };
        let kinds: [(&[u8; 4], Vec<Vec<u8>>); 4] = [
            (b"info", unless_empty(text(&self.info))),
            (b"labl", self.labels.iter().map(text).collect()),
            (b"rang", unless_empty(self.ranges.iter().flat_map(|value| value.to_le_bytes()).collect())),
            (b"luts", self.luts),
        ];
        let mut entries = vec![b"JIJI".to_vec()];
        for (kind, contents) in kinds.into_iter().filter(|(_, contents)| !contents.is_empty()) {
            entries[0].extend(kind.iter().rev());
            entries[0].extend((contents.len() as u32).to_le_bytes());
            entries.extend(contents);
        }
        (entries.len() > 1).then(|| (entries.iter().map(|entry| entry.len() as u32).collect(), entries.concat()))
    }
}

/// Each word comes out big-endian.
fn words<const BYTES: usize>(bytes: &[u8], big_endian: bool) -> impl Iterator<Item = [u8; BYTES]> {
    bytes.as_chunks::<BYTES>().0.iter().map(move |&word| {
        let mut word = word;
        if !big_endian {
            word.reverse();
        }
        word
    })
}

fn text_without_dicom(entry: &[u8], big_endian: bool, metadata: &mut Metadata) -> String {
    let units: Vec<u16> = words(entry, big_endian).map(u16::from_be_bytes).collect();
    let text = String::from_utf16_lossy(&units);
    if text.split('\n').any(is_dicom_line) {
        metadata.note_unkept("the DICOM header that ImageJ kept, which may name the patient");
    }
    text.split('\n').filter(|line| !is_dicom_line(line)).collect::<Vec<_>>().join("\n")
}

/// Such as "0010,0010  Patient's Name: ...".
fn is_dicom_line(line: &str) -> bool {
    let tag = line.get(..9).and_then(|tag| tag.split_once(','));
    tag.is_some_and(|(group, element)| {
        [group, element].iter().all(|half| half.len() == 4 && u16::from_str_radix(half, 16).is_ok())
    })
}
