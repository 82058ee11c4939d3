//! Kernels as people write them: each way of binding, on PoCL and on Oclgrind, against values worked out here.

use greyscope::picture::SampleType::{self, F32, I16, U8, U16};
use greyscope::picture::{Plane, Size};
use serde_json::json;

use crate::support::*;

/// Neither side is a multiple of any work-group's.
const SIZE: Size = Size::new(37, 21);
const PLACE: &str = "int x = get_global_id(0), y = get_global_id(1);";

fn level(x: usize, y: usize) -> f64 {
    (1 + 3 * x + 5 * y) as f64
}

fn two_drivers() -> Sandbox {
    let sandbox = Sandbox::pocl().with_oclgrind();
    sandbox.save("in.tif", &Plane::from_fn(SIZE, U8, level).unwrap());
    sandbox
}

fn runs(sandbox: &Sandbox, source: &str, more: &str) -> Ran {
    sandbox.write("k.cl", source.replace("PLACE", PLACE));
    sandbox.run(&format!("run in.tif -o out.tif --overwrite --no-fallback --json --step kernel:file=k.cl{more}"))
}

/// Oclgrind prints any access that is out of bounds, so it must print nothing.
#[track_caller]
fn gives(source: &str, more: &str, result: SampleType, expected: impl Fn(usize, usize) -> f64 + Sync) {
    let sandbox = two_drivers();
    for device in ["pocl", "oclgrind"] {
        let ran = runs(&sandbox, source, &format!("{more} --device {device}")).succeeded();
        assert!(!ran.stderr.contains("Invalid"), "{}", ran.stderr);
        let got = sandbox.load("out.tif").plane;
        assert_within(&got, &Plane::from_fn(got.size(), result, &expected).unwrap(), 0.0, device);
        assert!(got.size() == SIZE || source.contains("@scale"));
    }
}

#[test]
fn the_const_pointer_is_the_source_wherever_it_stands() {
    let source = "kernel void k(int rows, global const float* a, float gain, int cols, global float* b) {
        PLACE b[y * cols + x] = gain * a[y * cols + x] + rows; }";
    gives(source, ",gain=2", F32, |x, y| 2.0 * level(x, y) + 21.0);
}

#[test]
fn names_tell_where_types_do_not_and_the_result_has_the_destinations_type() {
    // Some pixels come out as the values that the destination is marked with beforehand.
    let source = "kernel void k(global unsigned char* inputImage, global uchar* outputImage, uint uiImageWidth) {
        PLACE outputImage[y * uiImageWidth + x] = 255 - inputImage[y * uiImageWidth + x]; }";
    gives(source, "", U8, |x, y| 255.0 - level(x, y));
    let source = "kernel void k(global ushort* d_Src, global short* other, short w, uchar offset) {
        PLACE other[y * w + x] = offset - d_Src[y * w + x]; }";
    gives(source, ",offset=100", I16, |x, y| 100.0 - level(x, y));
}

#[test]
fn with_nothing_to_tell_the_destination_is_first_and_bind_settles_it() {
    let source =
        "kernel void k(global float* a, global float* b, int ni, int nj) { PLACE a[y * nj + x] = b[y * nj + x] + ni; }";
    gives(source, ",ni=2,nj=37", F32, |x, y| level(x, y) + 2.0);
    let swapped = source.replace("a[y * nj + x] = b", "b[y * nj + x] = a");
    assert!(runs(&two_drivers(), &swapped, ",ni=2,nj=37").stderr.contains("add `// @bind b destination`"));
    let bound = format!("// @bind b destination\n// @bind ni height\n// @bind nj dst_width\n{swapped}");
    gives(&bound, "", F32, |x, y| level(x, y) + 21.0);
}

