//! Drivers that misbehave, through the real binary: the result is right, and the report says why.

use greyscope::engine::Options;
use greyscope::picture::SampleType;

use crate::support::*;

/// In this much memory the job is many tiles. Its first launch is the known-answer test.
const JOB: &str = "run in.tif -o out.tif --step scale-up2 --memory 256K --json";

fn with_input(sandbox: Sandbox) -> Sandbox {
    sandbox.save("in.tif", &noise(400, 300, SampleType::U16, 9));
    sandbox
}

/// Returns the first fallback's detail.
#[track_caller]
fn assert_survived(sandbox: &Sandbox, ran: Ran, device: &str, reason: Option<&str>) -> String {
    let result = ran.succeeded().result();
    let reasons: Vec<&str> =
        result["fallbacks"].as_array().unwrap().iter().map(|fallback| fallback["reason"].as_str().unwrap()).collect();
    assert_eq!((result["device"]["id"].as_str().unwrap(), reasons), (device, Vec::from_iter(reason)), "{result}");
    let expected = reference(&sandbox.load("in.tif").plane.into(), "scale-up2", None).0;
    assert_within(&sandbox.load("out.tif").plane, &expected, 0.0, "the saved result");
    wait_for("the workers to end", || sandbox.workers().is_empty().then_some(()));
    result["fallbacks"][0]["detail"].as_str().unwrap_or_default().into()
}

#[track_caller]
fn assert_falls_back(fault: &str, reason: &str) -> String {
    let sandbox = with_input(Sandbox::faulty_gpu(fault));
    assert_survived(&sandbox, sandbox.run(JOB), "pocl:1", Some(reason))
}

#[test]
fn the_posing_gpu_does_the_work_when_it_has_no_fault() {
    let sandbox = with_input(Sandbox::faulty_gpu(""));
    assert_survived(&sandbox, sandbox.run(JOB), "pocl:0", None);
}

#[test]
fn a_crash_anywhere_is_survived() {
    for (fault, doing) in [
        ("context-crash", "starting"),
        ("queue-crash", "starting"),
        ("build-crash", "building scale-up2"),
        ("launch-crash:1", "running a kernel"),
        ("launch-crash:4", "running a kernel"),
    ] {
        let detail = assert_falls_back(fault, "crash");
        assert!(
            detail.starts_with(&format!("Posing GPU crashed while {doing}")) && detail.contains("SIGSEGV"),
            "{detail}"
        );
    }
}

#[test]
fn a_result_that_is_written_in_bands_starts_over_after_a_crash() {
    let (sandbox, pages) =
        (Sandbox::faulty_gpu("launch-crash:4"), [1, 2].map(|seed| noise(2048, 1101, SampleType::F32, seed)));
    let holed = pages[0].mapped(SampleType::F32, |value| if value > 2999.0 { f64::NAN } else { value }).unwrap();
    sandbox.save_pages("in.tif", &[&holed, &pages[1]], &Default::default());
    let steps = "resize:width=8000,height=2202,filter=nearest";
    let result = sandbox.run(&format!("run in.tif -o out.tif --step {steps} --json")).succeeded().result();
    assert_eq!(result["fallbacks"][0]["reason"], "crash");
    let engine = sandbox.engine();
    for (saved, page) in sandbox.load_pages("out.tif").iter().zip([holed.into(), pages[1].clone()]) {
        let whole = compute(&engine, &page, steps, &on_device("pocl:1")).0;
        assert!(saved.plane.size() == whole.size() && saved.plane.bytes() == whole.bytes());
    }
}

#[test]
fn a_hang_anywhere_is_survived() {
    for fault in ["build-hang", "launch-hang:1", "launch-hang:4"] {
        let sandbox = with_input(Sandbox::faulty_gpu(""));
        // With warm caches, only the hang can be silent for long.
        sandbox.run(JOB).succeeded();
        sandbox.run(&format!("{JOB} --device cpu --overwrite")).succeeded();
        let sandbox = sandbox.with("FAULT", fault);
        assert_survived(&sandbox, sandbox.run(&format!("{JOB} --overwrite --timeout 3")), "pocl:1", Some("timeout"));
    }
}

