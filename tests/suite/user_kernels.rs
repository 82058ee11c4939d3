//! Users' kernels through the real binary, with the mistakes that people make.

use greyscope::picture::SampleType::{F32, U8, U16};
use serde_json::{Value, json};

use crate::support::*;

pub const EACH_PIXEL: &str = "dst[get_global_id(1) * dst_width + get_global_id(0)] =";

/// The body is on the second line.
pub fn kernel(body: &str) -> String {
    format!(
        "kernel void k(global float* dst, global const float* src, int src_width, int src_height, int dst_width) {{\n{body}\n}}\n"
    )
}

fn with_image(sandbox: Sandbox) -> Sandbox {
    sandbox.save("in.tif", &noise(37, 21, U16, 1));
    sandbox
}

fn three_drivers() -> Sandbox {
    with_image(Sandbox::pocl().with_oclgrind().with_driver("rusticl").with("RUSTICL_ENABLE", "llvmpipe"))
}

fn runs(sandbox: &Sandbox, source: &str, more: &str) -> Ran {
    sandbox.write("k.cl", source);
    sandbox.run(&format!("run in.tif -o out.tif --overwrite --json --step kernel:file=k.cl{more}"))
}

fn devices(ran: &Ran) -> Vec<Value> {
    ran.json()["devices"].as_array().unwrap().clone()
}

/// Every device must place its first error there. Returns the first one's message.
#[track_caller]
fn fails_at(sandbox: &Sandbox, file: &str, source: impl AsRef<[u8]>, (place, line): (&str, usize)) -> String {
    sandbox.write(file, source);
    let built = ran(sandbox.command("build --json").arg(file).output().unwrap());
    let first_error = |device: &Value| {
        let mut diagnostics = device["diagnostics"].as_array().unwrap().iter();
        let error = diagnostics.find(|one| one["severity"] == "error").unwrap_or_else(|| panic!("{device}"));
        assert_eq!(
            json!([built.status, device["status"], error["file"], error["line"]]),
            json!([1, "build", place, line]),
            "{device}"
        );
        error["message"].as_str().unwrap().to_owned()
    };
    devices(&built).iter().map(first_error).collect::<Vec<_>>().remove(0)
}

#[test]
fn compile_errors_land_on_the_users_line_on_every_driver() {
    let sandbox = three_drivers();
    let constant = format!("\nconst float gain = 2.0f;\n{}", kernel("dst[0] = gain;"));
    assert!(fails_at(&sandbox, "k.cl", constant, ("k.cl", 2)).contains("constant address space"));
    let address = kernel("float4 v = 0;\nfloat* p = &v.x;");
    assert!(fails_at(&sandbox, "k.cl", address, ("k.cl", 3)).contains("address of vector element"));

    sandbox.write("my kernels/lib/one.h", "#pragma once\n#include \"two.h\" /* a comment\nthat goes on */");
    sandbox.write("my kernels/lib/two.h", "#include \"one.h\"\r\n\r\nfloat two(void) { return nonsense; }");
    let including = format!(
        "// #include \"absent.h\"\n#include \"lib/one.h\"\n#include \"lib/one.h\"\n{}",
        kernel("dst[0] = later;")
    );
    assert!(fails_at(&sandbox, "my kernels/k.cl", &including, ("my kernels/lib/two.h", 3)).contains("nonsense"));
    sandbox.write("my kernels/lib/two.h", "float two(void) { return 2; }");
    assert!(fails_at(&sandbox, "my kernels/k.cl", &including, ("my kernels/k.cl", 5)).contains("later"));
    let guarded = format!("#ifndef NOTHING\n#include \"absent.h\"\n#endif\n{}", kernel(""));
    assert!(fails_at(&sandbox, "k.cl", guarded, ("k.cl", 2)).contains("Cannot find the included file"));
    assert_eq!(devices(&sandbox.run("build k.cl --json")).len(), 3);
}

