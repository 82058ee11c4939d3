//! Where each pixel of a result lies in its page of the input. It is the Rust side of `kernels/page_map.h`.

use std::sync::Arc;

use super::TileLaunches;
use crate::opencl::Argument;
use crate::picture::{Axis, Match, Motion, PagePosition, Patch, Rect, Region, Size};

/// Places are whole numbers of these parts of a pixel, so that every device and every tile finds the same pixels.
const PARTS: i64 = 1 << 32;
/// Only so many steps between two pixels are told apart, which an f32 holds exactly.
const FRACTIONS: i64 = 1 << 16;

/// A place in the input along one axis.
#[derive(Clone, Copy)]
pub struct Place(i64);

impl Place {
    /// The pixel at or before it.
    pub fn whole(self) -> isize {
        self.0.div_euclid(PARTS) as isize
    }

    /// Of the way to the next pixel.
    pub fn fraction(self) -> f64 {
        (self.0.rem_euclid(PARTS) / (PARTS / FRACTIONS)) as f64 / FRACTIONS as f64
    }

    pub fn nearest(self) -> isize {
        Self(self.0 + PARTS / 2).whole()
    }
}

/// Each pair is along x and along y of the input.
#[derive(Clone, Copy)]
pub struct PageMap {
    origin: [i64; 2],
    per_column: [i64; 2],
    per_row: [i64; 2],
    /// It is added to every value.
    lift: f32,
}

impl PageMap {
    /// `motion` takes places of the result to the input. A pixel of the result is `pixel` of the input's across and down.
    pub fn new(motion: Motion, input: Size, output: Size, pixel: [f64; 2]) -> Self {
        let middle = |size: Size| [size.width, size.height].map(|length| (length - 1) as f64 / 2.0);
        let in_parts = |place: [f64; 2]| place.map(|pixels| (pixels * PARTS as f64).round() as i64);
        let turn = Motion::turn(motion.radians).mover();
        let corner = motion.mover()([0, 1].map(|axis| -middle(output)[axis] * pixel[axis]));
        // Half a step makes `fraction` round to the nearest.
        let origin = [0, 1].map(|axis| corner[axis] + middle(input)[axis] + 0.5 / FRACTIONS as f64);
        Self {
            origin: in_parts(origin),
            per_column: in_parts(turn([pixel[0], 0.0])),
            per_row: in_parts(turn([0.0, pixel[1]])),
            lift: 0.0,
        }
    }

    pub fn place_of(&self, x: usize, y: usize) -> [Place; 2] {
        [0, 1].map(|axis| Place(self.origin[axis] + x as i64 * self.per_column[axis] + y as i64 * self.per_row[axis]))
    }
}

#[derive(Clone)]
pub struct PageMaps {
    /// Of a page of the input.
    pub input: Size,
    /// The axis along which the pages have different maps. With none, one serves them all.
    axis: Option<Axis>,
    /// A page that has none is missing.
    maps: Arc<[Option<PageMap>]>,
}

impl PageMaps {
    pub fn alike(input: Size, map: PageMap) -> Self {
        Self { input, axis: None, maps: [Some(map)].into() }
    }

    /// Brings each frame onto the first, on a grid of the size `output`. It can also bring their backgrounds to their mean.
    pub fn of_frames(
        axis: Axis,
        matches: &[Option<Match>],
        [input, output]: [Size; 2],
        levels_background: bool,
    ) -> Self {
        let pixel = [input.width as f64 / output.width as f64, input.height as f64 / output.height as f64];
        let rises: Vec<f64> = matches.iter().flatten().map(|found| found.rise).collect();
        let mean_rise = rises.iter().sum::<f64>() / rises.len() as f64;
        let map = |found: Match| PageMap {
            lift: if levels_background { (mean_rise - found.rise) as f32 } else { 0.0 },
            ..PageMap::new(found.motion, input, output, pixel)
        };
        Self { input, axis: Some(axis), maps: matches.iter().map(|found| found.map(map)).collect() }
    }

    /// A part of a page of the result, given the input's value at any place.
    pub fn resample(&self, page: PagePosition, output: Rect, value: impl Fn([Place; 2]) -> f64 + Sync) -> Patch {
        let map = self.of_page(page);
        Patch::from_fn(output, |x, y| {
            map.map_or(f64::NAN, |map| value(map.place_of(x as usize, y as usize)) + f64::from(map.lift))
        })
    }

    pub fn largest_lift(&self) -> f64 {
        self.maps.iter().flatten().map(|map| f64::from(map.lift.abs())).fold(0.0, f64::max)
    }

    pub fn of_page(&self, page: PagePosition) -> Option<&PageMap> {
        self.maps[self.axis.map_or(0, |axis| page.along(axis))].as_ref()
    }

    fn within(&self, region: Region) -> &[Option<PageMap>] {
        &self.maps[self.axis.map_or(0..1, |axis| region.along(axis))]
    }

    /// What it takes to read so many pixels to either side of each place, along each axis.
    pub fn needs(&self, output: Region, reach: isize) -> Region {
        let rect = output.rect();
        let right = rect.columns().end - 1;
        let bottom = rect.rows().end - 1;
        let corners = [(rect.x, rect.y), (right, rect.y), (rect.x, bottom), (right, bottom)];
        let places = self.within(output).iter().flatten().flat_map(|map| corners.map(|(x, y)| map.place_of(x, y)));
        let span = |axis: usize, length: usize| {
            let wholes = places.clone().map(|place| place[axis].whole());
            let inside = |place: isize| place.clamp(0, length as isize - 1) as usize;
            inside(wholes.clone().min().unwrap_or(0) + 1 - reach)..inside(wholes.max().unwrap_or(0) + reach) + 1
        };
        output.with_rect(Rect::new(span(0, self.input.width), span(1, self.input.height)))
    }

    pub fn is_inside(&self, [x, y]: [Place; 2]) -> bool {
        (0..self.input.width as isize).contains(&x.nearest()) && (0..self.input.height as isize).contains(&y.nearest())
    }

    /// The maps of these pages, which count from the first pixel of the tile's target.
    pub fn table(&self, tile: &mut TileLaunches, pages: Region) -> Argument {
        let target = tile.target.rect();
        let entry = |map: &Option<PageMap>| match map {
            Some(map) => [
                map.place_of(target.x, target.y).map(|place| place.0),
                map.per_column,
                map.per_row,
                [1, map.lift.to_bits().into()],
            ],
            None => [[0; 2]; 4],
        };
        tile.table(&self.within(pages).iter().map(entry).collect::<Vec<_>>())
    }

    /// For a kernel that takes the `MAP_PARAMETERS`, and then `last`.
    pub fn launch(&self, tile: &mut TileLaunches, kernel: &str, last: Argument) {
        let source = tile.source.rect();
        let page = Argument::int4([source.x, source.y, self.input.width, self.input.height]);
        let whole = tile.target;
        let Some(axis) = self.axis.filter(|&axis| whole.region.along(axis).len() > 1) else {
            let arguments = [self.table(tile, whole.region), Argument::Int(0), page, last];
            return tile.launch_over_blocks(kernel, &arguments);
        };
        for run in whole.region.parts(whole.region.extent().with(axis, TileLaunches::MOST_PAGES)) {
            tile.target = whole.cut_to(run);
            let arguments = [self.table(tile, run), Argument::Int(1), page, last];
            tile.launch_along(axis, kernel, &arguments);
        }
    }
}
