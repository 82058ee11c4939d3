use super::{Plane, Rect};

/// Something that is known of many pixels, and can be put together from what is known of their parts.
pub trait Reducer: Default + Send + Sync + 'static {
    /// Whether a sample of a large image will do, and not every pixel.
    const IS_SAMPLED: bool;

    fn of(swatch: &Swatch) -> Self;

    /// Parts are merged in a fixed order.
    fn merged(self, other: Self) -> Self;
}

/// A rectangle of one page, which a reducer looks at.
pub struct Swatch<'a> {
    pub plane: &'a Plane,
    pub rect: Rect,
    /// How many pixels all the swatches have together.
    pub of_pixels: usize,
    /// It differs from swatch to swatch, and is the same in every run.
    pub seed: u64,
}

impl<'a> Swatch<'a> {
    pub fn of_plane(plane: &'a Plane) -> Self {
        Self { plane, rect: plane.size().whole(), of_pixels: plane.size().area(), seed: 0 }
    }

    /// Its share of a sample of `total` pixels, as places in the plane. That is all of them, if there are no more.
    pub fn sample(&self, total: usize) -> Vec<[usize; 2]> {
        let area = self.rect.area();
        let count = (area * total).div_ceil(self.of_pixels).min(area);
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut places = Vec::with_capacity(count);
        // One comes from each of so many equal runs, which also reads memory in order.
        for run in 0..count {
            let index = random.usize(run * area / count..(run + 1) * area / count);
            places.push([self.rect.x + index % self.rect.width, self.rect.y + index / self.rect.width]);
        }
        places
    }
}
