//! The texture for one plane. Only the visible part is drawn, on another thread, so any size shows.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::thread;

use eframe::egui::{self, Color32, ColorImage, Painter, TextureFilter, TextureHandle, TextureOptions, pos2};
use rayon::prelude::*;

use super::display::DisplayWindow;
use crate::picture::{Plane, Rect, reduced};

const MISSING_COLOUR: Color32 = Color32::from_rgb(200, 60, 120);

#[derive(Clone)]
struct Contents {
    plane: Weak<Plane>,
    rect: Rect,
    factor: usize,
    window: DisplayWindow,
}

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        self.plane.ptr_eq(&other.plane)
            && (self.rect, self.factor, self.window) == (other.rect, other.factor, other.window)
    }
}

#[derive(Default)]
pub struct Layer {
    /// With the part of the image that it covers, from 0 to 1 each way. It stays up until the next is ready.
    texture: Option<(TextureHandle, [[f64; 2]; 2])>,
    requested: Option<Contents>,
    drawing: Option<Receiver<(ColorImage, [[f64; 2]; 2])>>,
}

/// Where the whole image lies on the screen, in points. f32 is too coarse for a large image close up.
#[derive(Clone, Copy)]
pub struct ImageOnScreen {
    pub corner: [f64; 2],
    pub size: [f64; 2],
}

impl ImageOnScreen {
    pub fn image_from_screen(self, point: egui::Pos2) -> [f64; 2] {
        [0, 1].map(|axis| (f64::from(point[axis]) - self.corner[axis]) / self.size[axis])
    }

    fn screen_from_image(self, point: [f64; 2]) -> egui::Pos2 {
        let [x, y] = [0, 1].map(|axis| (self.corner[axis] + point[axis] * self.size[axis]) as f32);
        pos2(x, y)
    }
}

impl Layer {
    pub fn paint(&mut self, painter: &Painter, place: ImageOnScreen, plane: &Arc<Plane>, window: DisplayWindow) {
        let context = painter.ctx();
        if let Some((image, covered)) = self.drawing.as_ref().and_then(|drawing| drawing.try_recv().ok()) {
            let options = TextureOptions { magnification: TextureFilter::Nearest, ..TextureOptions::LINEAR };
            (self.texture, self.drawing) = (Some((context.load_texture("layer", image, options), covered)), None);
        }
        if let Some(wanted) = visible(painter, place, plane, window)
            && self.drawing.is_none()
            && self.requested.as_ref() != Some(&wanted)
        {
            let (sender, receiver) = mpsc::channel();
            (self.requested, self.drawing) = (Some(wanted.clone()), Some(receiver));
            let (plane, context) = (plane.clone(), context.clone());
            thread::spawn(move || {
                sender.send(draw(&plane, &wanted)).ok();
                context.request_repaint();
            });
        }
        if let Some((texture, [first, last])) = &self.texture {
            let on_screen = egui::Rect::from_two_pos(place.screen_from_image(*first), place.screen_from_image(*last));
            // A sliver of an image still takes a point.
            let on_screen = egui::Rect::from_min_size(on_screen.min, on_screen.size().max(egui::Vec2::splat(1.0)));
            painter.image(
                texture.id(),
                on_screen,
                egui::Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
                Color32::WHITE,
            );
        }
    }
}

fn visible(painter: &Painter, place: ImageOnScreen, plane: &Arc<Plane>, window: DisplayWindow) -> Option<Contents> {
    let lengths = [plane.size().width, plane.size().height];
    let [first, last] =
        [painter.clip_rect().min, painter.clip_rect().max].map(|corner| place.image_from_screen(corner));
    let shown = [0, 1].map(|axis| (last[axis].min(1.0) - first[axis].max(0.0)) * lengths[axis] as f64);
    let per_screen_pixel = lengths[0] as f64 / (place.size[0] * f64::from(painter.pixels_per_point()));
    let for_texture_limit = shown[0].max(shown[1]) / (painter.ctx().input(|input| input.max_texture_side) - 2) as f64;
    let factor = (per_screen_pixel.floor().max(for_texture_limit.ceil()) as usize).max(1);
    // Whole squares of the same grid keep the picture from shimmering as it is dragged.
    let [columns, rows] = [0, 1].map(|axis| {
        let squares = lengths[axis] as f64 / factor as f64;
        (first[axis] * squares) as usize * factor
            ..((last[axis].min(1.0) * squares).ceil() as usize * factor).min(lengths[axis])
    });
    let rect = Rect::new(columns, rows);
    (rect.area() > 0).then(|| Contents { plane: Arc::downgrade(plane), rect, factor, window })
}

fn draw(plane: &Plane, Contents { rect, factor, window, .. }: &Contents) -> (ColorImage, [[f64; 2]; 2]) {
    let (size, means) = reduced(plane, *rect, *factor);
    let colour = |&mean: &f32| {
        if mean.is_nan() { MISSING_COLOUR } else { Color32::from_gray((window.shade(mean.into()) + 0.5) as u8) }
    };
    let fraction = |x: usize, y: usize| [x as f64 / plane.size().width as f64, y as f64 / plane.size().height as f64];
    let covered = [fraction(rect.x, rect.y), fraction(rect.columns().end, rect.rows().end)];
    (ColorImage::new([size.width, size.height], means.par_iter().map(colour).collect()), covered)
}
