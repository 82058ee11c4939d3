//! The menus, the tools and the two ways of saving.

use eframe::egui::{Align, Button, Label, Layout, MenuBar, Separator, Ui};
use lucide_icons::Icon;

use super::menus;
use super::widgets::{command_button, command_icon, obey, primary_button};
use crate::app::commands::*;
use crate::app::measuring::Tool;
use crate::app::paging::View;
use crate::app::settings::Mode;
use crate::app::state::State;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.horizontal(|ui| {
        ui.allocate_ui([195.0, ui.spacing().interact_size.y].into(), |ui| {
            MenuBar::new().ui(ui, |ui| menus::show(ui, state))
        });
        let usual_spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
        gap(ui);
        command_icon(ui, state, &OPEN, Icon::FolderOpen, false);
        if state.input.is_some() {
            command_icon(ui, state, &IMAGES, Icon::PanelLeft, state.layout.are_images_open);
            tools(ui, state);
        }
        ui.spacing_mut().item_spacing.x = usual_spacing;
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            command_icon(ui, state, &STEPS, Icon::PanelRight, state.layout.are_steps_open);
            if state.input.is_some() {
                obey(ui, state, &SAVE, primary_button(SAVE.name));
                command_button(ui, state, &EXPORT);
            }
        });
    });
}

fn gap(ui: &mut Ui) {
    ui.add(Separator::default().spacing(14.0).shrink(3.0));
}

fn tools(ui: &mut Ui, state: &mut State) {
    gap(ui);
    for (command, icon, tool) in [
        (&PAN, Icon::Hand, Tool::Pan),
        (&LINE, Icon::Ruler, Tool::Line),
        (&RECTANGLE, Icon::SquareDashed, Tool::Rectangle),
    ] {
        command_icon(ui, state, command, icon, state.measuring.tool == tool);
    }
    gap(ui);
    command_icon(ui, state, &FIT, Icon::Maximize, false);
    obey(ui, state, &ACTUAL_SIZE, Button::selectable(false, ACTUAL_SIZE.name));
    let percent = 100.0 * state.camera.shown_zoom;
    let percent = format!("{percent:.*}%", usize::from(percent < 10.0));
    ui.add_sized([48.0, ui.spacing().interact_size.y], Label::new(percent));

    if (PROJECTION.is_enabled)(state) {
        gap(ui);
        for (command, icon, view) in [
            (&ONE_PAGE, Icon::Square, View::Page),
            (&PLANES, Icon::Axis3D, View::Planes),
            (&PROJECTION, Icon::Layers, View::Projection),
        ] {
            if (command.is_enabled)(state) {
                command_icon(ui, state, command, icon, state.view == view);
            }
        }
    }
    if state.has_steps() && state.view != View::Planes {
        gap(ui);
        for (command, icon, mode) in [
            (&SPLIT, Icon::SquareSplitHorizontal, Mode::Split),
            (&SIDE_BY_SIDE, Icon::Columns2, Mode::SideBySide),
            (&RESULT_ONLY, Icon::Image, Mode::After),
        ] {
            command_icon(ui, state, command, icon, state.layout.mode == mode);
        }
    }
    if state.difference.is_some() {
        gap(ui);
        if ui.button("Back to the result").clicked() {
            state.difference = None;
        }
    }
}
