//! Writes a figure, whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::drawing::Drawing;
use super::sheet::Sheet;
use super::{Arrangement, Figure};
use crate::control::Control;
use crate::engine::{Processed, Report};
use crate::error::{Error, Result};
use crate::formats::{Caused, Format, IfTaken, Output, write_atomically_with};
use crate::picture::{Block, Info, Metadata, PagePosition, Plane, SampleType};
use crate::source::Source;
use crate::steps::Recipe;

const JPEG_QUALITY: u8 = 95;
/// How quickly a GIF's 256 colours are chosen, from 1 for the closest to 30 for the quickest.
const GIF_SPEED: i32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum FigureFormat {
    Png,
    Gif,
    Tiff,
    Jpeg,
    /// A format for data, which takes a figure that is grey.
    Grey,
}

impl FigureFormat {
    /// The format that the name asks for, if that can hold such a figure.
    pub fn of(path: &Path, arrangement: Arrangement) -> Result<Self> {
        let is_gif = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gif"));
        let format = match Format::for_output(path).map(|format| format.name) {
            _ if is_gif => Some(Self::Gif),
            Ok("PNG") => Some(Self::Png),
            _ if arrangement == Arrangement::Movie => None,
            Ok("TIFF") => Some(Self::Tiff),
            Ok("JPEG") => Some(Self::Jpeg),
            Ok(_) => Some(Self::Grey),
            Err(_) => None,
        };
        let endings = if arrangement == Arrangement::Movie { ".png or .gif" } else { ".png, .tif, .jpg or .gif" };
        format.ok_or_else(|| Error::Usage(format!("Cannot write {}: its name must end in {endings}.", path.display())))
    }
}

impl Figure {
    /// `result` is what `recipe` makes of `input`. The report is that of the last page.
    pub fn save(
        &self,
        input: &dyn Source,
        result: &Processed,
        recipe: &Recipe,
        path: &Path,
        overwrite: bool,
        control: &Control,
    ) -> Result<Report> {
        let format = FigureFormat::of(path, self.arrangement)?;
        IfTaken::replace_if(overwrite).check(path)?;
        let sheet = Sheet::new(self, input, result, control)?;
        if format == FigureFormat::Grey && !sheet.is_grey() {
            let advice = "give it a name that ends in .png, .tif, .jpg or .gif";
            return Err(Error::Usage(format!("{} cannot hold the figure's colours: {advice}.", path.display())));
        }
        if self.arrangement == Arrangement::Movie {
            let frames = sheet.tiles.iter().map(|tile| sheet.draw_tile(tile, true, control));
            write_atomically_with(path, overwrite, |file| match format {
                FigureFormat::Gif => write_gif(file, frames, self.frames_per_second),
                _ => write_animated_png(file, &sheet, frames, self.frames_per_second),
            })?;
            return Ok(result.report());
        }

        let drawing = sheet.draw(control)?;
        let mut history = result.info().metadata.history.clone();
        history.push(result.report().history(recipe));
        let metadata = Metadata { calibration: sheet.calibration(), history, ..Metadata::default() };
        match format {
            FigureFormat::Gif => write_atomically_with(path, overwrite, |file| write_gif(file, [Ok(drawing)], 1.0))?,
            _ if sheet.is_grey() => write_as_image(path, overwrite, &drawing, metadata, true)?,
            FigureFormat::Tiff => write_atomically_with(path, overwrite, |file| write_tiff(file, &drawing))?,
            FigureFormat::Jpeg => write_atomically_with(path, overwrite, |file| write_jpeg(file, &drawing))?,
            _ => write_as_image(path, overwrite, &drawing, metadata, false)?,
        }
        Ok(result.report())
    }
}

/// Through the formats' own writers, which keep its calibration and its history.
fn write_as_image(path: &Path, overwrite: bool, drawing: &Drawing, metadata: Metadata, is_grey: bool) -> Result<()> {
    let size = drawing.size;
    let info = Info { extent: size.into(), sample_type: SampleType::U8, metadata };
    let output = Output::create(path, &[info], overwrite)?;
    if is_grey {
        let shades = Plane::from_fn(size, SampleType::U8, |x, y| drawing.pixels[y * size.width + x][0].into())?;
        output.write(0, &Block::of_page(PagePosition::default(), shades.into()))?;
    } else {
        output.write_in_colour(drawing.pixels.as_flattened())?;
    }
    output.publish().map(drop)
}

fn write_tiff(file: &mut BufWriter<File>, drawing: &Drawing) -> Caused<()> {
    let width = drawing.size.width.try_into()?;
    let height = drawing.size.height.try_into()?;
    let mut encoder = tiff::encoder::TiffEncoder::new(file)?;
    Ok(encoder.write_image::<tiff::encoder::colortype::RGB8>(width, height, drawing.pixels.as_flattened())?)
}

fn write_jpeg(file: impl Write, drawing: &Drawing) -> Caused<()> {
    let [width, height] = short_sides(drawing)?;
    let encoder = jpeg_encoder::Encoder::new(file, JPEG_QUALITY);
    Ok(encoder.encode(drawing.pixels.as_flattened(), width, height, jpeg_encoder::ColorType::Rgb)?)
}

fn short_sides(drawing: &Drawing) -> std::result::Result<[u16; 2], &'static str> {
    let short = |side: usize| u16::try_from(side).or(Err("its format holds at most 65,535 pixels a side"));
    Ok([short(drawing.size.width)?, short(drawing.size.height)?])
}

fn write_gif(file: impl Write, frames: impl IntoIterator<Item = Result<Drawing>>, per_second: f64) -> Caused<()> {
    let mut frames = frames.into_iter();
    let first = frames.next().expect("a figure has a page")?;
    let [width, height] = short_sides(&first)?;
    let mut encoder = gif::Encoder::new(file, width, height, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    for drawing in [Ok(first)].into_iter().chain(frames) {
        let mut frame = gif::Frame::from_rgb_speed(width, height, drawing?.pixels.as_flattened(), GIF_SPEED);
        frame.delay = (100.0 / per_second).round() as u16;
        encoder.write_frame(&frame)?;
    }
    encoder.into_inner()?;
    Ok(())
}

fn write_animated_png(
    file: impl Write,
    sheet: &Sheet,
    frames: impl Iterator<Item = Result<Drawing>>,
    per_second: f64,
) -> Caused<()> {
    let mut encoder = png::Encoder::new(file, sheet.tile_size.width.try_into()?, sheet.tile_size.height.try_into()?);
    let is_grey = sheet.is_grey();
    encoder.set_color(if is_grey { png::ColorType::Grayscale } else { png::ColorType::Rgb });
    encoder.set_compression(png::Compression::Fast);
    encoder.set_animated(sheet.tiles.len().try_into()?, 0)?;
    encoder.set_frame_delay((1000.0 / per_second).round() as u16, 1000)?;
    let mut writer = encoder.write_header()?;
    for drawing in frames {
        let pixels = drawing?.pixels;
        if is_grey {
            writer.write_image_data(&pixels.iter().map(|colour| colour[0]).collect::<Vec<u8>>())?;
        } else {
            writer.write_image_data(pixels.as_flattened())?;
        }
    }
    Ok(writer.finish()?)
}
