//! The channels of an overlay, each with its switch, its colour and its name.

use clap::ValueEnum;
use eframe::egui::{
    Checkbox, Color32, Popup, Rect, Response, Sense, StrokeKind, Ui, WidgetInfo, accesskit::Role, vec2,
};

use super::theme::ROW;
use super::widgets::list_entry;
use crate::app::state::State;
use crate::figure::{ColourMap, Rgb, channel_lut, channel_name};
use crate::picture::{Axis, Info};

const SWATCH_WIDTH: f32 = 34.0;

pub fn show(ui: &mut Ui, state: &mut State, info: &Info) {
    for channel in 0..info.extent.along(Axis::C) {
        let name = channel_name(info, channel).map_or(format!("Channel {}", channel + 1), String::from);
        ui.horizontal(|ui| {
            let switch = ui.add(Checkbox::without_text(&mut state.display.looks[channel].is_on));
            switch.accessible_name(format!("Show {name}"));
            colour_button(ui, state, info, channel, &format!("Colour of {name}"));
            let entry = list_entry(ui, state.place(Axis::C) == channel, &name);
            if entry.on_hover_text(format!("{name}: click to adjust and measure it.")).clicked() {
                state.go_to_place(Axis::C, channel);
            }
        });
    }
}

/// It shows the channel's colours, and opens the list of others.
pub fn colour_button(ui: &mut Ui, state: &mut State, info: &Info, channel: usize, name: &str) {
    let button = swatch(ui, &state.colours(channel), Sense::click()).on_hover_text(name);
    button.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    let lut = channel_lut(info, channel);
    Popup::menu(&button).show(|ui| {
        ui.set_width(150.0);
        ui.spacing_mut().item_spacing.y = 1.0;
        for &map in ColourMap::value_variants() {
            let name = if map == ColourMap::File { "The file's own".into() } else { format!("{map:?}") };
            if map != ColourMap::File || lut.is_some() {
                ui.horizontal(|ui| {
                    swatch(ui, &map.colours(lut), Sense::hover());
                    if list_entry(ui, state.colour_map(channel) == map, &name).clicked() {
                        state.display.looks[channel].map = Some(map);
                    }
                });
            }
        }
    });
}

fn swatch(ui: &mut Ui, colours: &[Rgb; 256], sense: Sense) -> Response {
    const STRIPES: usize = 17;
    let (area, response) = ui.allocate_exact_size(vec2(SWATCH_WIDTH, ROW), sense);
    let area = area.shrink2(vec2(0.0, 4.0));
    for stripe in 0..STRIPES {
        let [red, green, blue] = colours[stripe * 255 / (STRIPES - 1)];
        let left = area.left() + area.width() * stripe as f32 / STRIPES as f32;
        let rect = Rect::from_x_y_ranges(left..=area.right(), area.y_range());
        ui.painter().rect_filled(rect, 0.0, Color32::from_rgb(red, green, blue));
    }
    let stroke = if response.hovered() { ui.visuals().widgets.hovered.bg_stroke } else { ui.visuals().window_stroke };
    ui.painter().rect_stroke(area, 1.0, stroke, StrokeKind::Outside);
    response
}
