//! The texture for one plane. Only the visible part is drawn, so any size shows.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::thread;

use eframe::egui::{self, Color32, ColorImage, Mesh, Painter, TextureHandle, TextureOptions, epaint::Vertex, pos2};
use rayon::prelude::*;

use crate::app::display::Palette;
use crate::app::frame::Frame;
use crate::picture::{Corners, Plane, Rect, Size, reduced};

/// So many pixels are read within the frame that needs them. More are left to another thread.
const MOST_PIXELS_AT_ONCE: f64 = 3e6;

/// A part of a plane, in cells that are each a pixel of the screen, or of the plane where those are larger.
#[derive(Clone)]
struct Grid {
    plane: Weak<Plane>,
    cells: Rect,
    cell_size: [f64; 2],
    covered: Corners,
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.plane.ptr_eq(&other.plane) && (self.cells, self.cell_size) == (other.cells, other.cell_size)
    }
}

#[derive(Default)]
pub struct Layer {
    /// They stay up until the next are ready.
    means: Option<(Grid, Vec<f32>)>,
    texture: Option<(TextureHandle, Palette)>,
    reducing: Option<Receiver<(Grid, Vec<f32>)>>,
}

impl Layer {
    pub fn paint(&mut self, painter: &Painter, frame: Frame, plane: &Arc<Plane>, palette: Palette) {
        if let Some(done) = self.reducing.as_ref().and_then(|reducing| reducing.try_recv().ok()) {
            *self = Self { means: Some(done), ..Self::default() };
        }
        let is_new =
            |wanted: &Grid| self.reducing.is_none() && self.means.as_ref().is_none_or(|(grid, _)| grid != wanted);
        if let Some(grid) = visible(painter, frame, plane).filter(is_new) {
            self.reduce(painter.ctx(), plane.clone(), grid);
        }
        let Some((grid, means)) = &self.means else { return };
        self.texture.take_if(|(_, drawn_with)| *drawn_with != palette);
        let (texture, _) = self.texture.get_or_insert_with(|| {
            let colour = palette.colourer();
            let pixels = means.par_iter().with_min_len(1 << 14).map(|&mean| colour(mean.into())).collect();
            let image = ColorImage::new([grid.cells.width, grid.cells.height], pixels);
            (painter.ctx().load_texture("layer", image, TextureOptions::NEAREST), palette)
        });
        let (mut mesh, frame) = (Mesh::with_texture(texture.id()), frame.part(grid.covered));
        for corner in [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]] {
            let uv = pos2(corner[0] as f32, corner[1] as f32);
            mesh.vertices.push(Vertex { pos: frame.to_screen(corner), uv, color: Color32::WHITE });
        }
        mesh.indices = vec![0, 1, 2, 2, 1, 3];
        painter.add(mesh);
    }

    fn reduce(&mut self, context: &egui::Context, plane: Arc<Plane>, grid: Grid) {
        let is_quick = grid.cells.area() as f64 * grid.cell_size[0] * grid.cell_size[1] <= MOST_PIXELS_AT_ONCE;
        let work = move || (grid.clone(), reduced(&plane, grid.cells, grid.cell_size));
        if is_quick {
            *self = Self { means: Some(work()), ..Self::default() };
            return;
        }
        let (context, (sender, receiver)) = (context.clone(), mpsc::channel());
        self.reducing = Some(receiver);
        thread::spawn(move || {
            sender.send(work()).ok();
            context.request_repaint();
        });
    }
}

/// The cells start at the plane's corner wherever it is dragged, which keeps the picture from shimmering.
fn visible(painter: &Painter, frame: Frame, plane: &Arc<Plane>) -> Option<Grid> {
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
    (cells.area() > 0).then(|| Grid { plane: Arc::downgrade(plane), cells, cell_size, covered })
}