#[test]
fn the_standard_signature_keeps_its_meaning_under_any_names() {
    let source = "kernel void k(global float* o, global float* i, int w, int h, int line, int width, int out_h) {
        PLACE int place = y * line + x; o[place] = i[y * w + x] + width * h + out_h; }";
    gives(source, ",width=2", F32, |x, y| level(x, y) + 63.0);
    gives(source, ",width=2,out_h=1", F32, |x, y| level(x, y) + 43.0);
    let own = "kernel void k(global float* dst, global const float* src, int width, int height, int radius) {
        PLACE dst[y * width + x] = src[y * width + x] + radius * radius; }";
    gives(own, ",radius=3", F32, |x, y| level(x, y) + 9.0);
    assert!(runs(&two_drivers(), own, "").stderr.contains("radius has no value"));
}

#[test]
fn the_standard_signatures_third_integer_is_a_row_length_however_it_reaches_the_index() {
    let helper = "static void put(global float* to, int line, int x, int y, float value) { to[y * line + x] = value; }";
    let writes = [
        "int start = (y + 0) * line, place = start + x; dst[place] = value;",
        "global float* row = dst + line * (size_t)y; row[x] = value;",
        "put(dst, line, x, y, value);",
    ];
    for write in writes {
        let source = format!(
            "{helper}\nkernel void k(global float* dst, global const float* src, int width, int height, int line) {{
            PLACE float value = src[y * width + x]; {write} }}"
        );
        gives(&source, "", F32, level);
    }
}

#[test]
fn sizes_are_of_the_side_that_they_name() {
    let source = "// @scale 2\nkernel void k(global const uchar* in, global ushort* out, int2 srcSize, int dstWidth, int dst_h) {
        PLACE out[y * dstWidth + x] = in[y / 2 * srcSize.x + x / 2] + 10 * dst_h + srcSize.y; }";
    gives(source, "", U16, |x, y| level(x / 2, y / 2) + 441.0);
}

#[test]
fn a_size_is_read_through_a_pointer() {
    let source = "// @bind down height\nkernel void k(global int* width, global float* img, global float* result, constant uint* down) {
        int posy = get_global_id(0), posx = get_global_id(1);
        result[posy * *width + posx] = img[posy * *width + posx] + down[0]; }";
    gives(source, "", F32, |x, y| level(x, y) + 21.0);
}

#[test]
fn a_name_that_only_looks_like_a_size_can_be_the_users() {
    let source = "kernel void k(global const float* a, global float* b, int w, int width, int stride) {
        PLACE b[y * width + x] = a[y * width + x] + w * stride; }";
    gives(source, ",w=2", F32, |x, y| level(x, y) + 74.0);
    assert!(runs(&two_drivers(), source, ",w=2,stride=3").stderr.contains("add `// @param stride"));
    gives(&format!("// @param stride 3 1 4\n{source}"), ",w=2", F32, |x, y| level(x, y) + 6.0);
}

#[test]
fn images_and_samplers_are_bound() {
    let floats = "kernel void k(write_only image2d_t b, sampler_t s, read_only image2d_t a) {
        PLACE write_imagef(b, (int2)(x, y), read_imagef(a, s, (int2)(x - 1, y)) / 2); }";
    gives(floats, "", F32, |x, y| level(x.saturating_sub(1), y) / 2.0);
    let smooth = format!("// @bind s linear\n{}", floats.replace("(int2)(x - 1, y)", "(float2)(x, y + 0.5f)"));
    gives(&smooth, "", F32, |x, y| (level(x.saturating_sub(1), y) + level(x, y)) / 4.0);
    let whole = "// @image b uchar\nkernel void k(image2d_t a, write_only image2d_t b) {
        PLACE write_imageui(b, (int2)(x, y), read_imageui(a, (int2)(x, y)) + 1); }";
    gives(whole, "", U8, |x, y| level(x, y) + 1.0);
    let mixed = "kernel void k(image2d_t a, global short* b, int width) { PLACE b[y * width + x] = -read_imagei(a, (int2)(x, y)).x; }";
    gives(mixed, "", I16, |x, y| -level(x, y));
}

