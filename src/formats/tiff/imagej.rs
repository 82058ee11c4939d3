//! ImageJ's description, a line for each `key=value`, and its block of labels, LUTs and display ranges.

use std::fmt::Write;

use tiff::tags::Tag;

use super::tags::{IMAGEJ_COUNTS, IMAGEJ_DATA, Tags};
use crate::formats::Caused;
use crate::picture::{Hyperstack, Metadata};

const AXES: [(char, &str); 3] = [('C', "channels"), ('Z', "slices"), ('T', "frames")];
/// Written anew from the image. Every other key passes through.
const DERIVED_KEYS: [&str; 11] =
    ["ImageJ", "images", "channels", "slices", "frames", "hyperstack", "unit", "xorigin", "yorigin", "min", "max"];
/// ImageJ counts signed values from -32768, in its display range too.
pub const SIGNED_OFFSET: f64 = 32768.0;
const LUT_BYTES: usize = 768;

#[derive(Clone)]
pub struct Description {
    properties: Vec<(String, String)>,
    pub images: usize,
}

impl Description {
    pub fn parse(text: &str) -> Option<Self> {
        let pairs = text.starts_with("ImageJ=").then(|| text.lines().filter_map(|line| line.split_once('=')))?;
        let properties = pairs.map(|(key, value)| (key.into(), unescape(value))).collect();
        let description = Self { properties, images: 1 };
        Some(Self { images: description.get("images").unwrap_or(1), ..description })
    }

    fn get<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.properties.iter().find(|(name, _)| name == key)?.1.trim().parse().ok()
    }

    pub fn unit(&self) -> String {
        self.get("unit").unwrap_or_default()
    }

    pub fn read(&self, tags: &mut Tags, big_endian: bool, metadata: &mut Metadata) -> Caused<Hyperstack> {
        let origin = ["xorigin", "yorigin"].map(|key| self.get::<f64>(key));
        metadata.origin = (origin != [None; 2]).then(|| origin.map(Option::unwrap_or_default));
        let offset = if tags.number(Tag::SampleFormat, 1)? == 2 { SIGNED_OFFSET } else { 0.0 };
        let window = self.get::<f64>("min").zip(self.get::<f64>("max"));
        metadata.window = window.map(|(least, most)| (least - offset, most - offset));
        let mut stack = Hyperstack {
            axes: AXES.map(|(axis, key)| (axis, self.get(key).unwrap_or(1))).into(),
            properties: self.properties.iter().filter(|(key, _)| !DERIVED_KEYS.contains(&&**key)).cloned().collect(),
            ..Hyperstack::default()
        };
        if stack.axes.iter().all(|(_, length)| *length == 1) {
            stack.axes = vec![('Z', self.images)];
        }
        let (counts, block) = (tags.numbers(IMAGEJ_COUNTS)?, tags.bytes(IMAGEJ_DATA)?);
        if read_block(&counts, &block, big_endian, &mut stack, &mut metadata.unkept).is_none() && !block.is_empty() {
            metadata.unkept.push("ImageJ's labels and LUTs, which are damaged".into());
        }
        let palette = tags.numbers(Tag::ColorMap)?;
        if stack.luts.is_empty() && palette.len() == LUT_BYTES {
            stack.luts.push(palette.iter().map(|level| (level >> 8) as u8).collect());
        } else if stack.luts.is_empty() && tags.number(Tag::PhotometricInterpretation, 1)? == 0 {
            stack.luts.push((0..=255).rev().cycle().take(LUT_BYTES).collect());
        }
        Ok(stack)
    }
}