#[test]
fn a_mistake_that_needs_no_compiler_has_its_line_and_its_mend() {
    let sandbox = with_image(Sandbox::pocl());
    let sound = kernel("");
    let uncertain = "#ifdef cl_khr_fp64\ntypedef double real;\n#else\ntypedef float real;\n#endif";
    let cases = [
        ("float helper(void);".into(), 1, "no kernel in this file. Add `kernel void"),
        (sound.replace(" global const float* src,", ""), 1, "dst is the only image that k takes. Add a source"),
        (sound.replace(" global const float* src", "\nglobal const long* src"), 2, "src is `long*`. Pixels are"),
        (sound.replace("global float* dst", "global const float* dst"), 1, "Take away its `const`"),
        (sound.replace("dst,", "in,").replace("const ", ""), 1, "as in `// @bind in source`"),
        (sound.replace("dst_width", "dst_width, float4 gain"), 1, "gain is `float4`"),
        (sound.replace("dst_width", "dst_width, constant float* mask"), 1, "as in `// @table mask"),
        (sound.replace("dst_width", "dst_width, local float* tile"), 1, "as in `// @local tile"),
        (format!("\n// @scale two\n{sound}"), 2, "as in `@scale 2`"),
        (format!("// @sclae 2\n{sound}"), 1, "Use one of @scale"),
        (format!("// @param gain 5 0 4\n{sound}"), 1, "default, least and most"),
        (format!("// @param gain 1 0 4\n{sound}"), 1, "Add `float gain`"),
        (format!("// @bind src_width linear\n{sound}"), 1, "does not suit src_width"),
        (format!("// @requires 1.2;rm\n{sound}"), 1, "an OpenCL C version"),
        (format!("{sound}{}", sound.replace(" k(", " other(")), 1, "`// @kernel k`"),
        (format!("// @kernel absent\n{sound}"), 1, "Name one of k"),
        (format!("{uncertain}\n{}", sound.replace("float* dst", "real* dst")), 6, "depends on the driver"),
    ];
    let unreadable = [
        (kernel("int x;\0"), 2, "NUL character. Delete it"),
        (format!("\n#include \"absent.h\"\n{sound}"), 2, "absent.h. Put it there"),
    ];
    for (source, line, mend) in &unreadable {
        assert!(fails_at(&sandbox, "k.cl", source, ("k.cl", *line)).contains(mend));
    }
    for (source, line, mend) in cases.into_iter().chain(unreadable) {
        let Ran { status, stderr, .. } = runs(&sandbox, &source, "");
        assert!(
            status == 1 && stderr.starts_with(&format!("k.cl:{line}: error: ")) && stderr.contains(mend),
            "{stderr}"
        );
    }
}

