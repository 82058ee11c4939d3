//! Before and after at one physical scale, with zoom and pan.

use eframe::egui::{
    self, Align2, Color32, CursorIcon, FontId, Painter, Rect, Response, RichText, Sense, Slider, Stroke, Ui, vec2,
};

use super::layer::{ImageOnScreen, Layer};
use super::opening::{Input, Source};
use super::state::State;
use crate::error::Error;

const MOST_POINTS_PER_PIXEL: f64 = 256.0;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Split,
    SideBySide,
    After,
}

#[derive(Clone, Copy)]
struct View {
    /// The part of the image in the middle of a pane, from 0 to 1 each way.
    centre: [f64; 2],
    /// The whole image's width on the screen.
    width: f64,
}

pub struct Canvas {
    mode: Mode,
    /// None while the image is fitted.
    view: Option<View>,
    split: f32,
    layers: [Layer; 2],
    source: Option<Source>,
    /// Where the pointer is on the image, from 0 to 1 each way.
    pub pointer: Option<[f64; 2]>,
}

impl Default for Canvas {
    fn default() -> Self {
        Self { mode: Mode::Split, view: None, split: 0.5, layers: Default::default(), source: None, pointer: None }
    }
}

impl Canvas {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State) {
        let source = state.input.as_ref().map(|input| input.source.clone());
        if self.source != source {
            let title = source.as_ref().map_or("Greyscope".into(), |source| format!("{} - Greyscope", source.name()));
            ui.ctx().send_viewport_cmd(egui::ViewportCommand::Title(title));
            *self = Self { mode: self.mode, source, ..Self::default() };
        }
        let whole = ui.max_rect();
        if state.input.is_some() {
            self.controls(ui, state);
            self.panes(ui, state);
        } else {
            invitation(ui, state);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_filled(whole, 6.0, ui.visuals().selection.bg_fill.gamma_multiply(0.5));
            caption(ui.painter(), whole.center(), Align2::CENTER_CENTER, "Drop to open");
        }
    }

    fn controls(&mut self, ui: &mut Ui, state: &mut State) {
        let Some(sharpest) = state.shown().into_iter().flatten().last().map(|shown| shown.plane.size()) else { return };
        ui.horizontal_wrapped(|ui| {
            for (mode, name) in
                [(Mode::Split, "Split"), (Mode::SideBySide, "Side by side"), (Mode::After, "Result only")]
            {
                ui.selectable_value(&mut self.mode, mode, name);
            }
            ui.separator();
            if ui.button("Fit").on_hover_text("Scroll to zoom, and drag to pan.").clicked() {
                self.view = None;
            }
            let one_to_one = sharpest.width as f64 / f64::from(ui.pixels_per_point());
            if ui.button("1:1").on_hover_text("One pixel of the result to one of the screen.").clicked() {
                self.view = Some(View { centre: self.view.map_or([0.5; 2], |view| view.centre), width: one_to_one });
            }
            if let Some(view) = self.view {
                ui.label(format!("{:.0}%", 100.0 * view.width / one_to_one));
            }
            if let (Some((source, page)), Some(Input { source: shown, page_count: page_count @ 2.., .. })) =
                (&mut state.chosen, &state.input)
                && source == shown
            {
                ui.separator();
                let mut number = *page + 1;
                if ui.add(Slider::new(&mut number, 1..=*page_count).text("Page")).changed() {
                    *page = number - 1;
                }
            }
        });
    }

    fn panes(&mut self, ui: &mut Ui, state: &mut State) {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size().max(vec2(16.0, 16.0)), Sense::click_and_drag());
        ui.painter().rect_filled(area, 0.0, ui.visuals().extreme_bg_color);
        let result_window = state.adjustable().map(|shown| shown.window);
        let ([Some(before), after], Some(result_window)) = (state.shown(), result_window) else { return };
        let mode = if after.is_some() { self.mode } else { Mode::After };
        let (left, right) = area.split_left_right_at_fraction(if mode == Mode::Split { self.split } else { 0.5 });
        let panes = if mode == Mode::SideBySide { [left, right] } else { [area, area] };

        let sizes = [before, after.unwrap_or(before)].map(|shown| shown.plane.size());
        let aspect = sizes[1].height as f64 / sizes[1].width as f64;
        let fitted =
            View { centre: [0.5; 2], width: f64::from(panes[0].width()).min(f64::from(panes[0].height()) / aspect) };
        let hovered_pane = response
            .hover_pos()
            .and_then(|pointer| Some((pointer, *panes.iter().find(|pane| pane.contains(pointer))?)));
        let widest = MOST_POINTS_PER_PIXEL * sizes[0].width.max(sizes[1].width) as f64;
        self.navigate(ui, &response, hovered_pane, fitted, aspect, widest);
        let view = self.view.unwrap_or(fitted);
        let on_image = |point: &[f64; 2]| point.iter().all(|part| (0.0..1.0).contains(part));
        self.pointer =
            hovered_pane.map(|(pointer, pane)| view.place(pane, aspect).image_from_screen(pointer)).filter(on_image);

        let clips = if mode == Mode::After { [area, area] } else { [left, right] };
        if mode != Mode::After || after.is_none() {
            let painter = ui.painter_at(clips[0]);
            self.layers[0].paint(&painter, view.place(panes[0], aspect), &before.plane, before.window);
            caption(&painter, area.left_top() + vec2(8.0, 8.0), Align2::LEFT_TOP, &format!("Before  {}", sizes[0]));
        }
        match after {
            Some(after) => {
                let painter = ui.painter_at(clips[1]);
                self.layers[1].paint(&painter, view.place(panes[1], aspect), &after.plane, result_window);
                caption(
                    &painter,
                    area.right_top() + vec2(-8.0, 8.0),
                    Align2::RIGHT_TOP,
                    &format!("After  {}", sizes[1]),
                );
            }
            None => self.layers[1] = Layer::default(),
        }
        if mode != Mode::After {
            ui.painter().vline(left.right(), area.y_range(), Stroke::new(2.0, ui.visuals().selection.stroke.color));
        }
        if mode == Mode::Split {
            let handle = Rect::from_center_size(left.right_center(), vec2(14.0, area.height()));
            let handle = ui
                .interact(handle, ui.scope_id().with("split"), Sense::drag())
                .on_hover_cursor(CursorIcon::ResizeHorizontal);
            self.split = (self.split + handle.drag_delta().x / area.width()).clamp(0.01, 0.99);
        }
        if state.preview.error.as_ref().is_some_and(|error| *error != Error::Cancelled) {
            caption(ui.painter(), area.right_top() + vec2(-8.0, 8.0), Align2::RIGHT_TOP, "No result: see the steps");
        }
    }

    fn navigate(
        &mut self,
        ui: &Ui,
        response: &Response,
        hovered_pane: Option<(egui::Pos2, Rect)>,
        fitted: View,
        aspect: f64,
        widest: f64,
    ) {
        let old = self.view.unwrap_or(fitted);
        let zoom =
            ui.input(|input| f64::from(input.zoom_delta()) * (f64::from(input.smooth_scroll_delta().y) / 500.0).exp());
        let (zoom, offset) =
            hovered_pane.map_or((1.0, egui::Vec2::ZERO), |(pointer, pane)| (zoom, pointer - pane.center()));
        if response.double_clicked() {
            self.view = None;
        } else if zoom != 1.0 || response.dragged() {
            let width = (old.width * zoom).min(widest).max(old.width.min(fitted.width / 4.0));
            // The part of the image under the pointer stays under it.
            let centre = [(0, 1.0), (1, aspect)].map(|(axis, stretch)| {
                let (offset, dragged) = (f64::from(offset[axis]), f64::from(response.drag_delta()[axis]));
                (old.centre[axis] + (offset / old.width - (offset + dragged) / width) / stretch).clamp(0.0, 1.0)
            });
            self.view = Some(View { centre, width });
        }
    }
}

