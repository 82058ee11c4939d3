//! Before and after at one physical scale. The original is laid down as the result is, so that features line up.

use eframe::egui::{self, Align2, CursorIcon, Key, Painter, Rect, Sense, Stroke, Ui, vec2};

use super::layer::Layer;
use super::navigation::navigate;
use super::overlays::{self, caption, corner_caption};
use super::planes_view::PlanesView;
use super::{invitation, readout};
use crate::app::frame::{Camera, Frame};
use crate::app::geometry::Geometry;
use crate::app::measuring::Tool;
use crate::app::paging::View;
use crate::app::settings::Mode;
use crate::app::source::Source;
use crate::app::state::State;
use crate::error::Error;
use crate::figure::brief;

#[derive(Default)]
pub struct Canvas {
    /// From the middle, as a share of the width.
    split: f32,
    before: Layer,
    before_part: Layer,
    after: Layer,
    after_part: Layer,
    planes: PlanesView,
    /// With the number of its image.
    source: Option<(Source, usize)>,
}

/// Where one of the images is drawn.
#[derive(Clone, Copy)]
pub struct Pane {
    pub area: Rect,
    pub result: Frame,
    pub input: Frame,
}

impl Pane {
    pub fn new(camera: &mut Camera, geometry: &Geometry, area: Rect, pixels_per_point: f32) -> Self {
        let result = camera.frame(geometry.lengths(), area, pixels_per_point);
        Self { area, result, input: result.after(geometry.from_input) }
    }
}

impl Canvas {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State) {
        let source = state.input.as_ref().map(|input| (input.source.clone(), input.image));
        if self.source != source {
            let title = source.as_ref().map_or("Greyscope".into(), |(it, _)| format!("{} - Greyscope", it.name()));
            ui.ctx().send_viewport_cmd(egui::ViewportCommand::Title(title));
            *self = Self { source, ..Self::default() };
        }
        let area = ui.max_rect();
        let is_held =
            ui.input(|input| input.key_down(Key::B) && input.modifiers.is_none()) && !ui.ctx().text_edit_focused();
        match state.geometry() {
            Some(_) if state.view == View::Planes => self.planes.show(ui, state, area, is_held),
            Some(geometry) => self.panes(ui, state, area, &geometry, is_held),
            None => invitation::show(ui, state),
        }
        if let Some(text) = readout::at_pointer(state) {
            corner_caption(ui, area, Align2::RIGHT_BOTTOM, &text);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_filled(area, 0.0, ui.visuals().selection.bg_fill.gamma_multiply(0.5));
            caption(ui.painter(), area.center(), Align2::CENTER_CENTER, "Drop to open");
        }
    }

    fn panes(&mut self, ui: &mut Ui, state: &mut State, area: Rect, geometry: &Geometry, is_held: bool) {
        let response = ui.allocate_rect(area, Sense::click_and_drag());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, "Canvas"));
        let has_result = state.preview.result.is_some() || state.preview.visible_part.is_some();
        let has_after = has_result && state.has_steps() && !is_held;
        // A result that is cut across the input's pages shares no point with them.
        let is_apart = state.preview.outline.as_ref().is_some_and(|outline| !outline.keeps_page_plane());
        let mode = if is_apart && state.layout.mode == Mode::Split { Mode::SideBySide } else { state.layout.mode };
        let is_side_by_side = mode == Mode::SideBySide && has_after;
        let (left, right) = area.split_left_right_at_fraction(match mode {
            _ if !has_after => 1.0,
            Mode::Split => 0.5 + self.split,
            Mode::SideBySide => 0.5,
            Mode::After => 0.0,
        });
        let pixels_per_point = ui.pixels_per_point();
        let Some(input_geometry) = state.input_geometry() else { return };
        let lay_out = |state: &mut State| {
            let areas = if is_side_by_side { [left, right] } else { [area, area] };
            let mut panes = areas.map(|area| Pane::new(&mut state.camera, geometry, area, pixels_per_point));
            if is_apart {
                panes[0] = Pane::new(&mut Camera::default(), &input_geometry, areas[0], pixels_per_point);
            }
            panes
        };
        let panes = lay_out(state);
        navigate(ui, state, &response, panes);
        let panes = lay_out(state);
        state.camera.region = panes[1].result.seen_through(panes[1].area);
        state.camera.input_region = panes[0].input.seen_through(panes[0].area);
        if is_apart && ui.ctx().pointer_hover_pos().is_some_and(|pointer| right.contains(pointer)) {
            state.measuring.pointer = None;
        }

        if left.width() > 0.0 {
            let painter = ui.painter_at(left);
            self.paint_before(&painter, state, panes[0]);
            overlays::measures(&painter, state, panes[0]);
            corner_caption(ui, left, Align2::LEFT_TOP, &before_title(state, has_result));
        }
        if right.width() > 0.0 {
            let painter = ui.painter_at(right);
            self.paint_after(&painter, state, panes[1], geometry);
            if !is_apart {
                overlays::measures(&painter, state, panes[1]);
            }
            corner_caption(ui, right, Align2::RIGHT_TOP, &after_title(state, geometry));
        } else if let Some(reason) = why_no_result(state).filter(|_| !has_result) {
            corner_caption(ui, area, Align2::RIGHT_TOP, reason);
        }
        let measured = if is_apart && has_after { right } else { area };
        match is_apart && !has_after {
            true => overlays::scale_bar(&ui.painter_at(area), state, &input_geometry, panes[0].result, area),
            false => overlays::scale_bar(&ui.painter_at(measured), state, geometry, panes[1].result, measured),
        }
        if left.width() > 0.0 && right.width() > 0.0 {
            self.divider(ui, state, left, area, !is_side_by_side);
        }
    }

    fn divider(&mut self, ui: &Ui, state: &State, left: Rect, area: Rect, is_movable: bool) {
        let stroke = Stroke::new(1.5, overlays::SPLIT_COLOUR);
        ui.painter().vline(left.right(), area.y_range(), stroke);
        if is_movable {
            ui.painter().circle(left.right_center(), 7.0, ui.visuals().window_fill, stroke);
            let height = if state.measuring.tool == Tool::Pan { area.height() } else { 14.0 };
            let handle = Rect::from_center_size(left.right_center(), vec2(14.0, height));
            let handle = ui.interact(handle, ui.scope_id().with("split"), Sense::drag());
            self.split = (self.split + handle.drag_delta().x / area.width()).clamp(-0.49, 0.49);
            handle.on_hover_cursor(CursorIcon::ResizeHorizontal);
        }
    }

    fn paint_before(&mut self, painter: &Painter, state: &State, pane: Pane) {
        let (Some(input), Some(planes)) = (&state.input, state.before_planes()) else { return };
        self.before.paint(painter, pane.input, &state.painting(planes, None));
        match &state.preview.input_part {
            Some(part) => {
                let frame = pane.input.part(input.size().corners_of(part.rect));
                self.before_part.paint(painter, frame, &state.painting(&part.planes, None));
            }
            None => self.before_part = Layer::default(),
        }
    }

    fn paint_after(&mut self, painter: &Painter, state: &State, pane: Pane, geometry: &Geometry) {
        let lies_alike = state.input.as_ref().zip(state.preview.result.as_ref()).is_some_and(|(input, result)| {
            Geometry::of_result(&result.outline, input.size()).from_input == geometry.from_input
        });
        let part = state.preview.visible_part.as_ref();
        let is_hidden = part.is_some_and(|part| {
            let seen = geometry.size.covering(pane.result.seen_through(painter.clip_rect()));
            seen.columns().all(|x| part.rect.columns().contains(&x))
                && seen.rows().all(|y| part.rect.rows().contains(&y))
        });
        match state.after_painting().filter(|_| lies_alike) {
            Some(_) if is_hidden => {}
            Some(painting) => self.after.paint(painter, pane.result, &painting),
            None => self.after = Layer::default(),
        }
        match part.zip(state.preview.outline.as_ref()) {
            Some((part, outline)) => {
                let frame = pane.result.part(geometry.size.corners_of(part.rect));
                self.after_part.paint(painter, frame, &state.painting(&part.planes, Some(outline)));
            }
            None => self.after_part = Layer::default(),
        }
    }
}

