use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Padding, Plane, Rect, Size};

/// Something that is known of many pixels, and can be put together from what is known of their parts.
pub trait Reducer: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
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

    /// Its share of a sample of `total` pixels, which leaves out padding. That is all of them, if there are no more.
    pub fn sample_pixels(&self, total: usize) -> Vec<f32> {
        let Some(padding) = Padding::find(self.plane, self.rect) else { return Vec::new() };
        let inside = padding.inside;
        let mut values = Vec::new();
        let mut row = (inside.y, padding.data_in_row(inside.y));
        for index in self.indices(inside.area(), total) {
            let x = inside.x + index % inside.width;
            let y = inside.y + index / inside.width;
            if row.0 != y {
                row = (y, padding.data_in_row(y));
            }
            let value = self.plane.value(x, y);
            if value.is_finite() && row.1.contains(&x) {
                values.push(value as f32);
            }
        }
        values
    }

    /// Its share of a sample of `total` cells of a grid, each row by row. None has padding or a missing pixel.
    pub fn sample_cells(&self, cell: Size, total: usize) -> Vec<Vec<f64>> {
        let Some(padding) = Padding::find(self.plane, self.rect) else { return Vec::new() };
        let inside = padding.inside;
        let cells_across = inside.width / cell.width;
        let mut cells = Vec::new();
        for index in self.indices(cells_across * (inside.height / cell.height), total) {
            let x = inside.x + index % cells_across * cell.width;
            let y = inside.y + index / cells_across * cell.height;
            let is_in_data = |y: usize| {
                let data = padding.data_in_row(y);
                data.start <= x && x + cell.width <= data.end
            };
            let patch = self.plane.patch(Rect::new(x..x + cell.width, y..y + cell.height));
            if is_in_data(y) && is_in_data(y + cell.height - 1) && patch.values().iter().all(|value| value.is_finite())
            {
                cells.push(patch.values().to_vec());
            }
        }
        cells
    }

    /// Chooses its share of `total` from so many things, in order.
    fn indices(&self, available: usize, total: usize) -> impl Iterator<Item = usize> {
        let count = (self.rect.area() * total).div_ceil(self.of_pixels).min(available);
        let mut random = fastrand::Rng::with_seed(self.seed);
        // One comes from each of so many equal runs, which also reads memory in order.
        (0..count).map(move |run| random.usize(run * available / count..(run + 1) * available / count))
    }
}
