//! What is read through all the pages of a stack: the XZ and YZ planes, and a rectangle's mean along an axis.

use super::derived::Derived;
use super::display::Planes;
use super::request::Request;
use super::state::State;
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Info, PagePosition, Placement, Plane, Rect, Region, SampleType, Size};
use crate::source::Source;

/// Whole pages may have to be read for any part of them, and so many bytes of them are asked for at once.
const BYTES_AT_ONCE: usize = 64 << 20;

#[derive(Default)]
pub struct Cuts {
    /// XZ and YZ.
    pub planes: [Derived<PlaneKey, Planes>; 2],
    /// For each place along the axis, the mean before and after.
    pub means: Derived<MeansKey, Vec<[f64; 2]>>,
    /// After Cancel or a panic, nothing is read until the user points at the image again.
    is_paused: bool,
}

#[derive(Clone, PartialEq)]
pub struct PlaneKey {
    pub volume: Request,
    pub is_of_result: bool,
    /// The row for XZ, and the column for YZ.
    place: usize,
}

#[derive(Clone, PartialEq)]
pub struct MeansKey {
    series: Request,
    axis: Axis,
    /// The channel and the rectangle, before and after.
    parts: Vec<(usize, Rect)>,
}

impl Cuts {
    /// The page that is shown goes first.
    pub fn interrupt(&self) {
        self.planes.iter().for_each(Derived::interrupt);
        self.means.interrupt();
    }

    pub fn pause(&mut self) {
        self.is_paused = true;
    }

    pub fn resume(&mut self) {
        self.is_paused = false;
    }

    pub fn progress(&self) -> Option<f32> {
        self.planes.iter().find_map(Derived::progress).or(self.means.progress())
    }
}

impl State {
    fn may_read_cuts(&self) -> bool {
        self.preview.running.is_none() && self.is_preview_settled() && !self.cuts.is_paused
    }

    /// Brings the planes through this pixel up to date.
    pub fn update_planes(&mut self, is_of_result: bool, [x, y]: [usize; 2]) {
        let Some(request) = self.request().filter(|_| self.may_read_cuts()) else { return };
        let volume = if is_of_result { request } else { request.without_steps() }.anywhere_along(Axis::Z);
        for (index, axis, place) in [(0, Axis::Y, y), (1, Axis::X, x)] {
            let key = PlaneKey { volume: volume.clone(), is_of_result, place };
            let Some(control) = self.cuts.planes[index].begin(&key) else { continue };
            let bound = self.preview.bound.clone();
            self.background.with_engine(
                move |engine, _| {
                    let request = &key.volume;
                    let input = request.pixels()?;
                    if !is_of_result {
                        let page = request.region(input.info().extent.page_size().whole());
                        let read = |region: Region, control: &Control| input.read(region, control);
                        return cut(&read, input.info(), page.with(axis, place..place + 1), axis, &control);
                    }
                    bound.with_result(engine, request, &control, |result| {
                        let page = request.outline_in(result).region(result.info().extent.page_size().whole());
                        let read = |region: Region, control: &Control| result.read(region, control);
                        cut(&read, result.info(), page.with(axis, place..place + 1), axis, &control)
                    })
                },
                move |state, planes| {
                    let ended = state.cuts.planes[index].end(planes);
                    state.show_if_error(ended);
                },
            );
        }
    }

    pub fn means_key(&self, axis: Axis) -> Option<MeansKey> {
        let input = self.input.as_ref()?;
        let [before, after] = self.measured_rects();
        let mut parts = vec![(input.position.c, before?)];
        if let (Some(result), Some(after)) = (self.current_result(), after) {
            parts.push((self.result_channel(&result.outline), after));
        }
        Some(MeansKey { series: self.request()?.anywhere_along(axis), axis, parts })
    }

