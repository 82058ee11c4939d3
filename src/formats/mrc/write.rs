use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Mutex;

use super::{CONTINUATION, HEADER_BYTES, LABEL_BYTES, MOST_LABELS, MRC, at, geometry};
use crate::formats::cause::Caused;
use crate::formats::fields::Fields;
use crate::formats::{Band, FileNotice, Target, Writer, only_image};
use crate::picture::{Axis, Info, Metadata, Sample, SampleType, Summary, with_sample};
use crate::platform::FileAt;

const VERSION: i32 = 20141;
const LITTLE_ENDIAN: [u8; 2] = [0x44, 0x44];

struct MrcWriter {
    info: Info,
    /// By the first row that they cover, counted through all the pages.
    moments: Mutex<BTreeMap<usize, Moments>>,
}

/// What the header's statistics need of a band.
struct Moments {
    end_row: usize,
    summary: Summary,
    /// The sum of the squared distances from the band's own mean.
    scatter: f64,
}

pub fn create(target: Target) -> Caused<Box<dyn Writer>> {
    Ok(Box::new(MrcWriter { info: only_image(&MRC, target.images)?.clone(), moments: Mutex::default() }))
}

impl Writer for MrcWriter {
    fn write(&self, file: &File, band: &Band, samples: &[u8]) -> Caused<()> {
        let Info { extent, sample_type, .. } = self.info;
        let page = extent.whole().index_of(self.info.page_at(band.page));
        let first_row = page * extent.along(Axis::Y) + band.rows.start;
        let offset = |row_bytes: usize| (HEADER_BYTES + first_row * row_bytes) as u64;
        if sample_type == SampleType::U8 {
            let wide: Vec<u16> = samples.iter().map(|&sample| u16::from(sample)).collect();
            file.write_all_at(bytemuck::cast_slice(&wide), offset(2 * self.info.row_bytes()))?;
        } else {
            file.write_all_at(samples, offset(self.info.row_bytes()))?;
        }
        let end_row = first_row + band.rows.len();
        let own = with_sample!(sample_type, T => Moments::of::<T>(bytemuck::cast_slice(samples), end_row));
        let mut moments = self.moments.lock().unwrap();
        // After a device has failed, the rows come again, and may be cut differently.
        while let Some((&start, _)) = moments.range(..end_row).next_back().filter(|(_, old)| old.end_row > first_row) {
            moments.remove(&start);
        }
        moments.insert(first_row, own);
        Ok(())
    }

    fn finish(&self, file: &File, images: &[Info]) -> Caused<Vec<FileNotice>> {
        let info = &images[0];
        let mut notices = Vec::new();
        let mut header = Fields::zeroed(HEADER_BYTES);
        let lengths = [info.extent.along(Axis::X), info.extent.along(Axis::Y), info.extent.page_count()];
        header.put(at::LENGTHS, &lengths.map(|length| length as i32));
        let mode: i32 = match info.sample_type {
            SampleType::I16 => 1,
            SampleType::F32 => 2,
            SampleType::U8 | SampleType::U16 => 6,
        };
        header.put(at::MODE, &[mode]);
        header.put(at::VERSION, &[VERSION]);
        header.put(at::MAGIC, b"MAP ");
        header.put(at::BYTE_ORDER, &LITTLE_ENDIAN);
        geometry::write(info, &mut header, &mut notices);
        self.put_statistics(&mut header);
        put_labels(&info.metadata, &mut header, &mut notices);
        file.write_all_at(&header.bytes, 0)?;

        if info.sample_type == SampleType::U8 {
            notices.push(FileNotice::BytesWidened { format: MRC.name });
        }
        if info.extent.along(Axis::C) > 1 {
            let what = "an axis for channels, whose pages follow one another instead".into();
            notices.push(FileNotice::CannotHold { format: MRC.name, what });
        }
        if info.metadata.interval.is_some() {
            notices.push(FileNotice::CannotHold { format: MRC.name, what: "the time between frames".into() });
        }
        Ok(notices)
    }
}

impl MrcWriter {
    fn put_statistics(&self, header: &mut Fields) {
        let moments = self.moments.lock().unwrap();
        let bands = || moments.values().filter(|band| band.summary.present > 0);
        let all = bands().fold(Summary::EMPTY, |all, band| all.merged(band.summary));
        if all.present == 0 {
            return;
        }
        let about_mean =
            |band: &Moments| band.scatter + band.summary.present as f64 * (band.summary.mean() - all.mean()).powi(2);
        let deviation = (bands().map(about_mean).sum::<f64>() / all.present as f64).sqrt();
        header.put(at::LEAST_MOST_AND_MEAN, &[all.min as f32, all.max as f32, all.mean() as f32]);
        header.put(at::DEVIATION, &[deviation as f32]);
    }
}

impl Moments {
    fn of<T: Sample>(samples: &[T], end_row: usize) -> Self {
        const LANES: usize = 8;
        let summary = Summary::of(samples);
        let mean = summary.mean();
        let square = |sample: T| {
            let distance = sample.into() - mean;
            if distance.is_finite() { distance * distance } else { 0.0 }
        };
        // Separate sums let the compiler use vectors.
        let mut sums = [0.0; LANES];
        let (runs, rest) = samples.as_chunks::<LANES>();
        for run in runs {
            for (sum, &sample) in sums.iter_mut().zip(run) {
                *sum += square(sample);
            }
        }
        Self { end_row, summary, scatter: sums.into_iter().chain(rest.iter().copied().map(square)).sum() }
    }
}

/// The description comes first. Where there is too little room, the newest history stays.
fn put_labels(metadata: &Metadata, header: &mut Fields, notices: &mut Vec<FileNotice>) {
    let described = metadata.description.lines().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<Vec<String>> = described.map(|line| wrapped(line, "")).collect();
    lines.extend(metadata.history.iter().map(|line| wrapped(line, CONTINUATION)));
    let mut labels: Vec<String> = Vec::new();
    for line in lines.iter().rev() {
        if !labels.is_empty() && labels.len() + line.len() > MOST_LABELS {
            break;
        }
        labels.splice(..0, line.iter().take(MOST_LABELS).cloned());
    }
    if labels.len() < lines.iter().map(Vec::len).sum() {
        let what = "more than ten lines of description and history".into();
        notices.push(FileNotice::CannotHold { format: MRC.name, what });
    }
    header.put(at::LABEL_COUNT, &[labels.len() as i32]);
    for (index, label) in labels.iter().enumerate() {
        header.put(at::LABELS + index * LABEL_BYTES, format!("{label:LABEL_BYTES$}").as_bytes());
    }
}

/// Labels are ASCII. None ends in a space, which a reader would take for padding.
fn wrapped(line: &str, continuation: &str) -> Vec<String> {
    let escape = |letter: char| match letter {
        ' '..='~' => letter.to_string(),
        _ => letter.escape_unicode().to_string(),
    };
    let mut rest: String = line.trim_end().chars().map(escape).collect();
    let mut labels = Vec::new();
    while rest.len() > LABEL_BYTES {
        let length = rest[..LABEL_BYTES].trim_end().len().max(LABEL_BYTES / 2);
        labels.push(rest[..length].to_owned());
        rest.replace_range(..length, continuation);
    }
    labels.push(rest);
    labels
}
