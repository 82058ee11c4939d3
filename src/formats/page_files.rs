//! An output in a format of one page, which becomes a file for each.
//!
//! A file's history comes before its pixels but is known only after them. So the encoded pages wait in one spool,
//! and become files when the output is closed.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::atomic::{IfTaken, PendingFile, cannot_write};
use super::cause::Caused;
use super::notice::Scaling;
use super::{EncodedPage, FileNotice, Page, PageEncoder};
use crate::error::Result;
use crate::picture::{Axis, Info, PagePosition, Plane, Sample, Summary, with_sample};
use crate::platform::FileAt;

pub struct PageFiles {
    format: &'static str,
    encoder: &'static PageEncoder,
    paths: Vec<PathBuf>,
    if_taken: IfTaken,
    /// For each image, the index of its first page among the paths.
    first_pages: Vec<usize>,
    /// For each image, the range of each channel, if the caller gave them.
    ranges: Vec<Option<Vec<(f64, f64)>>>,
    spool: File,
    /// It is never published, and removes the spool when it is dropped.
    _spool_name: PendingFile,
    spooled_bytes: AtomicU64,
    pages: Mutex<Vec<Option<WaitingPage>>>,
}

struct WaitingPage {
    /// Its bytes are empty if they are in the spool.
    encoded: EncodedPage,
    in_spool: Option<Range<u64>>,
    scaling: Option<Scaling>,
}

impl PageFiles {
    pub fn create(
        format: &'static str,
        encoder: &'static PageEncoder,
        paths: &[PathBuf],
        images: &[Info],
        if_taken: IfTaken,
    ) -> Result<Self> {
        let (spool, spool_name) = PendingFile::create(&paths[0], if_taken)?;
        let mut first_pages = vec![0];
        for info in images {
            first_pages.push(first_pages[first_pages.len() - 1] + info.extent.page_count());
        }
        Ok(Self {
            format,
            encoder,
            paths: paths.into(),
            if_taken,
            first_pages,
            ranges: vec![None; images.len()],
            spool,
            _spool_name: spool_name,
            spooled_bytes: AtomicU64::new(0),
            pages: Mutex::new(paths.iter().map(|_| None).collect()),
        })
    }

    pub fn scale_to_fit(&mut self, image: usize, ranges: Vec<(f64, f64)>) {
        self.ranges[image] = Some(ranges);
    }

    pub fn write(&self, image: usize, info: &Info, position: PagePosition, samples: &[u8]) -> Result<()> {
        let index = self.first_pages[image] + info.index_of(position);
        let page =
            Page { size: info.extent.page_size(), sample_type: info.sample_type, samples, metadata: &info.metadata };
        let encode = |page: Page| (self.encoder.encode)(page).map_err(|cause| cannot_write(&self.paths[index], cause));
        if self.encoder.types.contains(&info.sample_type) {
            return self.keep(index, encode(page)?, None);
        }
        let summary = with_sample!(info.sample_type, T => Summary::of::<T>(bytemuck::cast_slice(samples)));
        let (range, part) = match &self.ranges[image] {
            Some(ranges) => (ranges[position.c], self.describe_channel(image, info, position.c)),
            None if self.paths.len() > 1 => (summary.range(), self.paths[index].display().to_string()),
            None => (summary.range(), String::new()),
        };
        let sample_type = self.encoder.types[self.encoder.types.len() - 1];
        let top = if range.1 > range.0 { sample_type.limits().1 } else { 0.0 };
        let factor = if range.1 > range.0 { top / (range.1 - range.0) } else { 0.0 };
        let mut scaled = Plane::new(page.size, sample_type)?;
        with_sample!(info.sample_type, From => with_sample!(sample_type, To => {
            scale::<From, To>(bytemuck::cast_slice(samples), scaled.samples_mut(), range.0, factor)
        }));
        let scaling =
            Scaling { format: self.format, from: info.sample_type, part, range, top, missing: summary.missing };
        self.keep(index, encode(Page { sample_type, samples: scaled.bytes(), ..page })?, Some(scaling))
    }

    fn describe_channel(&self, image: usize, info: &Info, channel: usize) -> String {
        let mut parts = Vec::new();
        if info.extent.along(Axis::C) > 1 {
            parts.push(format!("channel {}", channel + 1));
        }
        if self.ranges.len() > 1 {
            parts.push(format!("image {}", image + 1));
        }
        parts.join(" of ")
    }

    /// A lone page stays in memory.
    pub fn keep(&self, index: usize, mut encoded: EncodedPage, scaling: Option<Scaling>) -> Result<()> {
        let mut in_spool = None;
        if self.paths.len() > 1 {
            let bytes = std::mem::take(&mut encoded.bytes);
            let start = self.spooled_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
            self.spool.write_all_at(&bytes, start).map_err(|error| cannot_write(&self.paths[index], error))?;
            in_spool = Some(start..start + bytes.len() as u64);
        }
        self.pages.lock().unwrap()[index] = Some(WaitingPage { encoded, in_spool, scaling });
        Ok(())
    }

    pub fn close(self, images: &[Info], notices: &mut Vec<FileNotice>) -> Result<Vec<PendingFile>> {
        let pages: Vec<WaitingPage> = self.pages.lock().unwrap().drain(..).flatten().collect();
        assert_eq!(pages.len(), self.paths.len(), "every page was written");
        notices.extend(merged_scalings(&pages).into_iter().map(FileNotice::Scaled));
        for notice in pages.iter().flat_map(|page| &page.encoded.notices) {
            notice.clone().add_once(notices);
        }
        let make_file = |(index, page): (usize, &WaitingPage)| {
            let image = self.first_pages.partition_point(|&first| first <= index) - 1;
            let (mut file, mut pending) = PendingFile::create(&self.paths[index], self.if_taken)?;
            let filled = self.fill(&mut file, page, &images[image].metadata.history);
            filled.map_err(|cause| cannot_write(&self.paths[index], cause))?;
            pending.close(file)?;
            Ok(pending)
        };
        pages.par_iter().enumerate().map(make_file).collect()
    }

    fn fill(&self, file: &mut File, page: &WaitingPage, history: &[String]) -> Caused<()> {
        let mut spooled = Vec::new();
        if let Some(range) = &page.in_spool {
            spooled.resize((range.end - range.start) as usize, 0);
            self.spool.read_exact_at(&mut spooled, range.start)?;
        }
        let bytes = if page.in_spool.is_some() { &spooled } else { &page.encoded.bytes };
        let (head, rest) = bytes.split_at(page.encoded.history_offset);
        file.write_all(&[head, &(self.encoder.encode_history)(history)?].concat())?;
        Ok(file.write_all(rest)?)
    }
}

fn scale<From: Sample, To: Sample>(samples: &[From], target: &mut [To], least: f64, factor: f64) {
    let pairs = target.par_iter_mut().zip(samples).with_min_len(1 << 16);
    pairs.for_each(|(scaled, &sample)| *scaled = To::nearest((sample.into() - least) * factor));
}

/// One for each part that has a mapping of its own, with all its missing pixels counted.
fn merged_scalings(pages: &[WaitingPage]) -> Vec<Scaling> {
    let mut merged: Vec<Scaling> = Vec::new();
    for scaling in pages.iter().filter_map(|page| page.scaling.as_ref()) {
        match merged.iter_mut().find(|known| known.part == scaling.part) {
            Some(known) => known.missing += scaling.missing,
            None => merged.push(scaling.clone()),
        }
    }
    merged
}
