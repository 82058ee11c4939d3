//! A volume's page, with the XZ plane below it and the YZ plane beside it, all at true proportions.

use eframe::egui::{self, Align2, CursorIcon, Pos2, Rect, Sense, Ui, Vec2, pos2, vec2};

use super::canvas::Pane;
use super::layer::Layer;
use super::navigation::{is_pressed, navigate, within};
use super::overlays::{self, corner_caption};
use crate::app::cuts::PlaneKey;
use crate::app::frame::Frame;
use crate::app::geometry::Geometry;
use crate::app::state::State;
use crate::picture::Axis;

const GAP: f32 = 6.0;
/// In points. The planes of a thinner volume still have this much room to be clicked in.
const LEAST_THICKNESS: f32 = 44.0;

#[derive(Default)]
pub struct PlanesView {
    page: Layer,
    /// XZ and YZ.
    cuts: [Layer; 2],
}

/// How the slices lie along a side pane.
struct Depth {
    count: usize,
    slice: usize,
    /// In widths of a pixel.
    length: f64,
    /// Scanners count slices towards the head, which belongs at the top.
    runs_up: bool,
}

impl PlanesView {
    /// It shows the result, unless that is no volume or the user asks for the original.
    pub fn show(&mut self, ui: &mut Ui, state: &mut State, area: Rect, wants_original: bool) {
        let Some(input) = state.input.clone() else { return };
        let result = state.preview.result.as_ref().filter(|_| state.has_steps() && !wants_original);
        let outline = result.map(|result| result.outline.clone()).filter(|it| it.info.extent.along(Axis::Z) > 1);
        let geometry = match &outline {
            Some(outline) => Geometry::of_result(outline, input.size()),
            None => state.input_geometry().expect("there is an input"),
        };
        let info = outline.as_ref().map_or(input.info(), |outline| &outline.info);
        let count = info.extent.along(Axis::Z);
        let spacing = geometry.calibration.as_ref().and_then(|pixel| Some(pixel.z? / pixel.x));
        let depth = Depth {
            count,
            slice: outline.as_ref().map_or(input.position.z, |outline| outline.page.z),
            length: count as f64 * spacing.unwrap_or(1.0),
            runs_up: input.is_medical(),
        };

        let [page_area, below, beside] = lay_out(area.shrink(GAP), geometry.lengths(), depth.length);
        let response = ui.allocate_rect(page_area, Sense::click_and_drag());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, "Canvas"));
        let pane = Pane::new(&mut state.camera, &geometry, page_area, ui.pixels_per_point());
        navigate(ui, state, &response, [pane; 2]);
        let pane = Pane::new(&mut state.camera, &geometry, page_area, ui.pixels_per_point());
        state.camera.region = [[0.0; 2], [1.0; 2]];

        let size = geometry.size;
        let point = geometry.from_input.map(state.measuring.crosshair.unwrap_or([0.5; 2]));
        let pixel = [(0, size.width), (1, size.height)]
            .map(|(axis, length)| ((point[axis] * length as f64) as usize).min(length - 1));
        let middle = [(pixel[0] as f64 + 0.5) / size.width as f64, (pixel[1] as f64 + 0.5) / size.height as f64];
        let crosshair = pane.result.to_screen(middle);
        state.update_planes(outline.is_some(), pixel);

        let painter = ui.painter_at(page_area);
        let painting = match (&outline, &state.preview.result) {
            (Some(outline), Some(result)) => state.painting(&result.planes, Some(outline)),
            _ => state.painting(&input.planes, None),
        };
        self.page.paint(&painter, pane.result, &painting);
        overlays::measures(&painter, state, pane);
        overlays::crosshair(&painter, crosshair);
        overlays::scale_bar(&painter, state, &geometry, pane.result, page_area);
        let side = match (state.has_steps(), &outline) {
            (false, _) => "",
            (true, Some(_)) => "  After",
            (true, None) => "  Before",
        };
        corner_caption(ui, page_area, Align2::LEFT_TOP, &format!("XY{side}"));
        if spacing.is_none() {
            corner_caption(ui, area, Align2::RIGHT_TOP, "The slices' spacing is not known");
        }

        let points_per_pixel = pane.result.lengths()[0] / size.width as f64;
        // In each side pane, the slices run along this axis of the screen.
        for (index, name, side_area, along) in [(0, "XZ", below, 1), (1, "YZ", beside, 0)] {
            let frame = depth.frame(pane.result, side_area, along, points_per_pixel);
            let painter = ui.painter_at(side_area);
            let cut = state.cuts.planes[index].latest();
            let is_of_this = |key: &PlaneKey| {
                key.is_of_result == outline.is_some() && state.request().is_some_and(|it| it.is_same_image(&key.volume))
            };
            match cut.filter(|(key, _)| is_of_this(key)) {
                Some((_, planes)) => {
                    self.cuts[index].paint(&painter, frame, &state.painting(planes, outline.as_deref()))
                }
                None => drop(painter.rect_filled(side_area, 0.0, ui.visuals().extreme_bg_color)),
            }
            let mut mark = crosshair;
            mark[along] = frame.to_screen([(depth.slice as f64 + 0.5) / count as f64; 2])[along];
            overlays::crosshair(&painter, mark);
            corner_caption(ui, side_area, Align2::LEFT_TOP, name);

            let response = ui.allocate_rect(side_area, Sense::click_and_drag()).on_hover_cursor(CursorIcon::Crosshair);
            response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, format!("{name} plane")));
            if let Some(pointer) = response.interact_pointer_pos().filter(|_| is_pressed(ui, &response)) {
                state.cuts.resume();
                let mut on_page = pointer;
                on_page[along] = crosshair[along];
                state.measuring.crosshair = Some(within(pane, on_page));
                let slice = ((frame.to_image(pointer)[along] * count as f64) as usize).min(count - 1);
                match outline {
                    Some(_) => state.go_to_result_slice(slice),
                    None => state.go_to_place(Axis::Z, slice),
                }
                ui.ctx().request_repaint();
            }
        }
    }
}

