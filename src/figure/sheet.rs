//! A figure that is fitted to a result: which pages it has, how large they are, and what is written on them.

use std::sync::Arc;

use super::drawing::{Drawing, Lettering, WHITE};
use super::labels::stamp;
use super::{
    Arrangement, ChannelStyle, ColourMap, DisplayWindow, Figure, Palette, ScaleBar, Spread, channel_lut, channel_name,
    first_colour_map, has_own_range, is_overlaid, origin_of_channel, pixel_aspect, shortened,
};
use crate::control::Control;
use crate::engine::Processed;
use crate::error::{Error, Result};
use crate::picture::{Axis, Calibration, Info, PagePosition, Plane, Rect, Region, Size};
use crate::source::Source;

/// In pixels, along the longer side. A smaller page is enlarged by a whole number, so that its words can be read.
const LEAST_LABELLED_SIDE: usize = 600;
const LEAST_SIDE_IN_MONTAGE: usize = 240;
const MOST_MOVIE_SIDE: usize = 1920;
const MOST_MONTAGE_SIDE: usize = 6000;
/// Of a longer stack, a montage has so many pages, evenly spread.
const MOST_TILES: usize = 100;
const MOST_NAME_LETTERS: usize = 26;

pub struct Sheet<'a> {
    figure: &'a Figure,
    result: &'a Processed,
    inks: Vec<Ink>,
    /// The pages of a montage or a movie, or else one.
    pub tiles: Vec<Tile>,
    pub tile_size: Size,
}

/// A channel of the result, and how it is drawn.
struct Ink {
    channel: usize,
    palette: Palette,
}

pub struct Tile {
    page: PagePosition,
    /// Otherwise it has all the inks.
    only_ink: Option<usize>,
    stamp: Option<String>,
}

impl<'a> Sheet<'a> {
    pub fn new(figure: &'a Figure, input: &dyn Source, result: &'a Processed, control: &Control) -> Result<Self> {
        let info = result.info();
        let styles = figure.styles_for(info)?;
        let page = figure.page_in(input, result, styles[0].channel, control)?;
        let mut inks = Vec::new();
        for style in styles {
            let palette = figure.palette_for(style, input, result, page, control)?;
            inks.push(Ink { channel: style.channel, palette });
        }
        let tiles = figure.tiles(info, page, inks.len())?;
        let mut sheet = Self { figure, result, inks, tiles, tile_size: info.extent.page_size() };
        sheet.tile_size = sheet.fitting_size();
        Ok(sheet)
    }

    pub fn is_grey(&self) -> bool {
        let [red, green, blue] = self.figure.missing;
        self.inks.iter().all(|ink| ink.palette.is_grey()) && red == green && green == blue
    }

    /// Of a pixel of the figure.
    pub fn calibration(&self) -> Option<Calibration> {
        let info = self.result.info();
        let page = info.extent.page_size();
        let pixel = info.metadata.calibration.as_ref()?;
        let x = pixel.x * (page.width as f64 / self.tile_size.width as f64);
        let y = pixel.y * (page.height as f64 / self.tile_size.height as f64);
        Calibration::new(x, y, &pixel.unit)
    }

    /// Dots per inch tell how large to print, and mostly not how large the subject is.
    fn bar_calibration(&self) -> Option<Calibration> {
        self.calibration().filter(|calibration| self.figure.has_scale_bar && calibration.unit != "inch")
    }

    fn name_of(&self, ink: &Ink) -> Option<String> {
        let info = self.result.info();
        let name = channel_name(info, ink.channel).filter(|_| self.figure.has_names && info.extent.along(Axis::C) > 1);
        name.map(|name| shortened(name, MOST_NAME_LETTERS))
    }

    fn columns(&self) -> usize {
        const MOST_ASPECT_OF_ONE_ROW: f64 = 4.5;
        let count = self.tiles.len();
        let [width, height] = self.page_sides();
        if count as f64 * width <= MOST_ASPECT_OF_ONE_ROW * height {
            return count;
        }
        ((count as f64 * height / width).sqrt().ceil() as usize).min(count)
    }

    /// At true proportions, with the coarser side of its pixels stretched.
    fn page_sides(&self) -> [f64; 2] {
        let info = self.result.info();
        let page = info.extent.page_size();
        let aspect = pixel_aspect(info.metadata.calibration.as_ref());
        [page.width as f64 / aspect.min(1.0), page.height as f64 * aspect.max(1.0)]
    }

