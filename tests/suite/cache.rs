use std::fs;

use greyscope::picture::SampleType;

use crate::support::*;

const CACHE: &str = ".cache/greyscope/programs";

fn log(sandbox: &Sandbox, options: &str) -> String {
    sandbox.save("in.tif", &noise(40, 30, SampleType::U16, 1));
    let compared = sandbox.run(&format!("compare in.tif --step scale-up2 --json {options}")).succeeded().json();
    compared["devices"][0]["build_log"].as_str().unwrap().into()
}

#[test]
fn a_cached_program_keeps_its_log_and_rebuild_bypasses_it() {
    let sandbox = Sandbox::faulty_gpu("warning");
    assert!(log(&sandbox, "--device gpu").contains("built from source"));
    let sandbox = sandbox.with("FAULT", "");
    let cached = log(&sandbox, "--device gpu");
    assert!(cached.contains("loaded from the cache") && cached.contains("a word from the compiler"), "{cached}");
    let rebuilt = log(&sandbox, "--device gpu --rebuild");
    assert!(rebuilt.contains("built from source") && !rebuilt.contains("a word"), "{rebuilt}");
}

#[test]
fn a_damaged_or_foreign_entry_never_reaches_the_driver() {
    let sandbox = Sandbox::faulty_gpu("binary-crash");
    log(&sandbox, "--device gpu");
    let own = format!("{CACHE}/{}", sandbox.files_in(CACHE)[0]);
    log(&sandbox, "--device cpu");
    let others =
        sandbox.files_in(CACHE).into_iter().map(|name| format!("{CACHE}/{name}")).find(|name| *name != own).unwrap();
    let (sound, mut flipped) = (sandbox.bytes(&own), sandbox.bytes(&own));
    flipped[sound.len() / 2] ^= 1;
    for damaged in [flipped, sound[..sound.len() / 2].into(), Vec::new(), sandbox.bytes(&others)] {
        sandbox.write(&own, damaged);
        assert!(log(&sandbox, "--device gpu").contains("built from source"));
    }
    // A sound entry that crashes the driver does so once.
    assert_eq!(
        sandbox.run("compare in.tif --step scale-up2 --device gpu --json").json()["devices"][0]["status"],
        "crash"
    );
    assert!(log(&sandbox, "--device gpu").contains("built from source"));
}

#[test]
fn the_cache_drops_its_oldest_entries_at_its_limit() {
    let sandbox = Sandbox::pocl();
    sandbox.write(&format!("{CACHE}/old"), "");
    let old = fs::File::options().write(true).open(sandbox.path(&format!("{CACHE}/old"))).unwrap();
    old.set_len(128 << 20).unwrap();
    log(&sandbox, "--device cpu");
    assert!(matches!(&sandbox.files_in(CACHE)[..], [new] if new != "old"));
}

#[test]
fn programs_that_are_built_side_by_side_are_all_kept_and_reported_as_built() {
    let sandbox = Sandbox::pocl();
    let first = log(&sandbox, "--device cpu --step median --step sobel");
    assert_eq!([first.matches("built from source").count(), sandbox.files_in(CACHE).len()], [3, 3], "{first}");
    let second = log(&sandbox, "--device cpu --step median --step sobel");
    assert_eq!(second.matches("loaded from the cache").count(), 3, "{second}");
}

#[test]
fn pocl_compiles_each_kernel_once_in_a_first_run_and_later_runs_fetch_a_binary_each() {
    // An entry with no binary has only its checksum and its log.
    const LEAST_BINARY_BYTES: usize = 4096;
    let sandbox = Sandbox::pocl();
    for expected in [0, 1, 2, 2] {
        log(&sandbox, "--device cpu --step sobel");
        let entries = sandbox.files_in(CACHE).into_iter().map(|name| sandbox.bytes(&format!("{CACHE}/{name}")));
        assert_eq!(entries.filter(|entry| entry.len() > LEAST_BINARY_BYTES).count(), expected);
    }
}

#[test]
fn the_window_says_which_step_is_compiling() {
    let sandbox = Sandbox::faulty_gpu("build-hang");
    sandbox.save("in.tif", &noise(40, 30, SampleType::U16, 1));
    let mut user = crate::user::User::new(&sandbox);
    user.drop_file("in.tif");
    user.sees("Compiling scale-up2");
    user.clicks("Cancel");
}
