//! Builds a small workspace as a user would. The ignored tests are slow or need more tools: see `docs/compile-step.md`.
#![cfg(target_os = "linux")]

mod project;

use project::{ANSWER, Project, repository, scratch};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const APP: &str = "target/debug/app";
const HOST: &str = if cfg!(target_arch = "aarch64") { "aarch64-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" };

fn plain() -> Project {
    Project::plain("plain, with \"odd\" é's")
}

fn flagged() -> Project {
    Project::with_flag("flagged")
}

fn modules(project: &Project, program: &str) -> Vec<String> {
    project.kernels(program).into_values().collect()
}

/// A module's instructions, whatever their order and registers.
fn instructions(ptx: &str) -> Vec<&str> {
    let mut names: Vec<_> = ptx
        .lines()
        .filter(|line| line.ends_with(';'))
        .filter_map(|line| line.split_whitespace().find(|word| !word.starts_with('@')))
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn both_routes_give_the_same_kernels() {
    let [replayed, direct] = [(plain as fn() -> Project, true), (flagged, false)].map(|(project, replays)| {
        let project = project();
        assert_eq!(project.cargo("run").out, ANSWER);
        assert_eq!(project.has_replayed("debug"), replays);
        assert_knows_panic_site(&project);
        modules(&project, APP)
    });
    assert!(replayed.iter().map(|ptx| instructions(ptx)).eq(direct.iter().map(|ptx| instructions(ptx))));
    assert_registers_and_wide_accesses(&direct);
}

#[track_caller]
fn assert_knows_panic_site(project: &Project) {
    let program = fs::read(project.root.join(APP)).unwrap();
    let is_site = |line: &[u8]| line.starts_with(b"site ") && line.ends_with(b" 7 library/src/lib.rs");
    assert!(program.split(|&byte| byte == b'\n').any(is_site));
}

#[track_caller]
fn assert_registers_and_wide_accesses(kernels: &[String]) {
    assert!(kernels.iter().all(|ptx| ptx.contains(".maxntid") && !ptx.contains(".local") && !ptx.contains("call")));
    for access in ["ld.global.v4", "st.global.v4"] {
        assert!(kernels.iter().any(|ptx| ptx.contains(access)), "no {access}");
    }
}

#[test]
fn an_edit_in_a_dependency_reaches_the_kernels() {
    for project in [plain, flagged] {
        let project = project();
        project.cargo("build");
        project.write("library/src/lib.rs", &project.read("library/src/lib.rs").replace("1_111_111", "2_222_222"));
        assert_eq!(project.cargo("run").out, "375 2222222\n");
        let kernels = modules(&project, APP).concat();
        assert!(kernels.contains("2222222") && !kernels.contains("1111111"));
    }
}

#[test]
fn kernels_hold_what_the_programs_own_build_script_generated() {
    let project = plain();
    project.write("generated/build.rs", &(project.read("generated/build.rs") + "\n"));
    // With one job, the first link starts the second build while the other program is not yet compiled.
    project.cargo("build -p generated -j 1");
    let numbers = project.run("target/debug/generated");
    let (in_file, in_variable) = numbers.trim().split_once(' ').unwrap();
    for (program, number) in [("generated", in_file), ("generated", in_variable), ("other", in_file)] {
        assert!(modules(&project, &format!("target/debug/{program}")).concat().contains(number), "{program}: {number}");
    }
}

#[test]
fn a_macro_that_expands_at_random_cannot_give_a_kernel_its_own_value() {
    let project = plain();
    assert_eq!(project.cargo("run -p random --bin on_host").out, "true\n");
    let refused = project.attempt_cargo("build -p random --bin in_kernel");
    assert!(!refused.is_success);
    for words in ["expands differently each time", "librandom-", "--emit=llvm-bc"] {
        assert!(refused.log.contains(words), "{}", refused.log);
    }
    drop(project);

    let project = flagged();
    let number = project.cargo("run -p random --bin in_kernel").out;
    assert!(modules(&project, "target/debug/in_kernel").concat().contains(number.trim()), "{number}");
}

#[test]
fn every_kind_of_target_has_its_kernels() {
    for project in [plain, flagged] {
        let project = project();
        let tests = project.cargo("test").out;
        assert_eq!(tests.matches("test result: ok. 1 passed").count(), 3, "{tests}");
        assert_eq!(project.cargo("bench --profile dev --bench bench").out, "bench 1111111\n");
        project.cargo("build -p plugin");
        assert_eq!(project.cargo("r --example load target/debug/libplugin.so").out, "42 4\n");
        let kernels = project.kernels("target/debug/examples/load");
        assert_eq!(kernels.len(), 1, "it has kernels that it never calls: {:?}", kernels.keys());
    }
}

#[test]
fn a_program_without_the_build_script_says_so_and_runs_on_the_cpu() {
    let project = flagged();
    assert!(project.cargo("run -p unhooked").out.contains("warpline_link::build()"));
    assert_eq!(project.set("WARPLINE_DEVICE", "cpu").run("target/debug/unhooked"), "1111111\n");
}

#[test]
fn the_programs_own_flags_may_vary() {
    let project = flagged();
    let expect_kernels = |flags: &str| {
        project.cargo(&format!("rustc -p app --bin app -- {flags}"));
        assert_eq!(project.run(APP), ANSWER, "{flags}");
        assert_registers_and_wide_accesses(&modules(&project, APP));
    };
    for level in ["1", "2", "3", "s", "z"] {
        expect_kernels(&format!("-Copt-level={level}"));
    }
    expect_kernels("-Copt-level=3 -Ctarget-cpu=native -Csymbol-mangling-version=v0");
    expect_kernels("-Ccodegen-units=4 -Clink-arg=-fuse-ld=bfd");
    // Past the limit on one argument's length, rustc hands the linker a file of arguments.
    project.write("long.flags", &format!("-Clink-arg=-Wl,{}", ["--gc-sections"; 11_000].join(",")));
    expect_kernels("@long.flags");
    assert!(!project.has_replayed("debug"));
}

#[test]
fn what_cannot_run_on_a_gpu_fails_the_build() {
    let log = expect_refusals(&plain(), "build -p refused");
    let chain = ["call chain: refused::allocates::{{closure}}", "-> refused::digits"];
    assert!(chain.iter().all(|line| log.contains(line)), "{log}");
    assert_gives_lines(&log);
    assert_gives_lines(&expect_refusals(&flagged(), "rustc -p refused -- -Copt-level=3"));
}

#[track_caller]
fn assert_gives_lines(log: &str) {
    let source = include_str!("sample/refused/src/main.rs");
    for function in
        ["allocates", "prints", "reads_static", "has_assembly", "recurses", "calls_pointer", "captures_slice"]
    {
        let line = 1 + source.lines().position(|line| line.trim().starts_with(&format!("{function}:"))).unwrap();
        let mut message = log.lines().skip_while(|text| !text.contains(&format!("a closure in `refused::{function}`")));
        assert_eq!(message.nth(1).unwrap().trim(), format!("--> refused/src/main.rs:{line}"), "{function}");
    }
}

#[test]
fn mistakes_get_messages_that_say_what_to_write() {
    let outcome = flagged().attempt_cargo("build -p mistaken");
    let source = include_str!("sample/mistaken/src/main.rs");
    let errors: Vec<_> = outcome.log.split("\nerror").collect();
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let expected = (2..).zip(&lines).filter_map(|(next_line, text)| Some((next_line, text.strip_prefix("// ")?)));
    assert_eq!(expected.clone().count(), 17);
    for (line, words) in expected {
        let is_it = |error: &&str| error.contains(&format!("src/main.rs:{line}:")) && error.contains(words);
        assert!(errors.iter().any(is_it), "no \"{words}\" for line {line} in\n{}", outcome.log);
    }
}

#[track_caller]
fn expect_refusals(project: &Project, command: &str) -> String {
    let outcome = project.attempt_cargo(command);
    assert!(!outcome.is_success);
    for (function, reason) in [
        ("allocates", "allocates memory"),
        ("prints", "does input or output (`std::io::stdio::_print`)"),
        ("reads_thread_local", "uses the thread-local `refused::LAST"),
        ("reads_static", "uses the static `refused::COUNTER`"),
        ("has_assembly", "holds the host's assembly `nop`"),
        ("recurses", "recurses in `refused::ways`"),
        ("calls_pointer", "calls through a function pointer"),
        ("captures_reference", "follows a pointer to the host's memory"),
        ("captures_slice", "follows a pointer to the host's memory"),
        ("captures_strings", "follows a pointer to the host's memory"),
        ("follows_item", "follows a pointer to the host's memory"),
        ("follows_scanned_item", "follows a pointer to the host's memory"),
        ("follows_filtered_item", "follows a pointer to the host's memory"),
        ("follows_among_literals", "follows a pointer to the host's memory"),
        ("follows_reversed", "follows a pointer to the host's memory"),
        ("follows_swapped", "follows a pointer to the host's memory"),
        ("follows_straddling", "follows a pointer to the host's memory"),
        ("follows_in_array", "follows a pointer to the host's memory"),
        ("follows_wrapped", "follows a pointer to the host's memory"),
        ("follows_beside", "follows a pointer to the host's memory"),
        ("follows_captured_packed", "follows a pointer to the host's memory"),
        ("follows_beside_view", "follows a pointer to the host's memory"),
        ("compares_with_static", "compares the address of a `static`"),
        ("stores_from_c_table", "stores a reference"),
        ("stores_from_array_table", "stores a reference"),
        ("stores_reversed", "stores a reference"),
        ("stores_swapped", "stores a reference"),
        ("stores_straddling", "stores a reference"),
        ("stores_wrapped", "stores a reference"),
        ("stores_beside", "stores a reference"),
        ("stores_whole_table", "stores a reference"),
        ("stores_trimmed", "stores a reference"),
        ("stores_matched", "stores a reference"),
        ("stores_function", "stores a reference"),
        ("stores_location", "stores a reference"),
        ("stores_rotated", "stores a reference"),
        ("stores_one_rotated", "stores a reference"),
        ("stores_rotated_option", "stores a reference"),
        ("stores_tail", "stores a reference"),
        ("stores_literal", "stores a reference"),
        ("stores_table_entry", "stores a reference"),
        ("returns_literal", "stores a reference"),
    ] {
        let message = format!("a closure in `refused::{function}` cannot run on a GPU, because it {reason}");
        assert!(outcome.log.contains(&message), "no \"{message}\" in\n{}", outcome.log);
    }
    outcome.log
}

#[test]
fn lto_and_aborting_panics_work() {
    let project = plain().set("CARGO_PROFILE_DEV_LTO", "fat").set("CARGO_PROFILE_DEV_PANIC", "abort");
    assert_eq!(project.set("CARGO_PROFILE_DEV_DEBUG", "false").cargo("run").out, ANSWER);
}

#[test]
#[ignore = "builds everything many times"]
fn every_profile_works() {
    for (name, settings) in [
        ("fat", &[("LTO", "fat"), ("PANIC", "abort"), ("STRIP", "true")][..]),
        ("thin", &[("LTO", "thin"), ("OPT_LEVEL", "s"), ("CODEGEN_UNITS", "8"), ("INCREMENTAL", "true")]),
    ] {
        let set = |project: Project, &(name, value)| project.set(&format!("CARGO_PROFILE_RELEASE_{name}"), value);
        let project = settings.iter().fold(Project::with_flag(name), set);
        assert_eq!(project.cargo("run --release").out, ANSWER);
        assert_registers_and_wide_accesses(&modules(&project, "target/release/app"));
    }
}

#[test]
#[ignore = "builds everything twice"]
fn rustflags_may_override_the_flag() {
    let project = Project::with_flag("rustflags").set("RUSTFLAGS", "-Ctarget-cpu=native -Cinstrument-coverage");
    assert_eq!(project.cargo(&format!("run --target {HOST} --target-dir elsewhere")).out, ANSWER);
}

#[test]
#[ignore = "needs clang and mold"]
fn clang_and_mold_work() {
    let project = flagged();
    project.cargo("rustc -p app --bin app -- -Clink-arg=-fuse-ld=mold");
    assert_eq!(project.run(APP), ANSWER);
    drop(project);
    let project = Project::plain("clang").set("RUSTFLAGS", "--emit=llvm-bc -C linker=clang -Clink-arg=-fuse-ld=mold");
    assert_eq!(project.cargo("run").out, ANSWER);
    assert!(fs::read(project.root.join(APP)).unwrap().windows(5).any(|bytes| bytes == b"mold "));
}

/// A linker that, like zig's, calls itself clang and passes over the arguments that choose an `ld`.
fn stubborn_linker(project: &Project) -> String {
    let drop_choices =
        "for word; do shift; case $word in -B*/warpline/|--ld-path=*) ;; *) set -- \"$@\" \"$word\";; esac; done";
    project.write(
        "linker",
        &format!("#!/bin/sh\n[ \"$1\" = --version ] && exec echo clang\n{drop_choices}\nexec cc \"$@\"\n"),
    );
    let linker = project.root.join("linker");
    fs::set_permissions(&linker, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    format!("-Clinker={}", linker.display())
}

/// The build warns, a kernel gives the same reason, and the CPU device works.
#[track_caller]
fn expect_cpu_only(project: Project, reason: &str) {
    let log = project.attempt_cargo("run").log;
    assert!(log.contains(&format!("Warpline will run on the CPU only: {reason}")), "{log}");
    assert!(log.contains(&format!("built for the CPU only, because {reason}")), "{log}");
    assert_eq!(project.set("WARPLINE_DEVICE", "cpu").run(APP), ANSWER);
}

#[test]
#[ignore = "builds everything again"]
fn a_linker_that_skips_the_step_warns_and_leaves_the_cpu() {
    let project = Project::plain("unsupported");
    let flag = stubborn_linker(&project);
    expect_cpu_only(project.set("RUSTFLAGS", &flag), "the linker");
}

#[test]
fn a_link_that_skips_the_step_unannounced_is_named_by_the_error() {
    let project = flagged();
    project.cargo(&format!("rustc -p app --bin app -- {}", stubborn_linker(&project)));
    assert!(project.attempt(APP, &[]).log.contains("the linker did not run Warpline's compile step"));
}

#[test]
fn an_llvm_that_cannot_be_loaded_warns_and_leaves_the_cpu() {
    expect_cpu_only(flagged().set("WARPLINE_LLVM", "/no/libLLVM.so"), "the LLVM in `/no/libLLVM.so` cannot be used");
}

#[test]
#[ignore = "needs another LLVM's library in WARPLINE_OTHER_LLVM"]
fn another_llvm_works() {
    let project = flagged().set("WARPLINE_LLVM", &env::var("WARPLINE_OTHER_LLVM").expect("WARPLINE_OTHER_LLVM is set"));
    assert_eq!(project.cargo("run").out, ANSWER);
    assert_registers_and_wide_accesses(&modules(&project, APP));
    assert_knows_panic_site(&project);
    expect_refusals(&project, "build -p refused");
    expect_refusals(&project, "rustc -p refused -- -Copt-level=3");
}

#[test]
#[ignore = "builds everything twice"]
fn cargos_newer_layout_shares_one_second_build() {
    let project =
        Project::plain("layout").set("RUSTC_BOOTSTRAP", "1").set("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    assert_eq!(project.cargo("test").out.matches("test result: ok. 1 passed").count(), 3);
    assert_eq!(project.cargo("run").out, ANSWER);
    // This layout gives a program and an example of one name the same file name.
    project.cargo("build --bin app --example app");
    assert_eq!([APP, "target/debug/examples/app"].map(|program| project.run(program)), [ANSWER, "2\n"]);
    assert!(project.root.join("target/debug/build/app").exists(), "cargo kept its old layout");
    let second_builds = Command::new("find").args(["target", "-name", "tables"]).current_dir(&project.root).output();
    assert_eq!(second_builds.unwrap().stdout, b"target/debug/warpline/tables\n");
}

#[test]
fn a_project_keeps_its_kernels_when_its_folder_is_renamed() {
    let mut project = flagged();
    project.cargo("build");
    let (home, elsewhere) = (project.root.clone(), scratch().join("renamed"));
    let _ = fs::remove_dir_all(&elsewhere);
    fs::rename(&home, &elsewhere).unwrap();
    project.root = elsewhere;
    project.write("app/src/main.rs", &(project.read("app/src/main.rs") + "\n"));
    let outcome = project.attempt_cargo("run");
    fs::rename(&project.root, home).unwrap();
    assert_eq!(outcome.expect_success().out, ANSWER);
}

#[test]
#[ignore = "needs another Rust, with the standard library for Windows, in the folder WARPLINE_OTHER_RUST"]
fn another_rust_works_and_warns_of_another_platform() {
    let folder = env::var("WARPLINE_OTHER_RUST").expect("WARPLINE_OTHER_RUST is set");
    let project = Project::with_flag("other-rust").toolchain(Path::new(&folder));
    assert_eq!(project.cargo("run").out, ANSWER);
    assert_registers_and_wide_accesses(&modules(&project, APP));
    assert_knows_panic_site(&project);
    expect_refusals(&project, "build -p refused");
    let log = project.cargo("check --target x86_64-pc-windows-msvc").log;
    assert!(log.contains("Warpline will run on the CPU only"), "{log}");
}

#[test]
#[ignore = "builds nalgebra"]
fn other_crates_run_in_closures() {
    assert_eq!(flagged().cargo("run -p numerics").out, "half agrees\nnum-complex agrees\nnalgebra agrees\n");
}

#[test]
#[ignore = "builds nalgebra"]
#[cfg(target_arch = "x86_64")]
fn every_conversion_to_f16_is_the_gpus_instruction() {
    let project = flagged();
    for flags in ["-Copt-level=0", "-Copt-level=3", "-Copt-level=3 -Ctarget-cpu=x86-64-v3"] {
        project.cargo(&format!("rustc -p numerics --example halves -- {flags}"));
        let kernels = modules(&project, "target/debug/examples/halves").concat();
        // The crate's software masks out the fraction of a float.
        let is_in_software = ["8388607", "1048575"].iter().any(|mask| kernels.contains(mask));
        assert!(kernels.contains("cvt.rn.f16.f32") && !is_in_software, "{flags}: {kernels}");
    }
}

/// The repository's address for git, and its last commit.
fn git_source() -> (String, String) {
    let head = Command::new("git").args(["rev-parse", "HEAD"]).current_dir(repository()).output().unwrap().stdout;
    (format!("file://{}", repository().display()), String::from_utf8(head).unwrap().trim().into())
}

#[test]
#[ignore = "builds everything twice"]
fn it_works_from_git() {
    let (project, (address, commit)) = (Project::plain("git"), git_source());
    let source = format!("git = \"{address}\", rev = \"{commit}\"");
    project.depend_on(&source, &source);
    assert_eq!(project.cargo("run").out, ANSWER);
}

#[test]
#[ignore = "builds the trainer twice"]
fn an_installed_trainer_has_its_kernels() {
    let (project, (address, commit)) = (Project::plain("git"), git_source());
    // The repository's own profile would optimise the trainer in both builds, though it never trains here.
    let project =
        project.set("CARGO_PROFILE_DEV_OPT_LEVEL", "0").set("CARGO_PROFILE_DEV_BUILD_OVERRIDE_OPT_LEVEL", "0");
    project
        .cargo(&format!("install --debug --force --root installed --git {address} --rev {commit} warpline-boost-cli"));
    let kernels = project.kernels("installed/bin/warpline-boost");
    assert!(kernels.keys().any(|entry| entry.contains("Histogram")), "{:?}", kernels.keys());

    // This is the only build of the trainer without MPI, so it also shows that such a build never trains as one of
    // several tasks.
    let refuses = |variables: &[(&str, &str)]| {
        let mut trainer = Command::new(project.root.join("installed/bin/warpline-boost"));
        let outcome = trainer
            .args(["train", "--data", "absent.csv", "--model", "model.txt"])
            .current_dir(&project.root)
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&outcome.stderr).into_owned();
        assert!(
            !outcome.status.success() && message.contains("built without MPI") != message.contains("absent.csv"),
            "{message}"
        );
        message.contains("built without MPI")
    };
    assert!(refuses(&[("PMIX_RANK", "0")]) && refuses(&[("PMIX_RANK", "1")]));
    assert!(refuses(&[("PMI_RANK", "0"), ("PMI_SIZE", "2")]));
    assert!(!refuses(&[("PMIX_RANK", "0"), ("SLURM_STEP_NUM_TASKS", "1")]));
}

#[test]
#[ignore = "builds everything again"]
fn it_works_from_its_packages() {
    let (project, packages) = (Project::with_flag("packaged"), scratch().join("packages"));
    let _ = fs::remove_dir_all(&packages);
    let mut package = Command::new(env!("CARGO"));
    package.args(["package", "--allow-dirty", "--no-verify", "-pwarpline", "-pwarpline-device", "-pwarpline-link"]);
    assert!(package.arg("--target-dir").arg(&packages).current_dir(repository()).status().unwrap().success());
    let [host, device, link] = ["warpline", "warpline-device", "warpline-link"].map(|name| {
        let name = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let unpacked =
            Command::new("tar").args(["-xmf", &format!("package/{name}.crate")]).current_dir(&packages).status();
        assert!(unpacked.unwrap().success());
        format!("path = {:?}", packages.join(name))
    });
    project.depend_on(&host, &link);
    let patch = format!("\n[patch.crates-io]\nwarpline-device = {{ {device} }}\nwarpline-link = {{ {link} }}\n");
    project.write("Cargo.toml", &(project.read("Cargo.toml") + &patch));
    assert_eq!(project.cargo("run").out, ANSWER);
}