/// The first entry lists the kinds and counts of those that follow.
fn read_block(
    counts: &[u64],
    mut block: &[u8],
    big_endian: bool,
    stack: &mut Hyperstack,
    unkept: &mut Vec<String>,
) -> Option<()> {
    fn words<const BYTES: usize>(bytes: &[u8], big_endian: bool) -> impl Iterator<Item = [u8; BYTES]> {
        bytes
            .as_chunks::<BYTES>()
            .0
            .iter()
            .map(move |word| std::array::from_fn(|i| word[if big_endian { i } else { BYTES - 1 - i }]))
    }
    let mut entries = counts.iter().map(|&count| block.split_off(..count as usize));
    let header: Vec<[u8; 4]> = words(entries.next()??, big_endian).collect();
    let text = |entry: &[u8]| {
        let text = String::from_utf16_lossy(&words(entry, big_endian).map(u16::from_be_bytes).collect::<Vec<_>>());
        let kept: Vec<&str> = text.split('\n').filter(|line| !is_dicom_line(line)).collect();
        (kept.join("\n"), kept.len() != text.split('\n').count())
    };
    let mut note = |what: &str| unkept.extend((!unkept.iter().any(|known| known == what)).then(|| what.to_owned()));
    for &[kind, count] in header.strip_prefix(&[*b"IJIJ"])?.as_chunks().0 {
        for _ in 0..u32::from_be_bytes(count) {
            let entry = entries.next()??;
            match &kind {
                b"info" | b"labl" => {
                    let (text, had_dicom) = text(entry);
                    if had_dicom {
                        note("the DICOM header that ImageJ kept, which may name the patient");
                    }
                    if &kind == b"info" { stack.info = text } else { stack.labels.push(text) }
                }
                b"rang" => stack.ranges = words(entry, big_endian).map(f64::from_be_bytes).collect(),
                b"luts" if entry.len() == LUT_BYTES => stack.luts.push(entry.into()),
                _ => note("ImageJ's selections, overlays and properties"),
            }
        }
    }
    Some(())
}

/// Such as "0010,0010  Patient's Name: ...".
fn is_dicom_line(line: &str) -> bool {
    let tag = line.get(..9).and_then(|tag| tag.split_once(','));
    tag.is_some_and(|(group, element)| {
        [group, element].iter().all(|half| half.len() == 4 && u16::from_str_radix(half, 16).is_ok())
    })
}

/// Whether ImageJ's one order of pages, channels within slices within frames, is the stack's.
pub fn can_describe(stack: &Hyperstack) -> bool {
    let places = stack
        .axes
        .iter()
        .filter(|(_, length)| *length > 1)
        .map(|(axis, _)| AXES.iter().position(|(name, _)| name == axis));
    places.is_sorted()
}

pub fn describe(stack: &Hyperstack, metadata: &Metadata, page_count: usize) -> String {
    let mut text = "ImageJ=1.11a\n".to_owned();
    let mut line = |key: &str, value: &dyn ToString| {
        writeln!(text, "{key}={}", escape(&value.to_string())).expect("a string takes any text")
    };
    line("images", &page_count);
    let axes: Vec<_> = AXES.iter().filter(|(axis, _)| stack.length(*axis) > 1).collect();
    axes.iter().for_each(|(axis, key)| line(key, &stack.length(*axis)));
    if axes.len() > 1 || stack.length('C') > 1 {
        line("hyperstack", &true);
    }
    metadata.calibration.iter().for_each(|calibration| line("unit", &calibration.unit.replace("µm", "micron")));
    for (keys, values) in [(["xorigin", "yorigin"], metadata.origin), (["min", "max"], metadata.window.map(Into::into))]
    {
        keys.iter().zip(values.iter().flatten()).for_each(|(key, value)| line(key, value));
    }
    stack.properties.iter().for_each(|(key, value)| line(key, value));
    text
}

/// The byte counts and the block, little-endian, if there is anything to put in it.
pub fn block(stack: &Hyperstack) -> Option<(Vec<u32>, Vec<u8>)> {
    let text = |text: &String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let ranges = Some(stack.ranges.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
    let kinds: [(&[u8; 4], Vec<Vec<u8>>); 4] = [
        (b"info", Some(&stack.info).filter(|info| !info.is_empty()).map(text).into_iter().collect()),
        (b"labl", stack.labels.iter().map(text).collect()),
        (b"rang", ranges.filter(|bytes| !bytes.is_empty()).into_iter().collect()),
        (b"luts", stack.luts.clone()),
    ];
    let mut entries = vec![b"JIJI".to_vec()];
    for (kind, contents) in kinds.into_iter().filter(|(_, contents)| !contents.is_empty()) {
        entries[0].extend(kind.iter().rev().chain(&(contents.len() as u32).to_le_bytes()));
        entries.extend(contents);
    }
    (entries.len() > 1).then(|| (entries.iter().map(|entry| entry.len() as u32).collect(), entries.concat()))
}

/// The description is read as Java properties, in which anything else is `\u` and four hex digits.
fn escape(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(unit).collect()
}

fn unescape(text: &str) -> String {
    let mut parts = text.split("\\u");
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        match part.split_at_checked(4).and_then(|(digits, rest)| Some((u16::from_str_radix(digits, 16).ok()?, rest))) {
            Some((unit, rest)) => units.extend([unit].into_iter().chain(rest.encode_utf16())),
            None => units.extend("\\u".encode_utf16().chain(part.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}
