//! Before and after at one physical scale. The original is laid down as the result is, so that features line up.

use eframe::egui::{
    self, Align2, CursorIcon, Key, Painter, PointerButton, Rect, Response, Sense, Slider, Stroke, Ui, Vec2, vec2,
};

use super::layer::Layer;
use super::widgets::{caption, command_button, command_toggle};
use super::{invitation, overlays};
use crate::app::commands::*;
use crate::app::frame::Frame;
use crate::app::measuring::Tool;
use crate::app::opening::Source;
use crate::app::settings::{Mode, Tab};
use crate::app::state::State;
use crate::error::Error;
use crate::picture::{self, Size};

/// A right-drag this long moves the level by the window's width, or makes the window e times as wide.
const WINDOW_DRAG: f64 = 300.0;

#[derive(Default)]
pub struct Canvas {
    /// From the middle, as a share of the width.
    split: f32,
    before: Layer,
    before_detail: Layer,
    after: Layer,
    visible_part: Layer,
    source: Option<Source>,
}

/// Where one of the images is drawn.
#[derive(Clone, Copy)]
pub struct Pane {
    pub area: Rect,
    pub result: Frame,
    pub input: Frame,
}

impl Canvas {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State) {
        let source = state.input.as_ref().map(|input| input.source.clone());
        if self.source != source {
            let title = source.as_ref().map_or("Greyscope".into(), |source| format!("{} - Greyscope", source.name()));
            ui.ctx().send_viewport_cmd(egui::ViewportCommand::Title(title));
            *self = Self { source, ..Self::default() };
        }
        let whole = ui.max_rect();
        match state.geometry() {
            Some((size, result_from_input)) => {
                controls(ui, state);
                page_sliders(ui, state);
                self.panes(ui, state, size, result_from_input);
            }
            None => invitation::show(ui, state),
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_filled(whole, 6.0, ui.visuals().selection.bg_fill.gamma_multiply(0.5));
            caption(ui.painter(), whole.center(), Align2::CENTER_CENTER, "Drop to open");
        }
    }

    fn panes(&mut self, ui: &mut Ui, state: &mut State, size: Size, result_from_input: Frame) {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size().max(vec2(16.0, 16.0)), Sense::click_and_drag());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, "Canvas"));
        let has_detail = state.preview.detail.as_ref().is_some_and(|detail| detail.after.is_some());
        let has_after = state.preview.result.is_some() || state.preview.visible_part.is_some() || has_detail;
        let is_held =
            ui.input(|input| input.key_down(Key::B) && input.modifiers.is_none()) && !ui.ctx().text_edit_focused();
        let is_side_by_side = state.layout.mode == Mode::SideBySide && has_after && !is_held;
        let (left, right) = area.split_left_right_at_fraction(match state.layout.mode {
            _ if is_held || !has_after => 1.0,
            Mode::Split => 0.5 + self.split,
            Mode::SideBySide => 0.5,
            Mode::After => 0.0,
        });
        let pixels_per_point = ui.pixels_per_point();
        let lay_out = |state: &mut State| {
            (if is_side_by_side { [left, right] } else { [area, area] }).map(|area| {
                let result = state.camera.frame(size, area, pixels_per_point);
                Pane { area, result, input: result.after(result_from_input) }
            })
        };
        let panes = lay_out(state);
        navigate(ui, state, &response, panes);
        let panes = lay_out(state);
        state.camera.region = panes[1].result.seen_through(panes[1].area);
        state.camera.input_region = panes[0].input.seen_through(panes[0].area);

        if state.camera.region.as_flattened().iter().any(|part| !(0.0..=1.0).contains(part)) {
            ui.painter().rect_filled(area, 0.0, ui.visuals().extreme_bg_color);
        }
        let painters = [left, right].map(|clip| ui.painter_at(clip));
        if left.width() > 0.0 {
            let (Some(input), Some([palette, _])) = (&state.input, state.palettes()) else { return };
            self.before.paint(&painters[0], panes[0].input, &input.shown.plane, palette);
            match state.preview.detail.as_ref().and_then(|detail| detail.before.as_ref()) {
                Some((plane, rect)) => {
                    self.before_detail.paint(&painters[0], frame_of(*rect, input.size, panes[0].input), plane, palette);
                }
                None => self.before_detail = Layer::default(),
            }
            caption(
                &painters[0],
                area.left_top() + vec2(8.0, 8.0),
                Align2::LEFT_TOP,
                &format!("Before  {}", input.size),
            );
        }
        if right.width() > 0.0 {
            self.paint_after(&painters[1], state, panes[1], size, result_from_input);
        }
        if state.preview.error.as_ref().is_some_and(|error| *error != Error::Cancelled) && !has_after {
            caption(ui.painter(), area.right_top() + vec2(-8.0, 8.0), Align2::RIGHT_TOP, "No result: see the steps");
        } else if state.preview.detail.is_some() && !has_after {
            caption(ui.painter(), area.right_top() + vec2(-8.0, 8.0), Align2::RIGHT_TOP, "Zoom in to see the result");
        }
        painters.iter().zip(panes).for_each(|(painter, pane)| overlays::measures(painter, state, pane));
        overlays::scale_bar(&ui.painter_at(area), state, panes[0], result_from_input);
        if left.width() > 0.0 && right.width() > 0.0 {
            let stroke = Stroke::new(2.0, overlays::SPLIT_COLOUR);
            ui.painter().vline(left.right(), area.y_range(), stroke);
            if !is_side_by_side {
                ui.painter().circle(left.right_center(), 7.0, ui.visuals().window_fill, stroke);
                let handle = Rect::from_center_size(
                    left.right_center(),
                    vec2(14.0, if state.measuring.tool == Tool::Pan { area.height() } else { 14.0 }),
                );
                let handle = ui
                    .interact(handle, ui.scope_id().with("split"), Sense::drag())
                    .on_hover_cursor(CursorIcon::ResizeHorizontal);
                self.split = (self.split + handle.drag_delta().x / area.width()).clamp(-0.49, 0.49);
            }
        }
    }

    fn paint_after(&mut self, painter: &Painter, state: &State, pane: Pane, size: Size, result_from_input: Frame) {
        let lies_alike = state.input.as_ref().zip(state.preview.result.as_ref()).is_some_and(|(input, result)| {
            Frame::result_from_input(input.shown.plane.size(), &result.placements) == result_from_input
        });
        match state.after().filter(|_| lies_alike) {
            Some((plane, palette)) => self.after.paint(painter, pane.result, plane, palette),
            None => self.after = Layer::default(),
        }
        let detail = state.preview.detail.as_ref().and_then(|detail| detail.after.as_ref());
        let part = state.preview.visible_part.as_ref().map(|part| (&part.plane, part.rect));
        let part = part.or(detail.map(|(shown, rect)| (&shown.plane, *rect)));
        if let (Some((plane, rect)), Some([_, palette])) = (part, state.palettes()) {
            self.visible_part.paint(painter, frame_of(rect, size, pane.result), plane, palette);
        } else {
            self.visible_part = Layer::default();
        }
        let title = match &state.difference {
            Some(difference) => difference.title.clone(),
            None if state.preview.error.is_some() => "Stale: the last result that worked".into(),
            None => format!("After  {size}"),
        };
        caption(painter, pane.area.right_top() + vec2(-8.0, 8.0), Align2::RIGHT_TOP, &title);
    }
}

