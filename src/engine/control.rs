use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::picture::{Corners, Placement, Plane, Rect, Size};

/// A part of a result, checked, ahead of the rest.
pub struct Glimpse {
    pub plane: Arc<Plane>,
    pub rect: Rect,
    pub whole: Size,
    pub placements: Vec<Placement>,
}

type Watcher = Box<dyn Fn(Glimpse, &Control) + Send + Sync>;

/// Shared between a running job and whoever watches it.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    superseded: AtomicBool,
    progress: Mutex<Progress>,
    watcher: Option<(Corners, Watcher)>,
    time_showing: Mutex<Duration>,
}

impl Control {
    /// Where `region` is a small part of the result, it is computed first and given to `show`.
    pub fn showing_first(region: Corners, show: impl Fn(Glimpse, &Self) + Send + Sync + 'static) -> Self {
        Self { watcher: Some((region, Box::new(show))), ..Self::default() }
    }

    pub(super) fn region_in(&self, size: Size) -> Option<Rect> {
        let rect = size.covering(self.watcher.as_ref()?.0);
        (1..size.area() / 2).contains(&rect.area()).then_some(rect)
    }

    pub(super) fn show(&self, glimpse: Glimpse) {
        let (Some((_, show)), start) = (&self.watcher, Instant::now()) else { return };
        show(glimpse, self);
        *self.time_showing.lock().unwrap() = start.elapsed();
    }

    /// How long the watcher held the job up.
    pub(super) fn time_showing(&self) -> Duration {
        *self.time_showing.lock().unwrap()
    }

    /// Stops the job at once, even if that costs a worker.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Stops the job after the build or tiles in hand, which keeps its worker warm for the next.
    pub fn supersede(&self) {
        self.superseded.store(true, Relaxed);
    }

    pub fn cancel_flag(&self) -> &AtomicBool {
        &self.cancelled
    }

    pub fn is_wanted(&self) -> bool {
        !self.cancelled.load(Relaxed) && !self.superseded.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_wanted() { Ok(()) } else { Err(Error::Cancelled) }
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f32 {
        let Progress { before_page, page_share, band, of_band } = *self.progress.lock().unwrap();
        let [before_band, band_share] = band.unwrap_or([0.0, 1.0]);
        before_page + page_share.unwrap_or(1.0) * (before_band + band_share * of_band)
    }

    /// The page that runs next is this share of the whole.
    pub(super) fn begin_page(&self, share: f32) {
        let mut progress = self.progress.lock().unwrap();
        let before_page = progress.before_page + progress.page_share.unwrap_or(0.0);
        *progress = Progress { before_page, page_share: Some(share), ..Progress::default() };
    }

    pub(super) fn begin_band(&self, rows: Range<usize>, height: usize) {
        let mut progress = self.progress.lock().unwrap();
        (progress.band, progress.of_band) =
            (Some([rows.start, rows.len()].map(|rows| rows as f32 / height as f32)), 0.0);
    }

    pub(super) fn set_progress(&self, done: usize, total: usize) {
        self.progress.lock().unwrap().of_band = done as f32 / total as f32;
    }
}

#[derive(Default)]
struct Progress {
    before_page: f32,
    page_share: Option<f32>,
    /// Its start and its share of the page.
    band: Option<[f32; 2]>,
    of_band: f32,
}
