//! The choice of a device, from made-up facts and from real drivers.

use greyscope::devices::{Device, DeviceChoice, Listing};
use greyscope::opencl::{DeviceFacts, Reason, Version};
use greyscope::picture::SampleType;

use crate::support::*;

fn device(name: &str, is_gpu: bool, c_versions: &[Version]) -> Device {
    let facts = DeviceFacts {
        name: name.into(),
        device_version: "OpenCL 3.0".into(),
        c_versions: c_versions.into(),
        claims_gpu: is_gpu,
        claims_cpu: !is_gpu,
        available: true,
        has_compiler: true,
        little_endian: true,
        largest_group: 256,
        largest_allocation: 1 << 28,
        ..DeviceFacts::default()
    };
    Device::new(name, 0, facts)
}

fn choose(choice: &str, devices: &[&Device]) -> (String, Vec<Reason>) {
    let devices = devices.iter().copied().cloned().chain([Device::builtin()]).collect();
    let listing = Listing { devices, ..Listing::default() };
    let candidate = choice
        .parse::<DeviceChoice>()
        .unwrap()
        .first(&listing, &[greyscope::devices::Needs::built_in("gaussian")])
        .unwrap();
    (candidate.device.name().into(), candidate.passed_over.iter().map(|fallback| fallback.reason).collect())
}

#[test]
fn the_choice_follows_from_the_facts() {
    let enough = [Version(1, 2), Version(3, 0)];
    let (gpu, cpu, llvmpipe) =
        (device("card", true, &enough), device("core", false, &enough), device("llvmpipe", false, &enough));
    let (old, gapped) =
        (device("old", true, &[Version(1, 1)]), device("gapped", true, &[Version(1, 0), Version(3, 0)]));
    let mut bare = gpu.clone();
    bare.facts.has_compiler = false;
    assert_eq!(choose("auto", &[&old, &gpu, &cpu]), ("card".into(), vec![]));
    assert_eq!(choose("auto", &[&old, &llvmpipe, &cpu]), ("core".into(), vec![Reason::Version]));
    assert_eq!(choose("auto", &[&gapped, &bare]), ("builtin".into(), vec![Reason::Version, Reason::Capability]));
    assert_eq!(choose("auto", &[&llvmpipe]), ("llvmpipe".into(), vec![]));
    assert_eq!(choose("gpu", &[&cpu]), ("core".into(), vec![Reason::Capability]));
    assert_eq!(choose("OLD", &[&old, &gpu, &cpu]), ("core".into(), vec![Reason::Version]));
    assert_eq!(choose("cpu", &[&gpu, &cpu]), ("core".into(), vec![]));
}

#[test]
fn an_old_gpu_hands_its_work_to_the_cpu_and_says_so() {
    let (sandbox, input) = (Sandbox::old_gpu(), noise(50, 30, SampleType::U8, 1));
    sandbox.save("in.png", &input);
    for device in ["auto", "gpu", "rusticl:0"] {
        let ran = sandbox
            .run(&format!("run in.png -o out.png --step scale-up2 --device {device} --overwrite --json"))
            .succeeded();
        let (result, fallback) = (ran.result(), ran.result()["fallbacks"][0].clone());
        assert_eq!(
            [&result["device"]["id"], &result["device"]["kind"], &fallback["reason"]],
            ["pocl:0", "cpu", "version"]
        );
        let (gpu, cpu) = (fallback["device"].as_str().unwrap(), result["device"]["name"].as_str().unwrap());
        let story = format!("{gpu} offers OpenCL C 1.1, but scale-up2 needs 1.2. Ran on the CPU ({cpu}) instead.");
        assert!(gpu.contains("llvmpipe") && ran.stderr.contains(&story), "{}", ran.stderr);
        assert_within(&sandbox.load("out.png").plane, &reference(&input, "scale-up2", None).0, 0.0, device);
    }
    let refused = sandbox.run("run in.png -o other.png --step scale-up2 --no-fallback");
    assert!(refused.status == 1 && refused.stderr.contains("needs 1.2") && !sandbox.path("other.png").exists());
    let compared = sandbox.run("compare in.png --step scale-up2 --device gpu --json");
    assert_eq!((compared.status, &compared.json()["devices"][0]["status"]), (1, &"version".into()));
}

#[test]
fn clover_is_listed_and_declined_for_its_version() {
    let sandbox = Sandbox::new().with_driver("mesa").with("LP_CL", "1");
    let devices = sandbox.run("devices --json").succeeded().json();
    assert_eq!(devices["devices"][0]["usable"], false);
    assert!(devices["devices"][0]["reason"].as_str().unwrap().contains("offers OpenCL C 1.1"));
    let tested = sandbox.run("self-test --json").succeeded().json();
    assert_eq!([&tested["devices"][0]["status"], &tested["devices"][1]["status"]], ["version", "ok"]);
}

#[test]
fn with_no_driver_or_no_library_the_work_runs_on_builtin() {
    let no_library = Sandbox::pocl();
    no_library.write("broken/libOpenCL.so.1", "");
    let folder = no_library.path("broken");
    for sandbox in [Sandbox::new(), no_library.with("LD_LIBRARY_PATH", folder)] {
        sandbox.save("in.png", &noise(9, 9, SampleType::U8, 1));
        let ran = sandbox.run("run in.png -o out.png --step median --json").succeeded();
        assert_eq!(ran.result()["device"]["kind"], "builtin");
        assert!(ran.stderr.contains("install pocl-opencl-icd"), "{}", ran.stderr);
        assert_eq!(sandbox.run("devices --json").json()["devices"].as_array().unwrap().len(), 1);
    }
}
