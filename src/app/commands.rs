//! What the menus, the toolbar and the keys can do. Each is declared once.

use eframe::egui::{Event, Key, KeyboardShortcut, Modifiers, ViewportCommand, text_selection::LabelSelectionState};

use super::dialog::{Dialog, Wanted};
use super::measuring::Tool;
use super::paging::View;
use super::saving::Saved;
use super::settings::Mode;
use super::source::Source;
use super::state::State;

pub struct Command {
    pub name: &'static str,
    pub help: &'static str,
    pub shortcut: Option<KeyboardShortcut>,
    pub is_enabled: fn(&State) -> bool,
    pub run: fn(&mut State),
}

const fn key(modifiers: Modifiers, key: Key) -> Option<KeyboardShortcut> {
    Some(KeyboardShortcut::new(modifiers, key))
}

const PLAIN: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

const ALWAYS: fn(&State) -> bool = |_| true;
const WITH_IMAGE: fn(&State) -> bool = |state| state.input.is_some();
const WITH_RESULT: fn(&State) -> bool = |state| state.current_result().is_some();

macro_rules! commands {
    ($($id:ident: $name:literal, $shortcut:expr, $is_enabled:expr, $help:literal, $run:expr;)*) => {
        $(pub static $id: Command = Command { name: $name, help: $help, shortcut: $shortcut, is_enabled: $is_enabled, run: $run };)*
        pub static ALL: &[&Command] = &[$(&$id),*];
    };
}