#[test]
fn a_table_is_an_image_with_a_row_for_each_line() {
    let source = "// @table mask 1 2 3\n// @table mask 4 5 1/2
        kernel void k(global float* in, read_only image2d_t mask, global float* out, int w) {
        PLACE out[y * w + x] = in[y * w + x] * read_imagef(mask, (int2)(2, 1)).x + get_image_width(mask); }";
    gives(source, "", F32, |x, y| level(x, y) / 2.0 + 3.0);
    assert!(runs(&two_drivers(), &source.replace(" 1/2", ""), "").stderr.contains("as many values as the others"));
}

#[test]
fn a_work_group_is_required_or_stated_and_local_memory_is_sized() {
    let body = "void k(global const float* src, global float* dst, local float* tile, int w, int h) {
        PLACE int own = get_local_id(1) * get_local_size(0) + get_local_id(0);
        tile[own] = 100 * get_local_size(0) + get_local_size(1);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (x < w && y < h) dst[y * w + x] = src[y * w + x] + tile[31 - own]; }";
    let required =
        "// @local tile 128\n#define SIDE 8\nkernel __attribute__((reqd_work_group_size(SIDE, SIDE / 2, 1)))";
    gives(&format!("{required} {body}"), "", F32, |x, y| level(x, y) + 804.0);
    let stated =
        format!("// @group 16 2\n// @local tile BYTES * group_width * group_height\n#define BYTES 4\nkernel {body}");
    gives(&stated, "", F32, |x, y| level(x, y) + 1602.0);
    let unguarded = runs(&two_drivers(), &stated.replace("if (x < w && y < h)", "y = min(y, h - 1);"), "");
    assert!(unguarded.status == 1 && unguarded.stderr.contains("The grid is rounded up"), "{}", unguarded.stderr);
}

#[test]
fn a_grid_is_linear_or_transposed() {
    let linear = "kernel void k(global const uchar* A, global float* B, int n) {
        int i = get_global_id(0); if (i < n) B[i] = A[i] + get_work_dim() + n; }";
    gives(linear, "", F32, |x, y| level(x, y) + 778.0);
    gives(&format!("// @grid linear\n// @group 64\n{linear}"), "", F32, |x, y| level(x, y) + 778.0);
    let transposed = "kernel void k(global const float* in, global float* out, int cols) {
        int row = get_global_id(0), col = get_global_id(1); out[row * cols + col] = in[row * cols + col] + row; }";
    gives(transposed, "", F32, |x, y| level(x, y) + y as f64);
}

#[test]
fn passes_run_in_turn_with_tables_and_macros() {
    let source = "// @passes first second first\n// @define STEP 1\n// @table terms 1/2 3\n// @table terms 4
        #if STEP > 1\ntypedef ushort Pixel;\n#else\ntypedef float Pixel;\n#endif
        kernel void first(global const Pixel* src, global Pixel* dst, int w) { PLACE dst[y * w + x] = src[y * w + x] + STEP; }
        kernel void second(global short* src, constant float* terms, global float* dst, int w) {
            PLACE dst[y * w + x] = terms[0] * terms[2] * src[y * w + x]; }";
    gives(source, "", F32, |x, y| 2.0 * level(x, y) + 3.0);
    gives(source, " --define STEP=(2+3)", U16, |x, y| 2.0 * level(x, y) + 15.0);
}

#[test]
fn a_kernel_works_in_place_or_leaves_a_border_when_it_says_so() {
    let in_place = "kernel void k(global uchar* image) { image[get_global_id(0)] += 1; }";
    assert!(runs(&two_drivers(), in_place, "").stderr.contains("add `// @bind image in-place`"));
    gives(&format!("// @bind image in-place\n{in_place}"), "", U8, |x, y| level(x, y) + 1.0);

    let inner = "kernel void k(global const uchar* a, global uchar* b, int w) { PLACE if (x + y > 0) b[y * w + x] = a[y * w + x]; }";
    let refused = runs(&two_drivers(), inner, "");
    assert!(refused.stderr.contains("never wrote 1 of the 777 pixels of b") && refused.stderr.contains("@fill 0"));
    gives(&format!("// @fill 9\n{inner}"), "", U8, |x, y| if x + y > 0 { level(x, y) } else { 9.0 });
    let adding = inner.replace("if (x + y > 0) b[y * w + x] =", "b[y * w + x] +=");
    assert!(runs(&two_drivers(), &adding, "").stderr.contains("gave other values for 777 pixels on a second run"));
}