#[test]
fn a_file_as_editors_save_it_runs_like_a_clean_one() {
    let sandbox = with_image(Sandbox::pocl());
    let source = "/** @param dst the result */\n// @param gain 2 0 4   a remark\n// @kernel second\n#define IMAGE __global real* restrict\n\
        typedef float real;\n#if 0\nkernel void second(void) {}\n#endif\nkernel void first(void) {}\n\
        __kernel __attribute__((vec_type_hint(float))) void second(IMAGE out, const IMAGE in, const int w, uint h, int dw,\n\
        real gain, int dst_height) {\n out[get_global_id(1) * dw + get_global_id(0)] = gain * in[0] + dst_height; } // end";
    let expected = 3.0 * sandbox.load("in.tif").plane.value(0, 0) + 21.0;
    for source in [format!("{source}\n"), source.into(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        runs(&sandbox, &source, ",gain=3").succeeded();
        assert_within(&sandbox.load("out.tif").plane, &plane(37, F32, &[expected; 37 * 21]), 0.0, &source);
    }
    for (settings, cause) in [(",gain=5", "a number from 0 to 4"), (",gian=1", "it takes gain")] {
        let ran = runs(&sandbox, source, settings);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn a_compiler_crash_is_that_devices_result() {
    let sandbox = three_drivers();
    // Only Oclgrind offers no OpenCL 3.0.
    sandbox
        .write("k.cl", format!("#if __OPENCL_VERSION__ >= 300\n#pragma clang __debug crash\n#endif\n{}", kernel("")));
    let built = sandbox.run("build k.cl --json --device pocl --device oclgrind");
    assert_eq!(
        (built.status, json!(devices(&built).iter().map(|one| &one["status"]).collect::<Vec<_>>())),
        (1, json!(["crash", "ok"]))
    );
}

#[test]
fn a_kernel_that_hangs_strays_or_idles_fails_with_the_reason_and_writes_no_file() {
    let sandbox = with_image(Sandbox::pocl());
    let doubling = "int x = 2 * get_global_id(0), y = 2 * get_global_id(1); dst[y * dst_width + x] = 1;";
    let cases = [
        ("for (volatile global float* p = dst;;) *p = 1;", "timeout", "was silent for 4 s"),
        ("dst[(long)src_width << 40] = 1;", "crash", "far outside its buffers"),
        ("", "wrong-result", "never wrote 777 of the 777 pixels"),
        (doubling, "wrong-result", "values outside dst, which is 37 x 21. Check its @scale and @grid"),
        (&format!("dst[-1] = {EACH_PIXEL} 1;"), "wrong-result", "wrote 1 values outside dst"),
    ];
    for (body, reason, cause) in cases {
        let ran = runs(&sandbox, &kernel(body), if reason == "timeout" { " --timeout 4" } else { "" });
        let (result, error) = (ran.result(), ran.result()["error"].to_string());
        assert_eq!((ran.status, &result["fallbacks"][0]["reason"]), (1, &json!(reason)), "{error}");
        assert!(error.contains(cause) && error.contains("The log of"), "{error}");
        assert_eq!(sandbox.files_in(""), ["in.tif", "k.cl"]);
    }
}

#[test]
fn printing_is_bounded_and_a_black_result_is_pointed_out() {
    let sandbox = three_drivers();
    sandbox.write(
        "k.cl",
        kernel(&format!(
            "if (get_global_id(0) + get_global_id(1) == 0) printf(\"width %d\\n\", src_width);\n{EACH_PIXEL} 0;"
        )),
    );
    for device in &devices(&sandbox.run("compare in.tif --step kernel:file=k.cl --json").succeeded())[..3] {
        let own = &device["kernels"][0];
        assert!(
            own["printed"].as_str().unwrap().ends_with("width 37") && own["warning"].to_string().contains("is zero"),
            "{own}"
        );
        assert!(
            own["limits"]["largest_work_group"].as_u64() > Some(0) && own["binary"]["bytes"].as_u64() > Some(0),
            "{own}"
        );
    }
    let chatty = runs(&sandbox, &kernel(&format!("printf(\"%100d\\n\", 1);\n{EACH_PIXEL} NAN;")), "").succeeded();
    assert!(chatty.stderr.len() < 20_000 && chatty.stderr.contains("more bytes were left out"));
    assert!(chatty.stderr.contains("is NaN or infinite") && chatty.stderr.contains("unchecked"));
}

#[test]
fn devices_are_compared_with_the_cpu() {
    let sandbox = three_drivers();
    sandbox.write(
        "k.cl",
        kernel(&format!("{EACH_PIXEL} src[0] + (__OPENCL_VERSION__ < 300 && get_global_id(1) == 2 ? 0.5f : 0);")),
    );
    let compared = devices(&sandbox.run("compare in.tif --step kernel:file=k.cl --json --differences d").succeeded());
    let of = |id: &str| {
        compared
            .iter()
            .find(|one| one["id"] == id)
            .map(|one| json!([one["status"], one["max_error"], one["differing_pixels"]]))
    };
    assert_eq!(
        [of("pocl:0"), of("oclgrind:0"), of("builtin")],
        [json!(["ok", 0.0, 0]), json!(["ok", 0.5, 37]), json!(["capability", null, null])].map(Some)
    );
    let difference = sandbox.load("d/oclgrind-0.tif").plane;
    assert_eq!((difference.value(5, 1), difference.value(5, 2)), (0.0, 0.5));
}

#[test]
fn an_unmet_need_sends_the_kernel_to_a_cpu_that_meets_it() {
    let sandbox = with_image(
        Sandbox::pocl().with_driver("rusticl").with("RUSTICL_ENABLE", "llvmpipe").with("RUSTICL_DEVICE_TYPE", "gpu"),
    );
    let needing = |needs: &str| format!("// @requires {needs}\n{}", kernel(&format!("{EACH_PIXEL} src[0];")));
    let place = |ran: Ran| json!([ran.status, ran.result()["device"]["kind"], ran.result()["fallbacks"][0]["reason"]]);
    assert_eq!(place(runs(&sandbox, &needing("1.2"), "")), json!([0, "gpu", null]));
    assert_eq!(place(runs(&sandbox, &needing("3.0 cl_khr_fp64"), "")), json!([0, "cpu", "capability"]));
    assert_eq!(sandbox.run("build k.cl").status, 0);
    let nowhere = runs(&sandbox, &needing("2.0"), "");
    assert_eq!(nowhere.stderr.matches("but k.cl needs 2.0").count(), 2, "{}", nowhere.stderr);
    assert_eq!(place(nowhere), json!([1, null, "version"]));
}

#[test]
fn a_spirv_module_is_declined_by_a_device_that_takes_none() {
    let sandbox = with_image(Sandbox::pocl().with_oclgrind());
    // An entry point "k", int, float and a pointer to floats, and a function of two pointers and three ints.
    let mut words = vec![0x0723_0203, 0x1_0000, 0, 20, 0, 4 << 16 | 15, 6, 9, u32::from(b'k')];
    words.extend([4 << 16 | 21, 1, 32, 0, 3 << 16 | 22, 2, 32, 4 << 16 | 32, 3, 5, 2, 5 << 16 | 54, 4, 9, 0, 5]);
    words.extend([3, 3, 1, 1, 1].into_iter().zip(10..).flat_map(|(kind, id)| [3 << 16 | 55, kind, id]));
    sandbox.write("k.spv", bytemuck::cast_slice(&words));
    let declined = sandbox.run("run in.tif -o out.tif --step kernel:file=k.spv --device oclgrind --no-fallback");
    assert!(declined.status == 1 && declined.stderr.contains("takes no SPIR-V"), "{}", declined.stderr);
    assert_eq!(devices(&sandbox.run("build k.spv --json --device oclgrind"))[0]["status"], "capability");
    for (length, cause) in [(words.len() - 1, "cut short"), (2, "not a SPIR-V module")] {
        assert!(fails_at(&sandbox, "k.spv", bytemuck::cast_slice(&words[..length]), ("k.spv", 0)).contains(cause));
    }
}

#[test]
fn the_example_matches_scale_up2_whole_and_in_tiles_and_in_a_chain() {
    let (sandbox, input) = (Sandbox::pocl(), noise(301, 203, U8, 1));
    let (engine, example) = (sandbox.engine(), format!("kernel:file={}", asset("kernels/scale_up2.cl")));
    for memory in [None, Some(400 << 10)] {
        let options = greyscope::engine::Options { memory, ..on_device("pocl:0") };
        let (got, _) = compute(&engine, &input, &format!("median {example} median"), &options);
        assert_within(&got, &reference(&input, "median scale-up2 median", Some(F32)).0, 0.0, &format!("{memory:?}"));
        let placed = engine.process(page_image(&input), &recipe(&example), &options).unwrap();
        assert_eq!(placed.placements()[0].scale(greyscope::picture::Axis::X), 2.0);
    }
    for name in ["local_deviation", "template", "vignette"] {
        let flat = plane(9, U8, &[7.0; 81]);
        let result = compute(
            &engine,
            &flat,
            &format!("kernel:file={}", asset(&format!("kernels/{name}.cl"))),
            &on_device("pocl:0"),
        )
        .0;
        assert_eq!(result.value(4, 4), if name == "local_deviation" { 0.0 } else { 7.0 });
    }
}

#[test]
fn a_pixel_that_a_kernel_leaves_missing_does_not_spread() {
    let sandbox = with_image(Sandbox::pocl());
    let ran = runs(&sandbox, &kernel(&format!("{EACH_PIXEL} get_global_id(0) == 3 ? NAN : 5;")), " --step scale-up2")
        .succeeded();
    let result = sandbox.load("out.tif").plane.summary();
    assert_eq!((result.missing, result.range(), &ran.result()["fallbacks"]), (2 * 42, (5.0, 5.0), &json!([])));
}

#[test]
fn a_recipe_runs_a_kernel_only_when_allowed_and_an_images_history_never() {
    let sandbox = with_image(Sandbox::pocl());
    sandbox.write("work/a, b.cl", kernel(&format!("printf(\"ran\");\n{EACH_PIXEL} 1;")));
    sandbox.write("work/recipe.toml", "version = 1\n[[step]]\nname = \"kernel\"\nfile = \"a, b.cl\"\n");
    for command in ["run in.tif -o out.tif", "compare in.tif"] {
        let refused = sandbox.run(&format!("{command} --recipe work/recipe.toml"));
        assert!(
            refused.status == 2
                && refused.stderr.contains("work/a, b.cl")
                && refused.stderr.contains("--allow-kernels")
        );
    }
    assert!(
        sandbox
            .run("run in.tif -o out.tif --recipe work/recipe.toml --allow-kernels")
            .succeeded()
            .stderr
            .contains("ranran")
    );
    assert!(sandbox.load("out.tif").metadata.history[0].contains(": kernel:file=a, b.cl on "));
    assert!(!sandbox.run("run out.tif -o again.tif").succeeded().stderr.contains("ranran"));
    ran(sandbox.command("run in.tif -o typed.tif --step").arg("kernel:file=work/a, b.cl").output().unwrap())
        .succeeded();
}
