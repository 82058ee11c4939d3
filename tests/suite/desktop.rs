//! The real window on an X server with no GPU, given a file by X11's drag-and-drop.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use greyscope::picture::SampleType;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    self, AtomEnum, ClientMessageEvent, ConnectionExt, EventMask, PropMode, SelectionNotifyEvent,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;

use crate::support::*;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        signal(self.0.id() as i32, "TERM");
        self.0.wait().unwrap();
    }
}

#[test]
fn a_file_dropped_on_the_real_window_is_run_on_the_picked_device_and_saved_also_on_a_wayland_desktop() {
    let server = Command::new("Xvfb")
        .args(["-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset", "-nolisten", "tcp"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn();
    let mut server = Running(server.expect("Xvfb is missing: scripts/test installs it"));
    let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let display = format!(":{number}");
    let sandbox = Sandbox::pocl().with("DISPLAY", &display).with("WAYLAND_DISPLAY", "wayland-0");
    let image = noise(40, 30, SampleType::U8, 1);
    sandbox.save("dropped.png", &image);
    let mut app = Running(sandbox.command("").stderr(Stdio::inherit()).spawn().unwrap());

    let (x, screen) = x11rb::connect(Some(&display)).unwrap();
    let (root, source) = (x.setup().roots[screen].root, x.generate_id().unwrap());
    let atom = |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let mut window_titled = |title: &str| {
        let has_title = |&window: &u32| {
            let name = x.get_property(false, window, atom("_NET_WM_NAME"), AtomEnum::ANY, 0, 100).unwrap().reply();
            name.is_ok_and(|name| name.value == title.as_bytes())
        };
        wait_for(title, || {
            assert_eq!(app.0.try_wait().unwrap(), None);
            x.query_tree(root).unwrap().reply().unwrap().children.into_iter().find(has_title)
        })
    };
    let window = window_titled("Greyscope");

    let (uri_list, now) = (atom("text/uri-list"), x11rb::CURRENT_TIME);
    x.create_window(0, source, root, 0, 0, 1, 1, 0, xproto::WindowClass::INPUT_ONLY, 0, &Default::default()).unwrap();
    x.set_selection_owner(source, atom("XdndSelection"), now).unwrap();
    let send = |message: &str, data: [u32; 5]| {
        x.send_event(false, window, EventMask::NO_EVENT, ClientMessageEvent::new(32, window, atom(message), data))
            .unwrap();
        x.flush().unwrap();
    };
    send("XdndEnter", [source, 5 << 24, uri_list, 0, 0]);
    send("XdndPosition", [source, 0, 400 << 16 | 300, now, atom("XdndActionCopy")]);
    let request = wait_for("a request for the file's name", || match x.poll_for_event().unwrap()? {
        Event::SelectionRequest(request) => Some(request),
        _ => None,
    });
    let uri = format!("file://{}\r\n", sandbox.path("dropped.png").display());
    x.change_property8(PropMode::REPLACE, request.requestor, request.property, uri_list, uri.as_bytes()).unwrap();
    let xproto::SelectionRequestEvent { time, requestor, selection, target, property, .. } = request;
    let answer = SelectionNotifyEvent {
        response_type: xproto::SELECTION_NOTIFY_EVENT,
        sequence: 0,
        time,
        requestor,
        selection,
        target,
        property,
    };
    x.send_event(false, requestor, EventMask::NO_EVENT, answer).unwrap();
    send("XdndDrop", [source, 0, now, 0, 0]);
    window_titled("dropped.png - Greyscope");

    // With no window manager, the window is at the screen's corner. A pause lets each input have its own frame.
    x.set_input_focus(xproto::InputFocus::PARENT, window, now).unwrap();
    let input = |kind: u8, detail: u8, [left, top]: [i16; 2]| {
        x.xtest_fake_input(kind, detail, 0, root, left, top, 0).unwrap().check().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(60));
    };
    let click = |place| {
        input(xproto::MOTION_NOTIFY_EVENT, 0, place);
        [xproto::BUTTON_PRESS_EVENT, xproto::BUTTON_RELEASE_EVENT].into_iter().for_each(|kind| input(kind, 1, place));
    };
    let [dropdown, last_entry, save, elsewhere] = [[160, 706], [160, 678], [1206, 14], [950, 14]];
    wait_for("builtin to be picked", || {
        [elsewhere, dropdown, last_entry].into_iter().for_each(click);
        std::fs::read_to_string(sandbox.settings_path()).ok().filter(|text| text.contains("device = \"builtin\""))
    });
    const ENTER: u8 = 36;
    wait_for("the result to be saved", || {
        click(save);
        [xproto::KEY_PRESS_EVENT, xproto::KEY_RELEASE_EVENT].into_iter().for_each(|kind| input(kind, ENTER, [0; 2]));
        sandbox.path("dropped-result.tif").exists().then_some(())
    });
    let saved = sandbox.load("dropped-result.tif");
    assert_within(&saved.plane, &reference(&image, "scale-up2", None).0, 0.0, "the saved file");
    assert!(saved.metadata.history[0].ends_with("scale-up2 on builtin"), "{:?}", saved.metadata.history);
}
