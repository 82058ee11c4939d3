//! Computers that are not a roomy desktop: suspended jobs, homes that cannot be written, and tight limits.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use greyscope::picture::{MemoryRoom, Plane, SampleType, Size};

use crate::support::*;

const JOB: &str = "run in.tif -o out.tif --overwrite --step scale-up2 --no-fallback --json";

fn with_input(sandbox: Sandbox) -> Sandbox {
    sandbox.save("in.tif", &noise(40, 30, SampleType::U16, 2));
    sandbox
}

#[test]
fn time_spent_suspended_is_not_a_devices_silence() {
    let sandbox = with_input(Sandbox::faulty_gpu(""));
    // With warm caches, nothing but the suspension takes long.
    sandbox.run(JOB).succeeded();
    wait_for("the workers to end", || sandbox.workers().is_empty().then_some(()));
    let sandbox = sandbox.with("FAULT", "slow:700");
    let job = sandbox.command(&format!("{JOB} --timeout 3")).spawn().unwrap();
    let worker = wait_for("a worker", || sandbox.workers().first()?.file_name()?.to_str()?.parse().ok());
    let pause = Duration::from_millis(300);
    signal(worker, "STOP");
    sleep(pause);
    signal(job.id() as i32, "STOP");
    sleep(Duration::from_secs(3));
    signal(job.id() as i32, "CONT");
    sleep(pause);
    signal(worker, "CONT");
    assert_eq!(ran(job.wait_with_output().unwrap()).succeeded().result()["device"]["id"], "pocl:0");
}

#[test]
fn pocl_runs_with_a_home_that_cannot_be_written() {
    // Not even the superuser can make a folder inside a file.
    let sandbox = with_input(Sandbox::pocl());
    let mut command = sandbox.command(JOB);
    command.env("HOME", sandbox.path("in.tif")).env("TMPDIR", sandbox.path(""));
    command.env_remove("XDG_CACHE_HOME").env_remove("POCL_CACHE_DIR");
    assert_eq!(ran(command.output().unwrap()).succeeded().result()["device"]["id"], "pocl:0");
}

#[test]
fn a_pocl_that_cannot_start_is_a_broken_driver_and_not_an_absent_one() {
    let sandbox = with_input(Sandbox::pocl());
    let inside_a_file = sandbox.path("in.tif/cache");
    let sandbox = sandbox.with("POCL_CACHE_DIR", inside_a_file);
    let refused = sandbox.run(JOB);
    assert!(refused.status == 1 && !sandbox.path("out.tif").exists(), "{}", refused.stderr);
    let fallen_back = sandbox.run("run in.tif -o out.tif --step median").succeeded();
    for text in [refused.stderr, fallen_back.stderr, sandbox.run("devices").stdout] {
        assert!(text.contains("set POCL_CACHE_DIR") && !text.contains("apt install"), "{text}");
    }
}

/// `ran` fails the test at any panic.
fn run_under(sandbox: &Sandbox, limit: &str) -> Ran {
    let job = sandbox.command(JOB);
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit {limit} && exec \"$0\" \"$@\""), BINARY]).args(job.get_args());
    shell.env_clear().envs(job.get_envs().filter_map(|(name, value)| Some((name, value?))));
    ran(shell.current_dir(sandbox.path("")).output().unwrap())
}

#[test]
fn few_file_descriptors_are_raised_or_named_as_the_cause() {
    let sandbox = with_input(Sandbox::pocl());
    run_under(&sandbox, "-S -n 8").succeeded();
    for limit in 6..=20 {
        let ran = run_under(&sandbox, &format!("-n {limit}"));
        let said = ran.stderr.to_lowercase();
        let names_the_cause = said.contains("too many open files") || said.contains("too many files are open");
        assert!(ran.status == 0 || names_the_cause && !said.contains("fit in memory"), "{limit}: {}", ran.stderr);
    }
}

#[test]
fn the_tightest_control_group_above_the_process_bounds_its_memory() {
    let sandbox = Sandbox::new();
    let room = || MemoryRoom::of_control_groups(&sandbox.path(""));
    assert_eq!(room(), MemoryRoom::UNLIMITED);

    sandbox.write("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    sandbox.write("sys/fs/cgroup/slurm/memory.max", "9000\n");
    sandbox.write("sys/fs/cgroup/slurm/job_7/memory.max", "4000\n");
    sandbox.write("sys/fs/cgroup/slurm/job_7/memory.stat", "anon 500\nfile 3000\nshmem 1000\n");
    sandbox.write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
    assert_eq!(room(), MemoryRoom { total: 4000, available: 2500 });

    sandbox.write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job_8\n0::/\n");
    sandbox.write("sys/fs/cgroup/memory/slurm/job_8/memory.limit_in_bytes", "2000\n");
    sandbox.write("sys/fs/cgroup/memory/slurm/job_8/memory.stat", "rss 1\ntotal_rss 100\ntotal_shmem 200\n");
    assert_eq!(room(), MemoryRoom { total: 2000, available: 1700 });
}

#[test]
fn memory_that_is_promised_to_one_image_is_not_offered_to_another() {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // Images that are never touched cost nothing, and are let go at once.
    let size = Size::new(1 << 16, (system.total_memory() / (5 << 16)) as usize);
    let mut images = Vec::new();
    let error = loop {
        match Plane::new(size, SampleType::U8) {
            Ok(image) => images.push(image),
            Err(error) => break error,
        }
        assert!(images.len() <= 5, "more than all of the memory was given out");
    };
    assert!(error.to_string().contains("is free"), "{error}");
}
