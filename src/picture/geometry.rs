use std::fmt;
use std::ops::Range;

/// Two corners of a part of an image, from 0 to 1 each way.
pub type Corners = [[f64; 2]; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub fn area(self) -> usize {
        self.width * self.height
    }

    /// The pixels that the part between these corners touches.
    pub fn covering(self, [first, last]: Corners) -> Rect {
        let covered = |axis: usize, length: usize| {
            let place = |fraction: f64| fraction.clamp(0.0, 1.0) * length as f64;
            let start = place(first[axis].min(last[axis]));
            let end = place(first[axis].max(last[axis]));
            start as usize..end.ceil() as usize
        };
        Rect::new(covered(0, self.width), covered(1, self.height))
    }

    /// The pixels whose middles lie between these corners.
    pub fn nearest_rect(self, [first, last]: Corners) -> Rect {
        let covered = |axis: usize, length: usize| {
            let edge = |fraction: f64| (fraction.clamp(0.0, 1.0) * length as f64).round() as usize;
            edge(first[axis].min(last[axis]))..edge(first[axis].max(last[axis]))
        };
        Rect::new(covered(0, self.width), covered(1, self.height))
    }

    pub fn corners_of(self, rect: Rect) -> Corners {
        let fraction = |x: usize, y: usize| [x as f64 / self.width as f64, y as f64 / self.height as f64];
        [fraction(rect.x, rect.y), fraction(rect.columns().end, rect.rows().end)]
    }

    pub fn whole(self) -> Rect {
        Rect::new(0..self.width, 0..self.height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} x {}", self.width, self.height)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Rect {
    pub fn new(columns: Range<usize>, rows: Range<usize>) -> Self {
        Self { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() }
    }

    pub fn columns(self) -> Range<usize> {
        self.x..self.x + self.width
    }

    pub fn rows(self) -> Range<usize> {
        self.y..self.y + self.height
    }

    pub fn size(self) -> Size {
        Size::new(self.width, self.height)
    }

    pub fn area(self) -> usize {
        self.size().area()
    }

    /// Wider by `margin` on every side, as far as an image of size `bounds` reaches.
    pub fn grown(self, margin: usize, bounds: Size) -> Self {
        let grow = |range: Range<usize>, end: usize| range.start.saturating_sub(margin)..(range.end + margin).min(end);
        Self::new(grow(self.columns(), bounds.width), grow(self.rows(), bounds.height))
    }
}