#[test]
fn values_that_a_source_cannot_hold_are_refused_and_rounding_is_told() {
    let sandbox = two_drivers();
    let copy = "kernel void k(global const uchar* a, global uchar* b) { b[get_global_id(0)] = a[get_global_id(0)]; }";
    sandbox.save("in.tif", &plane(2, U16, &[7.0, 300.0]));
    let refused = runs(&sandbox, copy, "");
    assert!(refused.stderr.contains("cannot hold values from 7 to 300") && !sandbox.path("out.tif").exists());
    sandbox.save("in.tif", &plane(2, F32, &[0.25, 3.0]));
    assert!(runs(&sandbox, copy, "").succeeded().stderr.contains("rounded to whole numbers"));
}

#[test]
fn pixels_of_int_and_uint_become_floats() {
    let source = "kernel void k(global const uint* a, global int* b, int w) {
        PLACE if (x > 0) b[y * w + x] = -1000 * (int)(a[y * w + x] >> 1); }";
    let expected = |x, y| if x > 0 { -1000.0 * (level(x, y) / 2.0).floor() } else { -7.0 };
    gives(&format!("// @fill -7\n{source}"), "", F32, expected);
    let sandbox = two_drivers();
    assert!(runs(&sandbox, source, "").stderr.contains("never wrote 21 of the 777 pixels"));

    let in_place = "// @bind a in-place\nkernel void k(global uint* a) { a[get_global_id(0)] += 1u << 31; }";
    assert!(runs(&sandbox, in_place, "").succeeded().stderr.contains("rounded to fit f32"));
    assert_eq!(sandbox.load("out.tif").plane.value(0, 0), 2f64.powi(31));
    sandbox.save("in.tif", &plane(2, I16, &[-1.0, 3.0]));
    assert!(runs(&sandbox, in_place, "").stderr.contains("a is uint and cannot hold values from -1 to 3"));
}

#[test]
fn a_kernel_that_expects_a_padded_source_gets_one() {
    let source =
        "// @pad 2\n// @radius 2\nkernel void k(global const uchar* in, global float* out, int inputWidth, int width) {
        PLACE out[y * width + x] = in[y * inputWidth + x + 4] + inputWidth; }";
    let expected = |x: usize, y: usize| level((x + 2).min(SIZE.width - 1), y.saturating_sub(2)) + 41.0;
    gives(source, "", F32, expected);

    let sandbox = Sandbox::pocl();
    sandbox.save("in.tif", &noise(301, 203, U8, 1));
    runs(&sandbox, source, "").succeeded();
    let whole = sandbox.load("out.tif").plane;
    runs(&sandbox, source, " --memory 200K").succeeded();
    assert_within(&sandbox.load("out.tif").plane, &whole, 0.0, "in strips");
    assert!(runs(&sandbox, &format!("// @grid input\n{source}"), "").stderr.contains("A kernel with a @pad cannot"));
}

#[test]
fn a_second_result_goes_to_scratch_memory() {
    let source = "kernel void k(global const uchar* a, global short* dx, global float* dy, int w) {
        PLACE dx[y * w + x] = -a[y * w + x]; dy[y * w + x] = a[y * w + x] / 2.0f; }";
    assert!(runs(&two_drivers(), source, "").stderr.contains("add `// @bind dy scratch`"));
    gives(&format!("// @bind dy scratch\n{source}"), "", I16, |x, y| -level(x, y));
    gives(&format!("// @bind dx scratch\n{source}"), "", F32, |x, y| level(x, y) / 2.0);
}

