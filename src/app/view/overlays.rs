//! What is drawn over the images: captions, the scale bar, the crosshair, the line and the rectangle.

use eframe::egui::{
    self, Align2, Color32, FontId, Painter, Pos2, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2,
};

use super::canvas::Pane;
use crate::app::frame::Frame;
use crate::app::geometry::Geometry;
use crate::app::state::State;
use crate::figure::ScaleBar;

pub const SPLIT_COLOUR: Color32 = Color32::from_rgb(120, 190, 255);
const MEASURE_COLOUR: Color32 = Color32::from_rgb(255, 215, 60);
const LONGEST_BAR: f64 = 150.0;

/// Legible on any image. Returns where it is.
pub fn caption(painter: &Painter, position: Pos2, anchor: Align2, text: &str) -> Rect {
    let galley = painter.layout_no_wrap(text.into(), FontId::proportional(12.5), Color32::WHITE);
    let rect = anchor.anchor_size(position, galley.size());
    painter.rect_filled(rect.expand2(vec2(5.0, 3.0)), 4.0, Color32::from_black_alpha(175));
    painter.galley(rect.min, galley, Color32::WHITE);
    rect
}

/// A screen reader finds this one too.
pub fn corner_caption(ui: &Ui, area: Rect, corner: Align2, text: &str) {
    let rect = caption(&ui.painter_at(area), corner.pos_in_rect(&area.shrink2(vec2(11.0, 9.0))), corner, text);
    let id = ui.scope_id().with((corner, area.min.x as i32, area.min.y as i32));
    ui.interact(rect, id, Sense::hover()).widget_info(|| WidgetInfo::labeled(egui::Role::Label, true, text));
}

pub fn measures(painter: &Painter, state: &State, pane: Pane) {
    let on_screen = |ends: [[f64; 2]; 2]| ends.map(|end| pane.input.to_screen(end));
    for stroke in [Stroke::new(3.0, Color32::from_black_alpha(150)), Stroke::new(1.5, MEASURE_COLOUR)] {
        if let Some(ends) = state.measuring.line.map(on_screen) {
            painter.line_segment(ends, stroke);
            painter.circle_filled(ends[0], 1.5 + stroke.width, stroke.color);
        }
        if let Some([first, last]) = state.measuring.rectangle.map(on_screen) {
            painter.rect_stroke(Rect::from_two_pos(first, last), 0.0, stroke, StrokeKind::Middle);
        }
    }
}

/// It leaves a gap, so that what it points at can be seen.
pub fn crosshair(painter: &Painter, point: Pos2) {
    const GAP: f32 = 8.0;
    let reach = painter.clip_rect().size().max_elem() + point.distance(painter.clip_rect().center());
    let stroke = Stroke::new(1.0, MEASURE_COLOUR.gamma_multiply(0.7));
    for direction in [Vec2::LEFT, Vec2::RIGHT, Vec2::UP, Vec2::DOWN] {
        painter.line_segment([point + GAP * direction, point + reach * direction], stroke);
    }
}

/// `frame` is where the image with this geometry lies. Without a calibration, the bar counts the input's pixels.
pub fn scale_bar(painter: &Painter, state: &State, geometry: &Geometry, frame: Frame, area: Rect) {
    let Some(input) = &state.input else { return };
    let points_per_pixel = match geometry.calibration {
        Some(_) => frame.lengths()[0] / geometry.size.width as f64,
        None => frame.after(geometry.from_input).lengths()[0] / input.size().width as f64,
    };
    let longest = LONGEST_BAR.min(0.4 * f64::from(area.width()));
    let ScaleBar { length, label } = ScaleBar::fitting(geometry.calibration.as_ref(), longest / points_per_pixel);
    let corner = area.left_bottom() + vec2(8.0, -12.0);
    let bar = Rect::from_min_size(corner, vec2((length * points_per_pixel) as f32, 4.0));
    painter.rect(bar, 0.0, Color32::WHITE, Stroke::new(1.0, Color32::BLACK), StrokeKind::Outside);
    caption(painter, corner + vec2(4.0, -7.0), Align2::LEFT_BOTTOM, &label);
}