/// Where a part of an image of this size lies.
fn frame_of(rect: picture::Rect, size: Size, whole: Frame) -> Frame {
    let fraction = |x: usize, y: usize| [x as f64 / size.width as f64, y as f64 / size.height as f64];
    whole.part([fraction(rect.x, rect.y), fraction(rect.columns().end, rect.rows().end)])
}

fn controls(ui: &mut Ui, state: &mut State) {
    ui.horizontal_wrapped(|ui| {
        for (command, mode) in [(&SPLIT, Mode::Split), (&SIDE_BY_SIDE, Mode::SideBySide), (&RESULT_ONLY, Mode::After)] {
            command_toggle(ui, state, command, state.layout.mode == mode);
        }
        ui.separator();
        for (command, tool) in [(&PAN, Tool::Pan), (&LINE, Tool::Line), (&RECTANGLE, Tool::Rectangle)] {
            command_toggle(ui, state, command, state.measuring.tool == tool);
        }
        ui.separator();
        [&FIT, &ACTUAL_SIZE].into_iter().for_each(|command| command_button(ui, state, command));
        let percent = 100.0 * state.camera.shown_zoom;
        ui.label(format!("{percent:.*}%", usize::from(percent < 10.0)));
        if state.difference.is_some() && ui.button("Back to the result").clicked() {
            state.difference = None;
        }
    });
}