#[test]
fn any_source_builds_and_says_which_kernels_can_run() {
    let sandbox = two_drivers();
    let several = "// @scale two\nkernel void Test(global float4* out) { out[0] = 1; }
        kernel void fine(global const float* a, global float* b) { b[0] = a[0]; }
        kernel void both(global float* in1, global float* in_b, global float* input) {}";
    for (source, kernels) in [(several, 3), ("float helper(float x) { return x; }", 0), ("", 0)] {
        sandbox.write("k.cl", source);
        let built = sandbox.run("build k.cl --json").succeeded().json();
        assert_eq!(built["step"]["runs"], false);
        for device in built["devices"].as_array().unwrap() {
            assert_eq!(device["kernels"][0]["all_limits"].as_array().unwrap().len(), kernels, "{device}");
            assert!(device["status"] == "ok" && device["kernels"][0]["binary"]["kind"].is_string(), "{device}");
        }
    }
    sandbox.write("k.cl", several);
    let text = sandbox.run("build k.cl").succeeded().stdout;
    for said in
        ["Test cannot run as a step. k.cl:2: out is `float4*`", "fine can run as a step", "k.cl:1: @scale takes"]
    {
        assert!(text.contains(said), "{text}");
    }
}

#[test]
fn a_definition_stays_text_and_never_reaches_the_options() {
    let sandbox = two_drivers();
    sandbox.write("k.cl", "constant char text[] = WORDS;\nconstant int later = absent;");
    let built = ran(sandbox.command("build k.cl --json --define").arg("WORDS=\"a -I /b\" \" c\"").output().unwrap());
    for device in built.json()["devices"].as_array().unwrap() {
        assert!(device["build_log"].as_str().unwrap().contains("Options: -cl-std=CL1.2\n"), "{device}");
        assert_eq!(json!([device["diagnostics"][0]["line"], device["diagnostics"][1]]), json!([2, null]), "{device}");
    }
    for bad in ["A=1\n#error", "A=/*", "A=\\", "1A=2", "=1"] {
        assert_eq!(ran(sandbox.command("build k.cl --define").arg(bad).output().unwrap()).status, 2, "{bad}");
    }
}

#[test]
fn an_error_is_printed_once_with_its_line_and_a_caret() {
    let sandbox = two_drivers();
    sandbox.write("k.cl", "kernel void k(global const float* a, global float* b) {\n\tb[0] = absent;\n}");
    let quote =
        "k.cl:2:9: error: use of undeclared identifier 'absent'\n    2 | \tb[0] = absent;\n      | \t       ^\n";
    for command in
        ["build k.cl", "compare in.tif --step kernel:file=k.cl", "run in.tif -o out.tif --step kernel:file=k.cl"]
    {
        let ran = sandbox.run(command);
        let all = ran.stdout + &ran.stderr;
        assert!(ran.status == 1 && all.contains(quote) && all.matches("absent").count() == 2, "{all}");
    }
}

#[test]
fn a_kernel_that_enlarges_is_offered_the_annotations_that_fit() {
    let source = "kernel void k(global const float* src, global float* dst, int width) {
        PLACE for (int i = 0; i < 9; i++) dst[(3 * y + i / 3) * 3 * width + 3 * x + i % 3] = src[y * width + x]; }";
    let refused = runs(&two_drivers(), source, "");
    assert!(refused.stderr.contains("with `// @scale 3` and `// @grid input`"), "{}", refused.stderr);
    gives(&format!("// @scale 3\n// @grid input\n{source}"), "", F32, |x, y| level(x / 3, y / 3));
}