    fn fitting_size(&self) -> Size {
        let [width, height] = self.page_sides();
        let longer = width.max(height);
        let is_labelled = self.bar_calibration().is_some()
            || self.tiles[0].stamp.is_some()
            || self.inks.iter().any(|ink| self.name_of(ink).is_some());
        let (least, most) = match self.figure.arrangement {
            Arrangement::Page => (LEAST_LABELLED_SIDE, usize::MAX),
            Arrangement::Movie => (LEAST_LABELLED_SIDE, MOST_MOVIE_SIDE),
            Arrangement::Montage => (LEAST_SIDE_IN_MONTAGE, MOST_MONTAGE_SIDE / self.tiles.len().isqrt()),
        };
        let enlargement = if is_labelled { (least as f64 / longer).ceil() } else { 1.0 };
        let scale = self.figure.width.map_or(enlargement.min(most as f64 / longer), |wanted| wanted as f64 / width);
        let [width, height] = [width, height].map(|length| ((length * scale).round() as usize).max(1));
        Size::new(width, height)
    }

    /// The one page, or the montage, whose last page has the scale bar.
    pub fn draw(&self, control: &Control) -> Result<Drawing> {
        if let [tile] = &self.tiles[..] {
            return self.draw_tile(tile, true, control);
        }
        let Size { width, height } = self.tile_size;
        let gap = (width.max(height) / 80).max(2);
        let columns = self.columns();
        let rows = self.tiles.len().div_ceil(columns);
        let size = Size::new(columns * (width + gap) - gap, rows * (height + gap) - gap);
        let mut montage = Drawing::filled(size, WHITE)?;
        for (index, tile) in self.tiles.iter().enumerate() {
            let drawn = self.draw_tile(tile, index + 1 == self.tiles.len(), control)?;
            montage.paste(&drawn, index % columns * (width + gap), index / columns * (height + gap));
        }
        Ok(montage)
    }

    /// `control` is that of the whole figure.
    pub fn draw_tile(&self, tile: &Tile, has_legend: bool, control: &Control) -> Result<Drawing> {
        let inks = tile.only_ink.map_or(&self.inks[..], |index| &self.inks[index..=index]);
        let mut planes = Vec::new();
        for ink in inks {
            control.check()?;
            let part = control.part(1.0 / (self.tiles.len() * inks.len()) as f64);
            planes.push(read_page(self.result, tile.page.with(Axis::C, ink.channel), &part)?);
            part.finish();
        }
        let planes: Vec<&Plane> = planes.iter().map(|plane| &**plane).collect();
        let palettes: Vec<Palette> = inks.iter().map(|ink| ink.palette.clone()).collect();
        let mut drawing = Drawing::of_planes(self.tile_size, &planes, &palettes, self.figure.missing)?;

        let Size { width, height } = self.tile_size;
        let share = if self.figure.arrangement == Arrangement::Montage { 0.075 } else { 0.045 };
        let lettering = Lettering::new((share * ((width * height) as f32).sqrt()).max(11.0));
        let margin = (0.6 * lettering.height).round();
        if let Some(stamp) = &tile.stamp {
            drawing.write(&lettering, stamp, [margin, margin], WHITE);
        }
        // Where each channel has a tile with its name, their overlay needs none.
        let has_names = if self.tiles[0].only_ink.is_some() { tile.only_ink.is_some() } else { has_legend };
        if has_names {
            let named = inks.iter().filter_map(|ink| Some((self.name_of(ink)?, ink.palette.colours[255])));
            // Beside a stamp, the names start a line lower, so that a long one cannot run into it.
            for (line, (name, colour)) in (usize::from(tile.stamp.is_some())..).zip(named) {
                // Pure blue is too dark to read.
                let colour = colour.map(|part| part.max(90));
                drawing.write(&lettering, &name, [margin, margin + 1.15 * lettering.height * line as f32], colour);
            }
        }
        if let Some(calibration) = self.bar_calibration().filter(|_| has_legend) {
            draw_scale_bar(&mut drawing, &lettering, &calibration, margin as usize);
        }
        Ok(drawing)
    }
}

fn draw_scale_bar(drawing: &mut Drawing, lettering: &Lettering, calibration: &Calibration, margin: usize) {
    let Size { width, height } = drawing.size;
    let bar = ScaleBar::fitting(Some(calibration), 0.3 * width as f64);
    let right = width.saturating_sub(margin);
    let bottom = height.saturating_sub(margin);
    let thickness = (lettering.height / 4.5).round() as usize;
    // A bar that was cut short would tell a wrong length.
    let (Some(left), Some(top)) = (right.checked_sub(bar.length.round() as usize), bottom.checked_sub(thickness))
    else {
        return;
    };
    drawing.bar(Rect::new(left..right, top..bottom));
    let label_width = lettering.width_of(&bar.label);
    let label_left = ((left + right) as f32 - label_width) / 2.0;
    let corner = [label_left.min(right as f32 - label_width), top as f32 - 1.2 * lettering.height];
    drawing.write(lettering, &bar.label, corner, WHITE);
}

fn read_page(result: &Processed, page: PagePosition, control: &Control) -> Result<Arc<Plane>> {
    let region = Region::in_page(page, result.info().extent.page_size().whole());
    Ok(result.read(region, control)?.plane().clone())
}