// A key with Shift comes before the same key without, which would match it too.
commands! {
    OPEN_FOLDER: "Open folder", key(CTRL_SHIFT, Key::O), ALWAYS, "Opens every image in a folder.",
        |state| state.ask_for_path(Wanted::Folder);
    OPEN: "Open", key(CTRL, Key::O), ALWAYS, "Opens images, a recipe or a kernel. You can also drop them here.",
        |state| state.ask_for_path(Wanted::Files);
    SAVE_RECIPE: "Save recipe", key(CTRL_SHIFT, Key::S), |state| !state.steps.is_empty(),
        "Saves the steps that are on, to drop here or to give to `greyscope run --recipe`.",
        |state| state.ask_for_path(Wanted::Save(Saved::Recipe));
    SAVE: "Save data", key(CTRL, Key::S), WITH_IMAGE, "Saves the result's values, for every page.",
        |state| state.ask_for_path(Wanted::Save(Saved::Data));
    EXPORT: "Export as shown", key(CTRL, Key::E), |state| WITH_RESULT(state) || state.playback.is_some(),
        "Makes a figure, a montage or a movie of what you see.",
        |state| state.ask(Dialog::Figure);
    APPLY_TO_FOLDER: "Apply to folder", key(CTRL, Key::B), |state| !state.is_running_folder(),
        "Runs the steps on every image in a folder.", |state| state.ask_for_folders(false);
    NEW_KERNEL: "New kernel", key(CTRL, Key::N), ALWAYS, "Starts an OpenCL kernel of your own from a template.",
        |state| state.ask_for_path(Wanted::Save(Saved::NewKernel));
    CLOSE: "Close image", key(CTRL, Key::W), WITH_IMAGE, "Closes the image that is shown.",
        |state| state.chosen.clone().into_iter().for_each(|chosen| state.ask_to_close(chosen.source));
    JOIN: "Join as a stack", None,
        |state| state.sources.iter().filter(|source| matches!(source, Source::File(_))).count() > 1,
        "Makes one image of several open files, for steps such as align and project.", State::ask_to_join;
    QUIT: "Quit", key(CTRL, Key::Q), ALWAYS, "Asks first if work is unsaved.",
        |state| state.context.send_viewport_cmd(ViewportCommand::Close);
    REDO: "Redo", key(CTRL_SHIFT, Key::Z), |state| state.history.can_move(1), "Makes the change that was undone.",
        |state| state.move_in_history(1);
    UNDO: "Undo", key(CTRL, Key::Z), |state| state.history.can_move(-1), "Takes back the last change to the steps.",
        |state| state.move_in_history(-1);
    COPY: "Copy image", key(CTRL, Key::C), WITH_RESULT, "Copies the result as it is shown.", State::copy_as_shown;
    PASTE: "Paste image", key(CTRL, Key::V), ALWAYS, "Opens the image on the clipboard.",
        |state| state.context.send_viewport_cmd(ViewportCommand::RequestPaste);
    ADD_STEP: "Add step", key(CTRL, Key::L), ALWAYS, "Searches the steps by name or by what they do.",
        |state| state.ask(Dialog::AddStep { query: String::new(), chosen: 0 });
    BUILD: "Save and build", key(CTRL, Key::Enter), |state| !state.kernels_in_use().is_empty(),
        "Saves the kernel's files, and runs the steps again.", State::save_and_build;
    COMPARE: "Compare devices", key(CTRL, Key::D),
        |state| state.input.is_some() && state.has_steps() && state.tasks.is_empty(),
        "Times these steps on every device, and measures each one's error.", State::compare_devices;
    FIT: "Fit", key(PLAIN, Key::Num0), WITH_IMAGE, "Shows the whole image. So does a double click.",
        |state| state.camera.fit();
    ACTUAL_SIZE: "1:1", key(PLAIN, Key::Num1), WITH_IMAGE, "One pixel of the result to one of the screen.",
        |state| state.camera.zoom_to(1.0);
    ZOOM_IN: "Zoom in", key(PLAIN, Key::Plus), WITH_IMAGE, "The wheel zooms about the pointer.",
        |state| state.camera.zoom_to(state.camera.shown_zoom * 2.0);
    ZOOM_OUT: "Zoom out", key(PLAIN, Key::Minus), WITH_IMAGE, "The wheel zooms about the pointer.",
        |state| state.camera.zoom_to((state.camera.shown_zoom / 2.0).max(1e-4));
    SPLIT: "Split", key(PLAIN, Key::S), ALWAYS, "Before and after, either side of a line that you can drag.",
        |state| state.layout.mode = Mode::Split;
    SIDE_BY_SIDE: "Side by side", key(PLAIN, Key::D), ALWAYS, "The same part of both, at the same scale.",
        |state| state.layout.mode = Mode::SideBySide;
    RESULT_ONLY: "Result only", key(PLAIN, Key::A), ALWAYS, "Hold B to see the original.",
        |state| state.layout.mode = Mode::After;
    PAN: "Pan", key(PLAIN, Key::H), ALWAYS, "A drag moves the image. The middle button always does.",
        |state| state.measuring.tool = Tool::Pan;
    LINE: "Line", key(PLAIN, Key::L), ALWAYS, "A drag draws a line, and plots the values along it.",
        |state| state.measuring.tool = Tool::Line;
    RECTANGLE: "Rectangle", key(PLAIN, Key::R), ALWAYS, "A drag draws a rectangle, and gives its statistics.",
        |state| state.measuring.tool = Tool::Rectangle;
    CLEAR: "Clear line and rectangle", key(PLAIN, Key::Backspace), ALWAYS, "Removes them from the image.",
        |state| state.measuring.clear();
    CROP: "Crop to the rectangle", None,
        |state| state.current_result().is_some() && state.measured_rects()[usize::from(state.has_steps())].is_some(),
        "Adds a step that keeps what is in the rectangle.", State::crop_to_rectangle;
    SET_SCALE: "Set the scale by the line", None, |state| state.line_length().is_some_and(|length| length > 0.0),
        "For a line along something of known length.",
        |state| state.ask(Dialog::SetScale { length: String::new(), unit: "µm".into() });
    ONE_PAGE: "One page", key(PLAIN, Key::X), WITH_IMAGE, "Shows a stack a page at a time.",
        |state| state.view = View::Page;
    PLANES: "Three planes", key(PLAIN, Key::Y), |state| state.input.as_ref().is_some_and(|it| View::Planes.suits(it)),
        "Adds the XZ and YZ cuts through a point that you click.", State::show_planes;
    PROJECTION: "Projection", key(PLAIN, Key::P),
        |state| state.input.as_ref().is_some_and(|input| View::Projection.suits(input)),
        "Shows the greatest value through the stack. Saved data keeps every page.",
        |state| state.view = View::Projection;
    PLAY: "Play or pause", key(PLAIN, Key::Space), |state| !state.slider_axes().is_empty(),
        "Plays the frames, or else the slices.", |state| state.toggle_playback(None);
    IMAGES: "Images and metadata", key(CTRL, Key::I), ALWAYS, "Shows or folds the panel on the left.",
        |state| state.layout.are_images_open ^= true;
    STEPS: "Display and steps", key(CTRL, Key::K), ALWAYS, "Shows or folds the panel on the right.",
        |state| state.layout.are_steps_open ^= true;
    PREVIOUS_PAGE: "Previous page", key(PLAIN, Key::PageUp), WITH_IMAGE, "In a stack.", |state| state.turn_page(-1);
    NEXT_PAGE: "Next page", key(PLAIN, Key::PageDown), WITH_IMAGE, "In a stack.", |state| state.turn_page(1);
    DRAWER: "Show or hide the drawer", key(CTRL, Key::J), ALWAYS, "It holds the timings, logs and editor.",
        |state| state.layout.is_drawer_open ^= true;
    KEYS: "Keys", key(PLAIN, Key::F1), ALWAYS, "Lists the keys and the mouse's buttons.",
        |state| state.ask(Dialog::Keys);
}

impl State {
    pub fn obey_keys(&mut self) {
        let (context, is_typing) = (self.context.clone(), self.context.text_edit_focused());
        if !self.dialogs.is_empty() || self.is_asking_system {
            return;
        }
        for command in ALL {
            // A text field has its own use for plain keys, and its own undo. Space presses a button that has the focus.
            let is_free = |shortcut: &KeyboardShortcut| match shortcut.logical_key {
                Key::Space => context.memory(|memory| memory.focused().is_none()),
                key => !is_typing || shortcut.modifiers != PLAIN && key != Key::Z,
            };
            let is_pressed = |shortcut| context.input_mut(|input| input.consume_shortcut(&shortcut));
            if command.shortcut.filter(is_free).is_some_and(is_pressed) && (command.is_enabled)(self) {
                (command.run)(self);
            }
        }
        // The clipboard's keys arrive as events of their own.
        for event in context.input(|input| input.events.clone()).into_iter().filter(|_| !is_typing) {
            match event {
                Event::Copy if !context.plugin::<LabelSelectionState>().lock().has_selection() => self.copy_as_shown(),
                Event::PasteImage(image) => self.paste_image(&image),
                Event::Paste(text) => self.paste_text(&text),
                _ => {}
            }
        }
    }
}