fn page_sliders(ui: &mut Ui, state: &mut State) {
    let (Some((source, page)), Some(input)) = (&mut state.chosen, &state.input) else { return };
    if *source != input.source || input.page_count == 1 {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        let axes: Vec<_> = input.axes().into_iter().filter(|(_, length)| *length > 1).collect();
        ui.spacing_mut().slider_width = (ui.available_width() / axes.len() as f32 - 125.0).clamp(40.0, 320.0);
        let mut stride = 1;
        for (name, length) in axes {
            let (label, place) = (ui.label(name), *page / stride % length);
            let mut number = place + 1;
            ui.add(Slider::new(&mut number, 1..=length)).labelled_by(label.id).on_hover_text(format!("Of {length}"));
            *page = *page - place * stride + (number - 1) * stride;
            stride *= length;
        }
    });
}

fn navigate(ui: &Ui, state: &mut State, response: &Response, panes: [Pane; 2]) {
    let pane_at = |point: egui::Pos2| panes[usize::from(!panes[0].area.contains(point))];
    let hovered = ui.ctx().pointer_hover_pos().filter(|_| response.contains_pointer());
    let pointer = hovered.map(|point| pane_at(point).input.to_image(point));
    if std::mem::replace(&mut state.measuring.pointer, pointer) != pointer {
        // The status line has been drawn already.
        ui.ctx().request_repaint();
    }
    let tool = state.measuring.tool;
    if hovered.is_some() && tool != Tool::Pan {
        ui.ctx().set_cursor_icon(CursorIcon::Crosshair);
    }
    let pressed = ui.input(|input| input.pointer.press_origin());
    let mut panned = Vec2::ZERO;
    match (pressed, response.interact_pointer_pos()) {
        _ if response.double_clicked() => return state.camera.fit(),
        _ if response.dragged_by(PointerButton::Secondary) => {
            let (moved, Some(shown)) = (response.drag_delta(), state.adjustable()) else { return };
            let window = &mut shown.window;
            let width = if window.white == window.black { 1.0 } else { window.white - window.black };
            let level = window.black.midpoint(window.white) + width * f64::from(moved.y) / WINDOW_DRAG;
            let half = width / 2.0 * (f64::from(moved.x) / WINDOW_DRAG).exp();
            (window.black, window.white) = (level - half, level + half);
        }
        (Some(start), Some(now)) if tool != Tool::Pan && response.dragged_by(PointerButton::Primary) => {
            let ends =
                [start, now].map(|point| pane_at(start).input.to_image(point).map(|part| part.clamp(0.0, 1.0 - 1e-9)));
            *if tool == Tool::Line { &mut state.measuring.line } else { &mut state.measuring.rectangle } = Some(ends);
            ui.ctx().request_repaint();
        }
        _ if response.drag_stopped_by(PointerButton::Primary) && tool != Tool::Pan => state.open_tab(Tab::Profile),
        _ => panned = response.drag_delta(),
    }
    let zoom =
        ui.input(|input| f64::from(input.zoom_delta()) * (f64::from(input.smooth_scroll_delta().y) / 400.0).exp());
    let (zoom, offset) = hovered.map_or((1.0, Vec2::ZERO), |point| (zoom, point - pane_at(point).area.center()));
    if zoom != 1.0 || panned != Vec2::ZERO {
        state.camera.nudge(panes[1].result, zoom, offset, panned);
    }
}