#[test]
fn a_slow_job_that_makes_progress_is_not_timed_out() {
    let sandbox = with_input(Sandbox::faulty_gpu(""));
    sandbox.run(JOB).succeeded();
    let sandbox = sandbox.with("FAULT", "slow:400");
    assert_survived(&sandbox, sandbox.run(&format!("{JOB} --overwrite --timeout 3")), "pocl:0", None);
}

#[test]
fn errors_are_reported_with_their_cause() {
    assert!(assert_falls_back("build-error", "build").contains("undeclared_name"));
    assert!(assert_falls_back("build-silent", "build").contains("gave no log"));
    for fault in ["launch-error:1", "launch-error:4"] {
        assert!(assert_falls_back(fault, "error").contains("CL_OUT_OF_RESOURCES"));
    }
    let sandbox = with_input(Sandbox::faulty_gpu("build-error"));
    let compared = sandbox.run("compare in.tif --step scale-up2 --device gpu --device cpu --json").succeeded().json();
    assert!(compared["devices"][0]["build_log"].as_str().unwrap().contains("undeclared_name"));
    assert_eq!([&compared["devices"][0]["status"], &compared["devices"][1]["status"]], ["build", "ok"]);
}

#[test]
fn wrong_pixels_are_never_saved() {
    for fault in
        ["nothing", "nothing:4", "nothing-in-first-program", "garbage", "garbage:4", "garbage-over-bytes:20000"]
    {
        assert_falls_back(fault, "wrong-result");
    }
    let sandbox = with_input(Sandbox::faulty_gpu("garbage:4"));
    assert_eq!(sandbox.run(&format!("{JOB} --no-fallback")).status, 1);
    assert_eq!(sandbox.files_in(""), ["in.tif"]);
}

#[test]
fn skipped_work_shows_even_where_the_right_answer_is_black() {
    let sandbox = Sandbox::faulty_gpu("nothing:1");
    let mut sky = vec![0.0; 400 * 300];
    sky[400 * 100 + 77] = 9000.0;
    sandbox.save("in.tif", &plane(400, SampleType::U16, &sky));
    assert_survived(&sandbox, sandbox.run(JOB), "pocl:1", Some("wrong-result"));
}

#[test]
fn the_self_test_fails_a_device_that_cannot_build() {
    let tested = Sandbox::faulty_gpu("build-silent").run("self-test --device gpu");
    assert!(tested.status == 1 && tested.stdout.contains("| build "), "{}", tested.stdout);
}

#[test]
fn too_little_memory_means_smaller_tiles_before_it_means_fallback() {
    for fault in ["memory:40000", "small-buffers:40000"] {
        let sandbox = with_input(Sandbox::faulty_gpu(fault));
        assert_survived(&sandbox, sandbox.run("run in.tif -o out.tif --step scale-up2 --json"), "pocl:0", None);
    }
    assert_falls_back("memory:16", "memory");
}

#[test]
fn odd_answers_to_queries_are_survived() {
    assert!(assert_falls_back("odd-version", "version").contains("unreadable version"));
    let sandbox = with_input(Sandbox::faulty_gpu("all-types"));
    assert_survived(&sandbox, sandbox.run(JOB), "pocl:1", None);

    let sandbox = with_input(Sandbox::faulty_gpu("twins"));
    let ambiguous = sandbox.run(&format!("{JOB} --device twin"));
    assert!(ambiguous.status == 2 && ambiguous.stderr.contains("pocl:0 (Twin), pocl:1 (Twin)"), "{}", ambiguous.stderr);
    assert_survived(&sandbox, sandbox.run(&format!("{JOB} --device pocl:1")), "pocl:1", None);

    // Rusticl has a platform and no device until one is enabled.
    let sandbox = with_input(Sandbox::pocl().with_driver("rusticl"));
    assert_survived(&sandbox, sandbox.run(JOB), "pocl:0", None);
}

