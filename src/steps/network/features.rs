use crate::picture::{Extent, Placement, Rect, Size};

/// An image with several values for each pixel. A row of pixels is stored as a row for each.
#[derive(Clone, Copy)]
pub struct Features {
    pub size: Size,
    pub count: usize,
}

impl Features {
    /// The rows that hold these pixels.
    pub fn stored(self, pixels: Rect) -> Rect {
        Rect { y: pixels.y * self.count, height: pixels.height * self.count, ..pixels }
    }

    /// The pixels that these stored rows belong to.
    pub fn pixels(self, stored: Rect) -> Rect {
        Rect::new(stored.columns(), stored.y / self.count..stored.rows().end.div_ceil(self.count))
    }

    /// Of an operation that makes an image of this size from these features, whose pages are those of `input`.
    pub fn placement(self, input: Extent, size: Size) -> Placement {
        Placement::stretched(input.with_page_size(self.size), input.with_page_size(size))
    }
}
