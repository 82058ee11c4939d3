//! The image of a bead or a star, on its way to being a PSF.

use std::array;

use crate::picture::{DEVIATION_PER_MEDIAN, cubic, quantile};
use crate::steps::fourier::{Xyz, index_in, places};

/// A smaller image has no room for any background around its bead.
const LEAST_RADIUS_WITH_BACKGROUND: usize = 4;
/// Where values still fall by more than this share over the last quarter of the way out, they are the bead's own.
const MOST_FALL_OF_BACKGROUND: f64 = 0.25;
/// A value so many deviations above the background stands by itself. Fainter ones are judged with their neighbours.
const CERTAIN_DEVIATIONS: f64 = 4.0;
const NEIGHBOURHOOD_RADIUS: usize = 2;
/// The centre is that of the light above this share of the peak.
const CORE_LEVEL: f64 = 0.2;

pub struct Bead {
    pub size: Xyz,
    /// In the order of memory.
    pub values: Vec<f64>,
}

#[derive(Default)]
pub struct Background {
    pub level: f64,
    pub deviation: f64,
}

impl Bead {
    pub fn at(&self, place: Xyz) -> f64 {
        self.values[index_in(self.size, place)]
    }

    /// The places within these distances of one, as far as the image reaches.
    fn around(&self, place: Xyz, radii: Xyz) -> impl Iterator<Item = Xyz> + use<> {
        let first: Xyz = array::from_fn(|axis| place[axis].saturating_sub(radii[axis]));
        let size = array::from_fn(|axis| (place[axis] + radii[axis] + 1).min(self.size[axis]) - first[axis]);
        places(size).map(move |offset| array::from_fn(|axis| first[axis] + offset[axis]))
    }

    /// A hot pixel is higher, but its neighbours are not.
    pub fn peak(&self) -> Xyz {
        let least = self.values.iter().copied().fold(f64::INFINITY, f64::min);
        let light_around = |place: Xyz| self.around(place, [1, 1, 0]).map(|near| self.at(near) - least).sum::<f64>();
        let brightest = places(self.size).map(|place| (place, light_around(place))).max_by(|a, b| a.1.total_cmp(&b.1));
        let near_brightest = self.around(brightest.expect("an image has pixels").0, [1, 1, 0]);
        near_brightest.max_by(|&a, &b| self.at(a).total_cmp(&self.at(b))).expect("a place is around itself")
    }

    /// It is measured at the rim of the slices near the focus, where a widefield cone is narrowest.
    pub fn background(&self, peak: Xyz) -> Background {
        let [width, height, _] = self.size;
        if width.min(height) / 2 < LEAST_RADIUS_WITH_BACKGROUND {
            return Background::default();
        }
        let ring = |inset: usize| -> Vec<f64> {
            let is_on_ring = |&[x, y, _]: &Xyz| x.min(y).min(width - 1 - x).min(height - 1 - y) == inset;
            self.around(peak, [width, height, 1]).filter(is_on_ring).map(|place| self.at(place)).collect()
        };
        let rim = ring(0);
        let level = quantile(rim.clone(), 0.5);
        let deviation = DEVIATION_PER_MEDIAN * quantile(rim.iter().map(|value| (value - level).abs()).collect(), 0.5);
        let fall = quantile(ring(width.min(height) / 8), 0.5) - level;
        let is_flat = fall <= (MOST_FALL_OF_BACKGROUND * level.abs()).max(deviation / 2.0);
        if is_flat { Background { level, deviation } } else { Background::default() }
    }

    /// Merely cutting noise off at the background would leave a glow that, over a whole stack, outweighs the bead.
    /// A hot pixel, which stands alone, would put a ghost beside every object.
    pub fn cleared_of(&self, Background { level, deviation }: Background, peak: Xyz) -> Self {
        let is_faint = |place: Xyz| self.at(place) - level <= CERTAIN_DEVIATIONS * deviation;
        let is_alone = |place: Xyz| self.around(place, [1, 1, 0]).all(|near| near == place || is_faint(near));
        let cleared = |place: Xyz| {
            if deviation == 0.0 || place == peak || !is_faint(place) && !is_alone(place) {
                return (self.at(place) - level).max(0.0);
            }
            let near = self.around(place, [NEIGHBOURHOOD_RADIUS, NEIGHBOURHOOD_RADIUS, 0]);
            let faint = near.filter(|&near| is_faint(near)).map(|near| self.at(near) - level);
            let (sum, count) = faint.fold((0.0, 0.0), |(sum, count): (f64, f64), value| (sum + value, count + 1.0));
            if sum > CERTAIN_DEVIATIONS * deviation * count.sqrt() { sum / count } else { 0.0 }
        };
        Self { size: self.size, values: places(self.size).map(cleared).collect() }
    }

    /// To a fraction of a pixel. Only the core that holds the peak counts, and not another bead's.
    pub fn centre(&self, peak: Xyz) -> [f64; 3] {
        let level = CORE_LEVEL * self.at(peak);
        let mut is_taken = vec![false; self.values.len()];
        let mut pending = vec![peak];
        let mut moments = [0.0; 3];
        let mut total = 0.0;
        while let Some(place) = pending.pop() {
            let height = self.at(place) - level;
            if height <= 0.0 || std::mem::replace(&mut is_taken[index_in(self.size, place)], true) {
                continue;
            }
            total += height;
            for (moment, at) in moments.iter_mut().zip(place) {
                *moment += height * at as f64;
            }
            pending.extend(self.around(place, [1; 3]));
        }
        moments.map(|moment| moment / total)
    }

    /// With `centre` in the middle of an axis, along which the new pixels are `pixel` times as long as the old.
    pub fn resampled(&self, axis: usize, centre: f64, pixel: f64, radius: usize) -> Self {
        let mut size = self.size;
        size[axis] = 2 * radius + 1;
        let widening = pixel.max(1.0);
        let taps_of = |index: usize| -> Vec<(usize, f64)> {
            let middle = centre + (index as f64 - radius as f64) * pixel;
            let distances = (0..self.size[axis]).map(|input| (input, (input as f64 - middle).abs() / widening));
            distances
                .filter(|&(_, distance)| distance < 2.0)
                .map(|(input, distance)| (input, cubic(distance, 0.0, 0.5)))
                .collect()
        };
        let taps: Vec<Vec<(usize, f64)>> = (0..size[axis]).map(taps_of).collect();
        let value = |mut place: Xyz| {
            let mut sum = 0.0;
            for &(input, weight) in &taps[place[axis]] {
                place[axis] = input;
                sum += weight * self.at(place);
            }
            sum
        };
        Self { size, values: places(size).map(value).collect() }
    }
}
