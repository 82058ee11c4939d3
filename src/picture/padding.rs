//! Flat padding is what lies around the data in one value: a border, the corners of a turned image, or the outside of a
//! round field of view. Statistics leave it out.

use std::ops::Range;

use super::{Plane, Rect, with_sample};

/// Noise makes shorter runs of one value by itself.
const LEAST_RUN: usize = 16;

pub struct Padding<'a> {
    plane: &'a Plane,
    /// What is left without the rows and columns that are all padding.
    pub inside: Rect,
    /// The value that fills a corner of that, if one does.
    corner_value: Option<f64>,
}

impl<'a> Padding<'a> {
    /// None if all of the rectangle has one value.
    pub fn find(plane: &'a Plane, rect: Rect) -> Option<Self> {
        let row = |y: usize| Rect::new(rect.columns(), y..y + 1);
        let top = border_width(plane, rect.rows().map(row))?;
        let bottom = border_width(plane, (rect.y + top..rect.rows().end).rev().map(row)).unwrap_or(0);
        let rows = rect.y + top..rect.rows().end - bottom;
        let column = |x: usize| Rect::new(x..x + 1, rows.clone());
        let left = border_width(plane, rect.columns().map(column))?;
        let right = border_width(plane, (rect.x + left..rect.columns().end).rev().map(column)).unwrap_or(0);
        let inside = Rect::new(rect.x + left..rect.columns().end - right, rows);
        Some(Self { plane, inside, corner_value: corner_value(plane, inside) })
    }

    pub fn is_rectangular(&self) -> bool {
        self.corner_value.is_none()
    }

    /// The columns of a row of `inside` that lie between the padding at its ends.
    pub fn data_in_row(&self, y: usize) -> Range<usize> {
        let Some(value) = self.corner_value else { return self.inside.columns() };
        with_sample!(self.plane.sample_type(), T => {
            let row = &self.plane.samples::<T>()[y * self.plane.size().width..][self.inside.columns()];
            let first = row.iter().position(|&sample| f64::from(sample) != value).unwrap_or(0);
            let end = row.iter().rposition(|&sample| f64::from(sample) != value).map_or(0, |last| last + 1);
            self.inside.x + first..self.inside.x + end
        })
    }
}

/// How many of these rows or columns, from the first, are a border. None if all of them are.
fn border_width(plane: &Plane, lines: impl Iterator<Item = Rect>) -> Option<usize> {
    let mut border_value = None;
    for (index, line) in lines.enumerate() {
        let Some(value) = flat_value(plane, line) else { return Some(index) };
        let border_value = *border_value.get_or_insert(value);
        if !is_same(value, border_value) {
            // Flat lines of several values are a picture of their own, such as a ramp.
            return Some(if border_value.is_finite() { 0 } else { index });
        }
    }
    None
}

fn corner_value(plane: &Plane, rect: Rect) -> Option<f64> {
    if rect.width < LEAST_RUN || rect.height < LEAST_RUN {
        return None;
    }
    let ends = |range: Range<usize>, length: usize| [range.start..range.start + length, range.end - length..range.end];
    for [width, height] in [[LEAST_RUN, 1], [1, LEAST_RUN]] {
        for rows in ends(rect.rows(), height) {
            for columns in ends(rect.columns(), width) {
                let value = flat_value(plane, Rect::new(columns, rows.clone()));
                if value.is_some_and(f64::is_finite) {
                    return value;
                }
            }
        }
    }
    None
}

fn flat_value(plane: &Plane, line: Rect) -> Option<f64> {
    if line.area() < LEAST_RUN {
        return None;
    }
    let first = plane.value(line.x, line.y);
    let is_flat = line.rows().all(|y| line.columns().all(|x| is_same(plane.value(x, y), first)));
    is_flat.then_some(first)
}

/// All missing pixels are alike.
fn is_same(first: f64, second: f64) -> bool {
    first == second || !first.is_finite() && !second.is_finite()
}
