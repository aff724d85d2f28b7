//! Where results go, and in what form.

use super::*;

#[test]
fn a_table_of_predictions_has_a_header_the_class_and_the_chosen_columns() {
    let folder = Folder::with(repeated("y,x", &["fig,0", "=pear,1", "\"plum, red\",2"]));
    folder.fit("data.csv").unwrap();
    folder.write("new.csv", "@id;x;change\n007;0;-1,5\n\"+a \"\"b\"\"\";1;\n=1+1;2;-x\n");
    let table = folder.try_predict("new.csv --output-table @id,change").unwrap();
    let plain = folder.try_predict("new.csv --verbose 0").unwrap();
    let starts = ["007,\"-1,5\",fig,", "\"'+a \"\"b\"\"\",,'=pear,", "'=1+1,'-x,\"plum, red\","];
    let rows: String = starts.iter().zip(plain.lines()).map(|(start, values)| format!("{start}{values}\n")).collect();
    let header = "'@id,change,prediction,probability_=pear,probability_fig,\"probability_plum, red\"";
    assert_eq!(table, format!("{header}\n{rows}"));

    folder.write("data.csv", repeated("y,x", &["-1,0", "1,1"]));
    for (objective, start) in [("binary", "prediction,probability_1\n-1,"), ("regression", "prediction\n-0.99")] {
        folder.fit(&format!("data.csv --objective {objective}")).unwrap();
        assert!(folder.try_predict("data.csv --output-table").unwrap().starts_with(start), "{objective}");
    }
}

#[test]
#[cfg(unix)]
fn a_file_that_is_already_open_is_added_to() {
    let folder = Folder::samples();
    folder.train("clean.csv").unwrap();
    let lines = folder.try_predict("clean.csv").unwrap();
    let predict = "boost predict --model m.txt --data clean.csv --output";
    for script in [
        format!("echo old > all; {predict} /dev/stdout >> all; {predict} /dev/fd/3 3>> all; echo end >> all"),
        format!("ln -s /dev/stdout link; (echo old; {predict} link; {predict} -; echo end) > all"),
    ] {
        folder.shell(&script).unwrap();
        assert_eq!(folder.read("all"), format!("old\n{lines}{lines}end\n"), "{script}");
    }
}

#[test]
#[cfg(unix)]
fn gzip_and_the_standard_streams_give_the_same_result() {
    let folder = Folder::samples();
    folder.train("weighted.csv").unwrap();
    let want = folder.try_predict("weighted.csv").unwrap();
    let train = "boost train --objective binary --num-iterations 10 --min-data-in-leaf 5 --data weighted.csv.gz";
    folder.shell(&format!("gzip weighted.csv; {train} --model m.gz")).unwrap();
    for script in [
        "boost predict --model m.gz --data - --output p.gz < weighted.csv.gz; gzip -dc p.gz".into(),
        format!("{train} --model - 2> log | boost predict --model - --data weighted.csv.gz --output -"),
    ] {
        assert_eq!(folder.shell(&script), Ok(want.clone()), "{script}");
    }
    assert_refused(folder.shell("head -c 200 weighted.csv.gz | boost predict --model m.gz --data - --output -"), "-: ");
    assert_refused(folder.train("- --valid -"), "only one file can come from the standard input");
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_is_killed_while_it_writes_leaves_nothing_behind() {
    let folder = Folder::with(repeated("y,x", &["0,0", "1,1"]));
    folder.write("m.txt", "old");
    // The system kills a process whose file outgrows this limit.
    assert!(folder.shell("ulimit -c 0; ulimit -f 1; boost train --data data.csv --model m.txt").is_err());
    assert_eq!((folder.read("m.txt").as_str(), fs::read_dir(&folder.0).unwrap().count()), ("old", 2));
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_while_the_temporary_file_has_a_name_leaves_nothing_behind() {
    use nix::libc::{F_NOTIFY, F_SETOWN, SIGINT, SIGTERM, fcntl};
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::process::Stdio;
    const F_SETSIG: i32 = 10;
    const DN_CREATE: i32 = 4;

    for signal in [SIGINT, SIGTERM] {
        let folder = Folder::with(repeated("y,x", &["0,0", "1,1"]));
        folder.fit("data.csv").unwrap();
        let whole = folder.read("m.txt");
        folder.write("m.txt", "old");
        let mut command = Command::new(PROGRAM);
        command.args("train --model m.txt --min-data-in-leaf 5 --learning-rate 0.5 --num-iterations 30".split(' '));
        command.args(["--data", "-"]).current_dir(&folder.0).env("WARPLINE_DEVICE", "cpu");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();

        // The kernel sends the child the signal at the moment at which a name is added to the folder.
        let watched = fs::File::open(&folder.0).unwrap();
        for (request, value) in [(F_SETSIG, signal), (F_NOTIFY, DN_CREATE), (F_SETOWN, child.id() as i32)] {
            // SAFETY: The descriptor is open, and each of these requests takes one integer.
            assert_eq!(unsafe { fcntl(watched.as_raw_fd(), request, value) }, 0);
        }
        child.stdin.take().unwrap().write_all(folder.read("data.csv").as_bytes()).unwrap();
        child.wait().unwrap();
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2, "signal {signal}");
        assert!([whole.as_str(), "old"].contains(&folder.read("m.txt").as_str()), "signal {signal}");
    }
}

#[test]
#[cfg(unix)]
fn a_signal_ends_a_process_that_waits_for_a_stream() {
    // Opening the pipe returns once the program has opened it too.
    let script = format!(
        "mkfifo in; '{PROGRAM}' train --data in --model m.txt & exec 3> in; kill -TERM $!; wait $! 2> /dev/null; echo $?"
    );
    assert_eq!(Folder::with("").shell(&script), Ok("143\n".into()));
}

#[test]
fn a_held_out_share_is_measured_and_not_trained_on() {
    // Each label is a power of two, so the mean that a model learns shows which rows it had.
    let folder = Folder::with((0..20).map(|row| format!("{},0\n", 1 << row)).collect::<String>());
    let trained_rows = |flags: &str| {
        let log = folder.fit(&format!("data.csv --valid-fraction 0.25 --metric mae {flags}")).unwrap();
        let mean = folder.predict("m.txt", "data.csv")[0];
        let rows = (15.0 * mean).round() as u32;
        let held_out = (0..20).filter(|row| rows >> row & 1 == 0);
        let error = held_out.map(|row| (f64::from(1 << row) - f64::from(mean as f32)).abs()).sum::<f64>() / 5.0;
        assert_says(Ok(log), &["15 rows", "valid: data.csv, 5 rows", &format!("valid mae {error:.6}")]);
        rows
    };
    assert_eq!(trained_rows("").count_ones(), 15);
    assert_eq!(trained_rows(""), trained_rows(""));
    assert_ne!(trained_rows("--seed 1"), trained_rows(""));

    let phrases = ["40 rows in 4 groups", "20 rows in 2 groups"];
    assert_says(Folder::samples().train("ranked.csv --objective lambdarank --valid-fraction 0.34"), &phrases);
}
