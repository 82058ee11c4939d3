//! A user of the window, who goes by its accessibility tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{self, Event, Key, Modifiers, PointerButton, Pos2, accesskit::Role};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use greyscope::app::Window;

use crate::support::*;

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

pub struct User<'a> {
    sandbox: &'a Sandbox,
    pub harness: Harness<'static, Window>,
}

impl<'a> User<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let launcher = sandbox.launcher();
        let window = |creation: &mut eframe::CreationContext| {
            Window::new(&creation.egui_ctx, launcher, sandbox.settings_path()).without_system_dialogs()
        };
        Self { sandbox, harness: Harness::builder().with_size([1280.0, 720.0]).build_eframe(window) }
    }

    pub fn drop_file(&mut self, name: &str) {
        self.harness.input_mut().dropped_files.push(Arc::new(Dropped(self.sandbox.path(name))));
        self.harness.step();
    }

    pub fn count(&self, text: &str) -> usize {
        self.harness.query_all_by_label_contains(text).count()
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) {
        wait_for(text, || {
            self.harness.step();
            (self.count(text) > 0).then_some(())
        });
        self.harness.run_steps(3);
    }

    /// The last of that name, which is the one in a menu or dialog if there is one.
    #[track_caller]
    pub fn clicks(&mut self, text: &str) {
        self.sees(text);
        wait_for(text, || {
            self.harness.step();
            let exact = self.harness.query_all_by_label(text).last();
            let node = exact.or(self.harness.query_all_by_label_contains(text).last())?;
            (!node.accesskit_node().is_disabled()).then(|| node.click_accesskit())
        });
        self.harness.run_steps(3);
    }

    pub fn picks_device(&mut self, entry: &str) {
        self.harness.get_by_role_and_label(Role::ComboBox, "Device").click();
        self.sees(entry);
        self.harness.get_by_label_contains(entry).click();
        self.harness.run_steps(3);
    }

    pub fn saves(&mut self, button: &str, name: &str) {
        self.clicks(button);
        self.types("Path", self.sandbox.path(name).to_str().unwrap());
        self.clicks("OK");
    }

    /// With the dialog's choices as they are.
    pub fn exports(&mut self, name: &str) {
        self.clicks("Export as shown");
        self.saves("Export", name);
    }

    /// Replaces what the field holds.
    pub fn types(&mut self, field: &str, text: &str) {
        self.sees(field);
        self.field(field).focus();
        self.harness.run_steps(2);
        self.presses(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Text(text.into()));
        self.harness.run_steps(2);
    }

    pub fn field<'b>(&'b self, name: &'b str) -> Node<'b> {
        self.harness.query_all_by_label(name).find(|node| node.accesskit_node().role() != Role::Label).unwrap()
    }

    pub fn sets(&mut self, name: &str, value: f64) {
        self.field(name).set_value_accesskit(value);
        self.harness.run_steps(3);
    }

    pub fn chooses(&mut self, dropdown: &str, entry: &str) {
        self.field(dropdown).click();
        self.clicks(entry);
        self.presses(Modifiers::NONE, Key::Escape);
    }

    pub fn presses(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.harness.run_steps(3);
    }

    pub fn adds_step(&mut self, query: &str) {
        self.presses(Modifiers::COMMAND, Key::L);
        self.types("Search", query);
        self.presses(Modifiers::NONE, Key::Enter);
    }

    pub fn steps(&self) -> Vec<String> {
        let grips = self.harness.query_all_by_role(Role::Button).filter_map(|node| node.accesskit_node().label());
        grips.filter_map(|label| label.strip_prefix("Drag ").map(String::from)).collect()
    }

    pub fn on_canvas(&self, across: f32, down: f32) -> Pos2 {
        self.harness.get_by_label("Canvas").rect().lerp_inside([across, down])
    }

    pub fn drags(&mut self, button: PointerButton, from: Pos2, to: Pos2) {
        let press = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
        let moves = [from.lerp(to, 0.5), to, to].map(Event::PointerMoved);
        for event in [Event::PointerMoved(from), press(from, true)].into_iter().chain(moves).chain([press(to, false)]) {
            self.harness.event(event);
            self.harness.step();
        }
        self.harness.run_steps(3);
    }

    /// Waits until nothing is being read or computed.
    pub fn waits(&mut self) {
        self.harness.run_steps(3);
        self.sees("checked");
    }

    pub fn number(&self, name: &str) -> f64 {
        self.field(name).value().unwrap().parse().unwrap()
    }

    pub fn is_stopped_from_quitting(&mut self) -> bool {
        let viewport = egui::ViewportId::ROOT;
        self.harness.input_mut().viewports.entry(viewport).or_default().events.push(egui::ViewportEvent::Close);
        self.harness.step();
        let is_stopped =
            self.harness.output().viewport_output[&viewport].commands.contains(&egui::ViewportCommand::CancelClose);
        self.harness.run_steps(3);
        assert_eq!(is_stopped, self.count("There is unsaved work") == 1);
        is_stopped
    }
}
