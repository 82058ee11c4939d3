//! A picture in 8-bit colour, and the bars and words that are put on it.

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use rayon::prelude::*;

use super::{Palette, Rgb, blend};
use crate::error::Result;
use crate::picture::{Plane, Rect, Size, reduced, require_memory};

pub const WHITE: Rgb = [255; 3];
const BLACK: Rgb = [0; 3];
/// The font is light, so each letter is drawn again at this share of its height to every side.
const BOLDNESS: f32 = 0.022;
/// So far reaches the dark rim that keeps letters legible on a bright image.
const RIM: f32 = 0.075;

pub struct Drawing {
    pub size: Size,
    pub pixels: Vec<Rgb>,
}

/// Letters of one height, in pixels.
pub struct Lettering {
    font: FontRef<'static>,
    pub height: f32,
}

impl Drawing {
    pub fn filled(size: Size, colour: Rgb) -> Result<Self> {
        require_memory(3 * size.area() as u64, || format!("A figure of {size} pixels"))?;
        Ok(Self { size, pixels: vec![colour; size.area()] })
    }

    /// Each pixel has the mean of those that it covers in each plane.
    pub fn of_planes(size: Size, planes: &[&Plane], palettes: &[Palette], missing: Rgb) -> Result<Self> {
        const BAND_ROWS: usize = 64;
        let mut drawing = Self::filled(size, missing)?;
        let page = planes[0].size();
        let cell_size = [page.width as f64 / size.width as f64, page.height as f64 / size.height as f64];
        drawing.pixels.par_chunks_mut(BAND_ROWS * size.width).enumerate().for_each(|(band, pixels)| {
            let top = band * BAND_ROWS;
            let cells = Rect::new(0..size.width, top..top + pixels.len() / size.width);
            let means: Vec<Vec<f32>> = planes.iter().map(|plane| reduced(plane, cells, cell_size)).collect();
            for (index, pixel) in pixels.iter_mut().enumerate() {
                *pixel = blend(palettes, |channel| means[channel][index].into()).unwrap_or(missing);
            }
        });
        Ok(drawing)
    }

    pub fn paste(&mut self, other: &Self, left: usize, top: usize) {
        for (y, row) in other.pixels.chunks_exact(other.size.width).enumerate() {
            self.pixels[(top + y) * self.size.width + left..][..row.len()].copy_from_slice(row);
        }
    }

    /// It is white, with a dark rim of one pixel.
    pub fn bar(&mut self, rect: Rect) {
        for (rect, colour) in [(rect.grown(1, self.size), BLACK), (rect, WHITE)] {
            for y in rect.rows() {
                self.pixels[y * self.size.width..][rect.columns()].fill(colour);
            }
        }
    }

    /// `corner` is the text's top left one. What does not fit is left out.
    pub fn write(&mut self, lettering: &Lettering, text: &str, corner: [f32; 2], colour: Rgb) {
        for (reach, colour) in [(RIM, BLACK), (BOLDNESS, colour)] {
            for direction in 0..8 {
                let (down, across) = (direction as f32 * std::f32::consts::FRAC_PI_4).sin_cos();
                let distance = reach * lettering.height;
                let start = [corner[0] + across * distance, corner[1] + down * distance];
                for glyph in lettering.glyphs(text, start) {
                    self.draw_glyph(lettering, glyph, colour);
                }
            }
        }
    }

    fn draw_glyph(&mut self, lettering: &Lettering, glyph: Glyph, colour: Rgb) {
        let Some(outline) = lettering.font.outline_glyph(glyph) else { return };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let x = usize::try_from(corner.x as i64 + i64::from(x)).unwrap_or(usize::MAX);
            let y = usize::try_from(corner.y as i64 + i64::from(y)).unwrap_or(usize::MAX);
            if x < self.size.width && y < self.size.height {
                for (part, wanted) in self.pixels[y * self.size.width + x].iter_mut().zip(colour) {
                    let change = coverage.min(1.0) * (f32::from(wanted) - f32::from(*part));
                    *part = (f32::from(*part) + change).round() as u8;
                }
            }
        });
    }
}

impl Lettering {
    pub fn new(height: f32) -> Self {
        Self { font: FontRef::try_from_slice(epaint_default_fonts::UBUNTU_LIGHT).expect("it is a font"), height }
    }

    pub fn width_of(&self, text: &str) -> f32 {
        text.chars().map(|letter| self.advance(letter)).sum()
    }

    fn advance(&self, letter: char) -> f32 {
        self.font.as_scaled(self.height).h_advance(self.font.glyph_id(letter)) + BOLDNESS * self.height
    }

    fn glyphs(&self, text: &str, [mut x, top]: [f32; 2]) -> Vec<Glyph> {
        let baseline = top + self.font.as_scaled(self.height).ascent();
        let mut glyphs = Vec::new();
        for letter in text.chars() {
            glyphs.push(self.font.glyph_id(letter).with_scale_and_position(self.height, point(x, baseline)));
            x += self.advance(letter);
        }
        glyphs
    }
}