fn require_place(info: &Info, axis: Axis, place: usize) -> Result<usize> {
    let count = info.extent.along(axis);
    if place < count {
        return Ok(place);
    }
    let noun = info.noun_of(axis);
    Err(Error::Failed(format!("The figure asks for {noun} {}, but the result has only {count}.", place + 1)))
}

impl Figure {
    /// What a montage or a movie of this result goes through. A single page goes through nothing.
    pub fn axis_in(&self, info: &Info) -> Option<Axis> {
        let wanted = match self.along {
            _ if self.arrangement == Arrangement::Page => return None,
            Some(Axis::T) if info.has_unnamed_axis() && info.extent.along(Axis::T) == 1 => vec![Axis::Z],
            Some(axis) => vec![axis],
            None => vec![Axis::T, Axis::Z, Axis::C],
        };
        wanted.into_iter().find(|&axis| info.extent.along(axis) > 1)
    }

    fn styles_for(&self, info: &Info) -> Result<Vec<ChannelStyle>> {
        for style in &self.channels {
            require_place(info, Axis::C, style.channel)?;
        }
        if !self.channels.is_empty() {
            return Ok(self.channels.clone());
        }
        let has_each = self.axis_in(info) == Some(Axis::C);
        let count = if has_each || is_overlaid(info) { info.extent.along(Axis::C) } else { 1 };
        Ok((0..count).map(|channel| ChannelStyle { channel, ..ChannelStyle::default() }).collect())
    }

    fn page_in(&self, input: &dyn Source, result: &Processed, c: usize, control: &Control) -> Result<PagePosition> {
        let info = result.info();
        let wishes = [(Axis::Z, self.slice), (Axis::T, self.frame)];
        let mut page = PagePosition::default();
        if wishes.iter().any(|&(axis, wish)| wish.is_none() && info.extent.along(axis) > 1) {
            let channel = origin_of_channel(result.placements(), c).unwrap_or(0);
            page = result.page_for(Spread::of_channel(input, channel, &control.part(0.0))?.page_with_content);
        }
        for (axis, wish) in wishes {
            if let Some(place) = wish {
                page = page.with(axis, require_place(info, axis, place)?);
            }
        }
        Ok(page)
    }

    /// One range holds for all the pages, so that a change of brightness shows.
    fn palette_for(
        &self,
        style: ChannelStyle,
        input: &dyn Source,
        result: &Processed,
        page: PagePosition,
        control: &Control,
    ) -> Result<Palette> {
        let info = result.info();
        let origin = origin_of_channel(result.placements(), style.channel);
        let shares_range = !has_own_range(result.has_new_range(), result.placements());
        let unmetered = control.part(0.0);
        let (black, white) = match (style.range, origin) {
            (Some(range), _) => range,
            (None, Some(origin)) if shares_range => {
                let window =
                    Spread::of_channel(input, origin, &unmetered)?.first_window(&input.info().metadata, origin);
                (window.black, window.white)
            }
            (None, _) => {
                let plane = read_page(result, page.with(Axis::C, style.channel), &unmetered)?;
                let window = Spread::of_plane(&plane).first_window(&info.metadata, style.channel);
                (window.black, window.white)
            }
        };
        let inverted = style.is_inverted.unwrap_or(info.metadata.shown_inverted);
        let first_map = origin.map_or(ColourMap::Grey, |origin| first_colour_map(input.info(), origin));
        let colours = style.map.unwrap_or(first_map).colours(channel_lut(info, style.channel));
        Ok(Palette { window: DisplayWindow { black, white, inverted }, stretch: self.stretch, colours })
    }

    fn tiles(&self, info: &Info, page: PagePosition, ink_count: usize) -> Result<Vec<Tile>> {
        let interval = self.interval.or(info.metadata.interval);
        let tile = |page: PagePosition, stamped: Axis, only_ink: Option<usize>| {
            let has_stamp = self.has_stamp && info.extent.along(stamped) > 1;
            Tile { page, only_ink, stamp: has_stamp.then(|| stamp(info, stamped, page.along(stamped), interval)) }
        };
        if self.arrangement == Arrangement::Page {
            return Ok(vec![tile(page, Axis::T, None)]);
        }
        let Some(axis) = self.axis_in(info) else {
            let what = if self.arrangement == Arrangement::Movie { "movie" } else { "montage" };
            let noun = self.along.map_or("page", Axis::noun);
            return Err(Error::Failed(format!("A {what} needs several {noun}s, but the result has only one.")));
        };
        if axis == Axis::C {
            let mut tiles: Vec<Tile> = (0..ink_count).map(|index| tile(page, Axis::T, Some(index))).collect();
            if is_overlaid(info) && ink_count > 1 {
                tiles.push(tile(page, Axis::T, None));
            }
            return Ok(tiles);
        }
        let length = info.extent.along(axis);
        let count = if self.arrangement == Arrangement::Montage { length.min(MOST_TILES) } else { length };
        Ok((0..count).map(|index| tile(page.with(axis, index * (length - 1) / (count - 1)), axis, None)).collect())
    }
}
