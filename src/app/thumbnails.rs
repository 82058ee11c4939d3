//! Small pictures of a file's images.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use eframe::egui::{Color32, ColorImage, TextureHandle, TextureOptions};

use super::state::State;
use crate::error::Result;
use crate::figure::{ColourMap, DisplayWindow, Palette, Spread, Stretch};
use crate::formats::Picture;
use crate::picture::{Axis, PagePosition, Size, reduced};

/// In pixels, along the longer side.
const SIDE: usize = 96;

#[derive(Default)]
pub struct Thumbnails {
    picture: Weak<Picture>,
    /// By image. One that cannot be read has none, and tells why when it is chosen.
    made: HashMap<usize, Option<TextureHandle>>,
    is_busy: bool,
}

impl State {
    /// For an image of the file that is shown. They are made one at a time, as they come into view.
    pub fn thumbnail(&mut self, image: usize) -> Option<TextureHandle> {
        let picture = self.input.as_ref()?.picture.clone();
        let thumbnails = &mut self.thumbnails;
        let own = Arc::downgrade(&picture);
        if !thumbnails.picture.ptr_eq(&own) {
            thumbnails.picture = own.clone();
            thumbnails.made.clear();
        }
        if !thumbnails.made.contains_key(&image) && !thumbnails.is_busy {
            thumbnails.is_busy = true;
            self.background.compute(
                move |_| draw(&picture, image),
                move |state, drawn| {
                    state.thumbnails.is_busy = false;
                    let load = |drawn| state.context.load_texture("thumbnail", drawn, TextureOptions::LINEAR);
                    if state.thumbnails.picture.ptr_eq(&own) {
                        state.thumbnails.made.insert(image, drawn.ok().map(load));
                    }
                },
            );
        }
        thumbnails.made.get(&image)?.clone()
    }
}

fn draw(picture: &Picture, image: usize) -> Result<ColorImage> {
    let info = &picture.images()[image];
    let page = PagePosition { z: info.extent.along(Axis::Z) / 2, ..PagePosition::default() };
    let plane = match picture.read_overview(image, page, 4 * SIDE)? {
        Some(overview) => Arc::new(overview),
        None => picture.read_page(image, page)?.plane().clone(),
    };
    let Size { width, height } = plane.size();
    let [columns, rows] = [width, height].map(|length| (length * SIDE / width.max(height)).max(1));
    let cell_size = [width as f64 / columns as f64, height as f64 / rows as f64];
    let (black, white) = Spread::of_plane(&plane).bulk;
    let window = DisplayWindow { black, white, inverted: info.metadata.shown_inverted };
    let palette = Palette { window, stretch: Stretch::Linear, colours: ColourMap::Grey.colours(None) };
    let shade = |mean: f32| Color32::from_gray(palette.colour(mean.into()).unwrap_or_default()[0]);
    let pixels = reduced(&plane, Size::new(columns, rows).whole(), cell_size).into_iter().map(shade).collect();
    Ok(ColorImage::new([columns, rows], pixels))
}
