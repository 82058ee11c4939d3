//! Other vendors' devices, as far as the fault layer and made-up facts can stand in for them.

use greyscope::devices::{Device, DeviceChoice, Listing};
use greyscope::opencl::DeviceFacts;
use greyscope::picture::SampleType::U16;
use serde_json::json;

use crate::support::*;

fn with_input(sandbox: Sandbox) -> Sandbox {
    sandbox.save("in.tif", &noise(300, 200, U16, 4));
    sandbox
}

#[test]
fn steps_stay_on_a_gpu_with_small_limits() {
    for pose in ["kernel-groups:32", "groups:64", "local-memory:32768", "unified:1"] {
        let sandbox = with_input(Sandbox::faulty_gpu(pose));
        let ran = sandbox.run("run in.tif -o out.tif --step gaussian:sigma=3 --device gpu --no-fallback --json");
        assert_eq!(ran.succeeded().result()["device"]["id"], "pocl:0", "{pose}");
    }
}

#[test]
fn a_users_group_that_is_over_its_kernels_limit_goes_to_a_device_that_allows_it() {
    let sandbox = with_input(Sandbox::faulty_gpu("kernel-groups:32"));
    let step = format!("kernel:file={}", asset("kernels/tiled_blur.cl"));
    let result = sandbox.run(&format!("run in.tif -o out.tif --step {step} --json")).succeeded().result();
    assert_eq!([&result["device"]["id"], &result["fallbacks"][0]["reason"]], ["pocl:1", "capability"]);
    assert!(result["fallbacks"][0]["detail"].to_string().contains("at most 32, but it asks for 16 x 8"), "{result}");
}

#[test]
fn a_platform_that_cannot_list_its_devices_hides_no_other() {
    let listed = Sandbox::faulty_gpu("broken-platform").run("devices --json").succeeded().json();
    assert_eq!([&listed["devices"][0]["id"], &listed["devices"][1]["id"]], ["pocl:0", "pocl:1"]);
    assert!(listed["broken_drivers"][0]["detail"].to_string().contains("devices of Broken platform"), "{listed}");
}

#[test]
fn gpus_are_ranked_by_a_measurement_that_is_made_once() {
    let sandbox = Sandbox::faulty_gpu("two-gpus:400");
    sandbox.save("in.tif", &noise(9, 9, U16, 4));
    sandbox.run("run in.tif -o out.tif --step scale-up2 --device pocl:1").succeeded();
    assert_eq!(sandbox.files_in(".cache/greyscope/programs").len(), 1, "a named device needs no ranking");
    let listed = sandbox.run("devices --json").succeeded().json();
    assert_eq!([&listed["devices"][0]["name"], &listed["devices"][1]["name"]], ["Second GPU", "Posing GPU"]);
    assert_eq!(listed["devices"][1]["compute_units"], 512);
    assert!(listed["devices"][1]["measured_speed"].is_u64(), "{listed}");
    assert_eq!(sandbox.with("FAULT", "two-gpus:0").run("devices --json").json(), listed);
}

#[test]
fn a_clock_that_runs_slowly_is_put_right() {
    let sandbox = Sandbox::faulty_gpu("slow-clock:42");
    sandbox.save("in.tif", &noise(1000, 1000, U16, 4));
    let compared = sandbox.run("compare in.tif --step gaussian:sigma=3 --device gpu --json").succeeded().json();
    let device = &compared["devices"][0];
    let share = device["step_ms"][0].as_f64().unwrap() / device["kernel_ms"].as_f64().unwrap();
    // Uncorrected, it is at most a 42nd. A busy computer can make it well under 1.
    assert!(share > 2.0 / 42.0, "{device}");
}

#[test]
fn rusticl_without_a_gpu_says_what_it_needs() {
    let sandbox = with_input(Sandbox::new().with_driver("rusticl"));
    assert!(sandbox.run("devices").stdout.contains("It needs RUSTICL_ENABLE"));
    assert!(sandbox.run("run in.tif -o out.tif --step median --device gpu").stderr.contains("RUSTICL_ENABLE=radeonsi"));
    assert_eq!(Sandbox::old_gpu().run("devices --json").json()["advice"], json!(null));
}

#[test]
fn devices_have_the_names_that_people_know_and_answer_to_their_drivers_names_too() {
    const POCL: &str = "Portable Computing Language";
    let cases = [
        (POCL, "pthread-haswell-AMD EPYC", "AMD EPYC, PoCL"),
        (POCL, "cpu-znver3-AMD Ryzen 9 5950X 16-Core Processor", "AMD Ryzen 9 5950X, PoCL"),
        (
            POCL,
            "basic-skylake-avx512-Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz",
            "Intel Xeon Gold 6148, PoCL on one core",
        ),
        ("Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) A380 Graphics", "Intel Arc A380 Graphics"),
        (
            "rusticl",
            "AMD Radeon RX 6800 (radeonsi, navi21, LLVM 17.0.6, DRM 3.57, 6.8.0)",
            "AMD Radeon RX 6800, Rusticl",
        ),
        ("NVIDIA CUDA", "NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 4090"),
    ];
    for (platform, reported, familiar) in cases {
        let facts = DeviceFacts { name: reported.into(), platform: platform.into(), ..DeviceFacts::default() };
        let listing = Listing { devices: vec![Device::new("driver", 0, facts)], ..Listing::default() };
        for name in [reported, familiar, "driver:0"] {
            assert_eq!(DeviceChoice::Named(name.into()).matches(&listing).unwrap()[0].name(), familiar);
        }
    }
    let facts = DeviceFacts { name: "gfx1030".into(), board_name: "AMD Radeon RX 6800".into(), ..Default::default() };
    assert_eq!(Device::new("amd", 0, facts).name(), "AMD Radeon RX 6800");
}
