//! The texture for one page's channels. Only the visible part is drawn, so any size shows.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::thread;

use eframe::egui::{self, Color32, ColorImage, Mesh, Painter, TextureHandle, TextureOptions, epaint::Vertex, pos2};
use rayon::prelude::*;

use crate::app::display::Painting;
use crate::app::frame::Frame;
use crate::figure::{Palette, Rgb, blend};
use crate::picture::{Corners, Plane, Rect, Size, reduced};

/// So many pixels are read within the frame that needs them. More are left to another thread.
const MOST_PIXELS_AT_ONCE: f64 = 9e6;

/// A part of some planes, in cells that are each a pixel of the screen, or of the planes where those are larger.
#[derive(Clone)]
struct Grid {
    planes: Vec<Weak<Plane>>,
    cells: Rect,
    cell_size: [f64; 2],
    covered: Corners,
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.planes.iter().map(Weak::as_ptr).eq(other.planes.iter().map(Weak::as_ptr))
            && (self.cells, self.cell_size) == (other.cells, other.cell_size)
    }
}

/// For each plane, the mean in each cell.
type Means = (Grid, Vec<Vec<f32>>);

#[derive(Default)]
pub struct Layer {
    /// They stay up until the next are ready.
    means: Option<Means>,
    texture: Option<TextureHandle>,
    /// What the texture was coloured with. It is None when the means are newer.
    colouring: Option<(Vec<Palette>, Rgb)>,
    reducing: Option<Receiver<Means>>,
}

impl Layer {
    pub fn paint(&mut self, painter: &Painter, frame: Frame, painting: &Painting) {
        if let Some(done) = self.reducing.as_ref().and_then(|reducing| reducing.try_recv().ok()) {
            self.take_means(done);
        }
        let Some(wanted) = visible(painter, frame, &painting.planes) else { return };
        if self.reducing.is_none() && self.means.as_ref().is_none_or(|(grid, _)| *grid != wanted) {
            self.reduce(painter.ctx(), painting.planes.clone(), wanted);
        }
        let Some((grid, means)) = &self.means else { return };
        let colouring = Some((painting.palettes.clone(), painting.missing));
        // Means of other channels than these palettes' keep their colours until the right ones are there.
        if self.colouring != colouring && means.len() == painting.palettes.len() {
            let colour = |cell: usize| {
                let blended = blend(&painting.palettes, |channel| means[channel][cell].into());
                let [red, green, blue] = blended.unwrap_or(painting.missing);
                Color32::from_rgb(red, green, blue)
            };
            let pixels = (0..grid.cells.area()).into_par_iter().with_min_len(1 << 14).map(colour).collect();
            let image = ColorImage::new([grid.cells.width, grid.cells.height], pixels);
            self.texture = Some(painter.ctx().load_texture("layer", image, TextureOptions::NEAREST));
            self.colouring = colouring;
        }
        let (Some(texture), Some(_)) = (&self.texture, &self.colouring) else { return };
        let frame = frame.part(grid.covered);
        let mut mesh = Mesh::with_texture(texture.id());
        for corner in [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]] {
            let uv = pos2(corner[0] as f32, corner[1] as f32);
            mesh.vertices.push(Vertex { pos: frame.to_screen(corner), uv, color: Color32::WHITE });
        }
        mesh.indices = vec![0, 1, 2, 2, 1, 3];
        painter.add(mesh);
    }

    fn take_means(&mut self, means: Means) {
        *self = Self { means: Some(means), ..Self::default() };
    }

    fn reduce(&mut self, context: &egui::Context, planes: Vec<Arc<Plane>>, grid: Grid) {
        let pixels = (planes.len() * grid.cells.area()) as f64 * grid.cell_size[0] * grid.cell_size[1];
        let work = move || {
            let means = planes.iter().map(|plane| reduced(plane, grid.cells, grid.cell_size)).collect();
            (grid, means)
        };
        if pixels <= MOST_PIXELS_AT_ONCE {
            return self.take_means(work());
        }
        let context = context.clone();
        let (sender, receiver) = mpsc::channel();
        self.reducing = Some(receiver);
        thread::spawn(move || {
            sender.send(work()).ok();
            context.request_repaint();
        });
    }
}

/// The cells start at the plane's corner wherever it is dragged, which keeps the picture from shimmering.
fn visible(painter: &Painter, frame: Frame, planes: &[Arc<Plane>]) -> Option<Grid> {
    let plane = planes.first()?;
    let lengths = [plane.size().width, plane.size().height].map(|length| length as f64);
    let screen = painter.clip_rect().size().max_elem() * painter.pixels_per_point();
    let per_texel = f64::from(screen / (painter.ctx().input(|input| input.max_texture_side) - 4) as f32).max(1.0);
    let on_screen = frame.lengths().map(|length| length * f64::from(painter.pixels_per_point()) / per_texel);
    // Rounding errors must not turn 1:1 into a reduction.
    let counts =
        [0, 1].map(|axis| if on_screen[axis] + 1e-3 >= lengths[axis] { lengths[axis] } else { on_screen[axis] });
    let grid = Size::new(counts[0].ceil() as usize, counts[1].ceil() as usize);
    let in_grid =
        |point: [f64; 2]| [point[0] * counts[0] / grid.width as f64, point[1] * counts[1] / grid.height as f64];
    let cells = grid.covering(frame.seen_through(painter.clip_rect()).map(in_grid));
    let fraction = |x: usize, y: usize| [x as f64 / counts[0], y as f64 / counts[1]];
    let covered = [fraction(cells.x, cells.y), fraction(cells.columns().end, cells.rows().end)];
    let cell_size = [0, 1].map(|axis| lengths[axis] / counts[axis]);
    (cells.area() > 0).then(|| Grid { planes: planes.iter().map(Arc::downgrade).collect(), cells, cell_size, covered })
}