fn before_title(state: &State, has_result: bool) -> String {
    let size = state.input.as_ref().map(|input| input.size().to_string()).unwrap_or_default();
    let is_projected = state.preview.result.as_ref().is_some_and(|result| result.projected_input.is_some());
    let projection = if is_projected { ", projected" } else { "" };
    match state.has_steps() {
        true => format!("Before  {size}{projection}{}", if has_result { range_note(state, 0) } else { String::new() }),
        false => format!("{size}{projection}"),
    }
}

fn after_title(state: &State, geometry: &Geometry) -> String {
    match &state.difference {
        Some(difference) => difference.title.clone(),
        None if state.preview.error.is_some() => "Stale: the last result that worked".into(),
        None => format!("After  {}{}", geometry.size, range_note(state, 1)),
    }
}

/// Brightness cannot be compared across the split unless both sides have one range.
fn range_note(state: &State, side: usize) -> String {
    let Some(keys) = state.selected_keys().filter(|_| state.ranges_differ()) else { return String::new() };
    let is_overlay = state.input.as_ref().is_some_and(|input| input.channels.len() > 1);
    match state.display.levels.get(&keys[side]).map(|levels| levels.window) {
        Some(window) if !is_overlay => format!("  ·  own range, {} to {}", brief(window.black), brief(window.white)),
        _ => "  ·  own ranges".into(),
    }
}

fn why_no_result(state: &State) -> Option<&'static str> {
    match &state.preview.error {
        Some(Error::Cancelled) => None,
        Some(_) => Some("No result: see the steps"),
        None if state.input.as_ref()?.is_overview() => Some("The page is too large to load: zoom in to see the result"),
        None => None,
    }
}
