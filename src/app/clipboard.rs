//! Images to and from the clipboard, which holds 8-bit colour.

use std::path::PathBuf;

use eframe::egui::{Color32, ColorImage};
use rayon::prelude::*;

use super::display::Painting;
use super::source::Source;
use super::state::{Message, State};
use super::typed_path::typed_path;
use crate::error::Error;
use crate::figure::blend;

const MOST_COPIED_PIXELS: usize = 1 << 28;

impl State {
    pub fn copy_as_shown(&mut self) {
        let Some(result) = self.current_result() else { return };
        let size = result.outline.info.extent.page_size();
        let Painting { planes, palettes, missing } = self.painting(&result.planes, Some(&result.outline));
        if size.area() > MOST_COPIED_PIXELS {
            return self.show_if_error(Err(Error::Failed(format!(
                "{size} pixels are too many for the clipboard. Export them instead."
            ))));
        }
        self.background.spawn(move |outbox| {
            let colour = |index: usize| {
                let value_in = |channel: usize| planes[channel].value(index % size.width, index / size.width);
                let [red, green, blue] = blend(&palettes, value_in).unwrap_or(missing);
                Color32::from_rgb(red, green, blue)
            };
            let pixels = (0..size.area()).into_par_iter().map(colour).collect();
            let image = ColorImage::new([size.width, size.height], pixels);
            outbox.send(|state| {
                state.context.copy_image(image);
                state.message = Some(Message::Done("Copied the result as it is shown, in 8 bits.".into(), Vec::new()));
            });
        });
    }

    pub fn paste_image(&mut self, image: &ColorImage) {
        let is_grey = image.pixels().iter().all(|colour| colour.r() == colour.g() && colour.g() == colour.b());
        let (magic, channels) = if is_grey { ("P5", 1) } else { ("P6", 3) };
        let mut file = format!("{magic} {} {} 255\n", image.width(), image.height()).into_bytes();
        file.extend(image.pixels().iter().flat_map(|colour| colour.to_srgba_unmultiplied().into_iter().take(channels)));
        self.add_sources(vec![Source::pasted(file)]);
    }

    /// Text that names files opens them.
    pub fn paste_text(&mut self, text: &str) {
        let paths: Vec<PathBuf> = text.lines().map(typed_path).collect();
        match paths.iter().all(|path| path.is_absolute()) {
            true => self.open(paths),
            false => {
                self.show_if_error(Err(Error::Failed("The clipboard holds neither an image nor a file's path.".into())))
            }
        }
    }
}