impl Depth {
    /// The plane shares the page's other axis. Where it is too deep for its pane, it slides with the slice.
    fn frame(&self, page: Frame, area: Rect, along: usize, points_per_pixel: f64) -> Frame {
        let is_reversed = self.runs_up && along == 1;
        let length = self.length * points_per_pixel;
        let room = f64::from(area.size()[along]) - length;
        let progress = self.slice as f64 / (self.count - 1) as f64;
        let share = match room < 0.0 {
            true if is_reversed => 1.0 - progress,
            true => progress,
            false => 0.5,
        };
        let start = f64::from(area.min[along]) + share * room;
        let mut corners = [page.map([0.0; 2]), page.map([1.0; 2])];
        corners[usize::from(is_reversed)][along] = start;
        corners[usize::from(!is_reversed)][along] = start + length;
        Frame::spanning(corners)
    }
}

/// The panes of the page, of XZ and of YZ, as large as fits, in the middle of the area.
fn lay_out(area: Rect, [width, height]: [f64; 2], depth: f64) -> [Rect; 3] {
    let page = vec2(width as f32, height as f32);
    let room = area.size() - Vec2::splat(GAP);
    let scale = (room / (page + Vec2::splat(depth as f32))).min_elem();
    let thickness = (scale * depth as f32).max(LEAST_THICKNESS);
    let page = (page * scale.min(((room - Vec2::splat(thickness)) / page).min_elem())).max(Vec2::splat(16.0));
    let corner: Pos2 = (area.center() - (page + Vec2::splat(GAP + thickness)) / 2.0).round();
    let page = Rect::from_min_size(corner, page);
    let below = Rect::from_min_size(pos2(page.left(), page.bottom() + GAP), vec2(page.width(), thickness));
    let beside = Rect::from_min_size(pos2(page.right() + GAP, page.top()), vec2(thickness, page.height()));
    [page, below, beside]
}