    pub fn update_means(&mut self, axis: Axis) {
        let Some(key) = self.means_key(axis).filter(|_| self.may_read_cuts()) else { return };
        let Some(control) = self.cuts.means.begin(&key) else { return };
        let bound = self.preview.bound.clone();
        self.background.with_engine(
            move |engine, _| {
                let MeansKey { series, parts, .. } = &key;
                let share = 1.0 / parts.len() as f64;
                let input = series.pixels()?;
                let part = Region::in_page(series.page.with(Axis::C, parts[0].0), parts[0].1);
                let read = |region: Region, control: &Control| input.read(region, control);
                let before = means(&read, input.info(), part, axis, &control.part(share))?;
                let mut both: Vec<[f64; 2]> = before.into_iter().map(|mean| [mean, f64::NAN]).collect();
                let Some(&(channel, rect)) = parts.get(1) else { return Ok(both) };
                bound.with_result(engine, series, &control, |result| {
                    // A projection has no places to tell apart.
                    if result.info().extent.along(axis) == 1 {
                        return Ok(both);
                    }
                    let part = Region::in_page(series.outline_in(result).page.with(Axis::C, channel), rect);
                    let read = |region: Region, control: &Control| result.read(region, control);
                    let after = means(&read, result.info(), part, axis, &control.part(share))?;
                    for (place, pair) in both.iter_mut().enumerate() {
                        let own = result.page_for(series.page.with(axis, place)).along(axis);
                        if Placement::nearest_through(result.placements(), axis, own) == (axis, place) {
                            pair[1] = after[own];
                        }
                    }
                    Ok(both)
                })
            },
            |state, means| {
                let ended = state.cuts.means.end(means);
                state.show_if_error(ended);
            },
        );
    }
}

type Read<'a> = &'a dyn Fn(Region, &Control) -> Result<Block>;

/// Visits the region's part of each page along the axis.
fn read_along(
    read: Read,
    info: &Info,
    region: Region,
    axis: Axis,
    control: &Control,
    mut visit: impl FnMut(PagePosition, &Plane, Rect),
) -> Result<()> {
    let length = info.extent.along(axis);
    let at_once = (BYTES_AT_ONCE / (info.page_bytes() * region.page_count())).max(1);
    for start in (0..length).step_by(at_once) {
        control.check()?;
        let part = region.with(axis, start..length.min(start + at_once));
        let share = control.part(part.along(axis).len() as f64 / length as f64);
        let block = read(part, &share)?;
        share.finish();
        for page in part.pages() {
            visit(page, block.plane(), block.locate(page, part.rect()));
        }
    }
    Ok(())
}

/// `line` is one pixel thick along `thin`. The slices run down the planes of a row, and across those of a column.
fn cut(read: Read, info: &Info, line: Region, thin: Axis, control: &Control) -> Result<Planes> {
    let slices = info.extent.along(Axis::Z);
    let length = line.rect().area();
    let channels = line.along(Axis::C);
    let mut lines = vec![vec![Vec::new(); slices]; channels.len()];
    read_along(read, info, line, Axis::Z, control, |page, plane, rect| {
        lines[page.c - channels.start][page.z] = plane.patch(rect).values().to_vec();
    })?;
    let mut planes = Planes::new();
    for (channel, lines) in channels.zip(lines) {
        let plane = match thin {
            Axis::Y => Plane::from_fn(Size::new(length, slices), SampleType::F32, |x, z| lines[z][x])?,
            _ => Plane::from_fn(Size::new(slices, length), SampleType::F32, |z, y| lines[z][y])?,
        };
        planes.insert(channel, plane.into());
    }
    Ok(planes)
}

fn means(read: Read, info: &Info, part: Region, axis: Axis, control: &Control) -> Result<Vec<f64>> {
    let mut means = Vec::new();
    read_along(read, info, part, axis, control, |_, plane, rect| {
        let summary = plane.summary_of(rect);
        means.push(if summary.present > 0 { summary.mean() } else { f64::NAN });
    })?;
    Ok(means)
}