impl View {
    fn place(self, pane: Rect, aspect: f64) -> ImageOnScreen {
        let size = [self.width, self.width * aspect];
        ImageOnScreen {
            corner: [0, 1].map(|axis| (f64::from(pane.center()[axis]) - self.centre[axis] * size[axis]).round()),
            size,
        }
    }
}

fn caption(painter: &Painter, position: egui::Pos2, anchor: Align2, text: &str) {
    let galley = painter.layout_no_wrap(text.into(), FontId::proportional(13.0), Color32::WHITE);
    let rect = anchor.anchor_size(position, galley.size());
    painter.rect_filled(rect.expand(4.0), 3.0, Color32::from_black_alpha(170));
    painter.galley(rect.min, galley, Color32::WHITE);
}

fn invitation(ui: &mut Ui, state: &mut State) {
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() / 2.0 - 70.0).max(0.0));
        ui.label(RichText::new("Drop a greyscale image here").size(24.0));
        ui.label("TIFF, PNG, JPEG, FITS, DICOM and more, or a folder of them.");
        ui.add_space(12.0);
        if ui.button("Choose a file").clicked() {
            state.ask_for_path(None);
        }
        if ui.button("Try the sample").clicked() {
            state.add_sources(vec![Source::Sample]);
        }
    });
}