#[test]
fn a_false_radius_never_gives_wrong_seams() {
    let sandbox = Sandbox::pocl();
    sandbox.save("in.tif", &noise(301, 203, U16, 1));
    let above = |radius: usize| {
        format!(
            "// @radius {radius}\nkernel void k(global const float* src, global float* dst, int width) {{
            PLACE dst[y * width + x] = src[max(y - 2, 0) * width + x]; }}"
        )
    };
    for radius in [0, 1] {
        let in_strips = runs(&sandbox, &above(radius), " --memory 200K");
        assert!(in_strips.status == 1 && in_strips.stderr.contains("reads further than its @radius"));
        assert!(!sandbox.path("out.tif").exists());
    }
    assert!(runs(&sandbox, &above(1), "").succeeded().stderr.contains("reads further than its @radius 1"));
    let whole = sandbox.load("out.tif").plane;
    assert!(!runs(&sandbox, &above(2), " --memory 200K").succeeded().stderr.contains("@radius"));
    assert_within(&sandbox.load("out.tif").plane, &whole, 0.0, "in strips");
    assert!(!greyscope::user_kernel::TEMPLATE.contains("@radius"));
}

#[test]
fn the_examples_do_what_they_say() {
    let example = |name: &str| std::fs::read_to_string(asset(&format!("kernels/{name}"))).unwrap();
    let whole =
        |name: &str| example(name).replace("#include \"pixel.h\"", &example("pixel.h").replace("#pragma once", ""));
    let sandbox = two_drivers();
    let input = noise(SIZE.width, SIZE.height, U8, 3);
    sandbox.save("in.tif", &input);
    let near = |x: usize, y: usize, dx: usize, dy: usize| {
        input.value((x + dx).saturating_sub(2).min(SIZE.width - 1), (y + dy).saturating_sub(2).min(SIZE.height - 1))
    };
    let binomial = [1.0, 4.0, 6.0, 4.0, 1.0].map(|weight| weight / 16.0);
    let cases = [
        ("tiled_blur.cl", "", [0.2; 5]),
        ("two_passes.cl", "", binomial),
        ("undistort.cl", ",distortion=0", [0.0, 0.0, 1.0, 0.0, 0.0]),
    ];
    for (name, settings, weights) in cases {
        let blur = |x, y| (0..25).map(|tap| weights[tap % 5] * weights[tap / 5] * near(x, y, tap % 5, tap / 5)).sum();
        for device in ["pocl", "oclgrind"] {
            let ran = runs(&sandbox, &whole(name), &format!("{settings} --device {device}")).succeeded();
            assert!(!ran.stderr.contains("Invalid") && !ran.stderr.contains("@radius"), "{}", ran.stderr);
            assert_within(&sandbox.load("out.tif").plane, &Plane::from_fn(SIZE, F32, blur).unwrap(), 1e-4, name);
        }
    }
}

#[test]
fn tuning_times_each_group_beside_a_plain_copy() {
    let sandbox = two_drivers();
    let tune = |source: &str| {
        sandbox.write("k.cl", source.replace("PLACE", PLACE));
        let compared = sandbox.run("compare in.tif --step kernel:file=k.cl --tune --device oclgrind --json");
        compared.succeeded().json()["devices"][0]["tuning"][0].clone()
    };
    // It has no guard, and is wrong in groups that are 32 wide.
    let source = "kernel void k(global const float* a, global float* b, int w) {
        PLACE b[y * w + x] = a[y * w + x] + (get_local_size(0) == 32); }";
    let tuning = tune(source);
    let groups = tuning["groups"].as_array().unwrap();
    assert!(groups.len() > 10 && tuning["copy_gb_per_s"].as_f64() > Some(0.0), "{tuning}");
    for timing in groups {
        assert_eq!(timing["kernel_ms"].as_f64() > Some(0.0), timing["group"][0] != 32, "{timing}");
    }
    let fixed = tune(&format!("// @group 1 3\n{}", source.replace("PLACE", "local float tile[16]; PLACE")));
    assert_eq!(json!([fixed["groups"][0]["group"], fixed["groups"][1]]), json!([[1, 3], null]));
    assert_eq!(sandbox.run("compare in.tif --step median --tune").status, 2);
}