#[test]
fn a_driver_that_cannot_list_its_devices_costs_only_itself() {
    for (fault, reason) in [("crash", "crash"), ("hang", "timeout")] {
        let sandbox = with_input(Sandbox::pocl().with_library("broken", &faulty_library()).with("DRIVER_FAULT", fault));
        // A device named by its ID does not wait for the others' drivers.
        assert_survived(&sandbox, sandbox.run(&format!("{JOB} --device pocl:0")), "pocl:0", None);
        let detail =
            assert_survived(&sandbox, sandbox.run(&format!("{JOB} --overwrite --timeout 3")), "pocl:0", Some(reason));
        assert!(detail.starts_with("The broken driver") && detail.contains("while listing its devices"), "{detail}");
    }
}

#[test]
fn a_worker_killed_from_outside_is_survived() {
    let sandbox = with_input(Sandbox::faulty_gpu("launch-hang:4"));
    let job = sandbox.command(JOB).spawn().unwrap();
    signal(sandbox.hung_worker(), "KILL");
    assert_survived(&sandbox, ran(job.wait_with_output().unwrap()), "pocl:1", Some("crash"));
}

#[test]
fn nothing_outlives_an_interrupted_or_killed_run() {
    for name in ["INT", "KILL"] {
        let sandbox = with_input(Sandbox::faulty_gpu("launch-hang:4"));
        let mut job = sandbox.command(&format!("{JOB} --timeout 1000")).spawn().unwrap();
        sandbox.hung_worker();
        assert_eq!(sandbox.workers().len(), 1);
        signal(job.id() as i32, name);
        assert_eq!(wait_for("the run to end", || job.try_wait().unwrap()).code(), (name == "INT").then_some(130));
        wait_for("the workers to end", || sandbox.workers().is_empty().then_some(()));
        assert_eq!(sandbox.files_in(""), ["in.tif"]);
    }
}

#[test]
fn a_failed_worker_is_replaced_and_a_failing_device_is_set_aside_until_retried() {
    let (sandbox, input) = (Sandbox::faulty_gpu("launch-crash:2"), noise(40, 30, SampleType::U16, 1));
    let engine = sandbox.engine();
    let devices = || compute(&engine, &input, "scale-up2", &Options::default()).1.device.unwrap().id;
    // Each new worker manages its known-answer test and one job.
    assert_eq!(
        [devices(), devices(), devices(), devices(), devices()],
        ["pocl:0", "pocl:1", "pocl:0", "pocl:1", "pocl:0"]
    );

    let sandbox = Sandbox::faulty_gpu("launch-crash:1");
    let engine = sandbox.engine();
    let is_set_aside = |engine: &_| {
        compute(engine, &input, "scale-up2", &Options::default()).1.fallbacks[0].detail.contains("set aside")
    };
    assert_eq!([is_set_aside(&engine), is_set_aside(&engine), is_set_aside(&engine)], [false, false, true]);
    engine.retry_devices();
    assert!(!is_set_aside(&engine));
}

/// In this much memory each page is a block, and the fault strikes the second.
fn run_stack_with(fault: &str) -> Ran {
    let (sandbox, page) = (Sandbox::faulty_gpu(fault), noise(400, 300, SampleType::U16, 1));
    sandbox.save_pages("in.tif", &[&*page; 3], &Default::default());
    let ran = sandbox.run("run in.tif -o out.tif --step scale-up2 --memory 2M --json").succeeded();
    for saved in sandbox.load_pages("out.tif") {
        assert_within(&saved.plane, &reference(&page, "scale-up2", None).0, 0.0, fault);
    }
    assert_eq!(ran.result()["device"]["id"], "pocl:1");
    ran
}

#[test]
fn a_stack_that_fell_back_in_part_says_where_its_pages_ran() {
    let told = run_stack_with("launch-crash:2").stderr;
    assert!(
        told.contains("Part of the work ran on the CPU") && told.contains("rest on the GPU (Posing GPU)"),
        "{told}"
    );
}

#[test]
fn nothing_is_kept_from_a_device_that_later_gave_wrong_pixels() {
    let told = run_stack_with("garbage:2").stderr;
    assert!(told.contains("Ran on the CPU") && !told.contains("Part of the work"), "{told}");
}
