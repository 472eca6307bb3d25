#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::{Ran, Scratch, prices};

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    for format in ["table --top 9999", "csv", "json"] {
        let mut command = scratch
            .command(&format!("backtest --bars 500 --long-when sma(2..80)>sma(2..80) --format {format}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        assert!(!Ran::from(child.wait_with_output().unwrap()).ok().stderr.contains("error"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    for arguments in ["backtest --bars 500", "backtest --bars 500 --format csv", "completions bash"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        Ran::from(Scratch::new().command(arguments).stdout(full).output().unwrap()).fails(1, "No space left");
    }
}

#[test]
fn ctrl_c_leaves_the_earlier_result_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.write("prices.csv", prices(20_000));
    scratch.write("o/sweep.json", "earlier");
    let mut child = scratch
        .command("sweep --data prices.csv --seconds 600 --out o")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|line| line.starts_with("note:")));
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) }, 0);
    let deadline = Instant::now() + Duration::from_secs(60);
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(notes.last().unwrap(), "interrupted");
    assert_eq!(scratch.read("o/sweep.json"), "earlier");
    assert_eq!(std::fs::read_dir(scratch.path("o")).unwrap().count(), 1);
}

#[test]
fn a_file_name_with_markup_stays_text() {
    let (scratch, name) = (Scratch::new(), "<b>&\"it's\"<script>.csv");
    scratch.write(name, prices(600));
    let found = scratch.run(&format!("backtest --data {name} --lengths 9,12 --out o --format json")).json();
    assert_eq!(found["workload"]["series"], name);
    assert!(scratch.chart_text("o/grid.svg").contains(name));
    scratch.run("report o").ok();
    let page = scratch.read("o/report.html");
    assert!(page.contains("&lt;b&gt;&amp;") && !page.contains("<script") && !page.contains("<b>"));
}

#[test]
#[cfg(target_os = "linux")]
fn an_nvidia_card_without_vulkan_gets_its_own_remedy() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    scratch.write(
        "bin/nvidia-smi",
        "#!/bin/sh\necho 'GPU 0: NVIDIA H200 (UUID: GPU-1)'\necho '  MIG 1g.18gb Device 0'\n",
    );
    std::fs::set_permissions(scratch.path("bin/nvidia-smi"), std::fs::Permissions::from_mode(0o755)).unwrap();
    for arguments in ["devices", "backtest --bars 500 --engine gpu"] {
        let mut command = scratch.command(arguments);
        let ran =
            Ran::from(command.env("PATH", scratch.path("bin")).env("WGPU_BACKEND", "noop").output().unwrap());
        assert!(ran.stderr.contains("split with MIG") && !ran.stderr.contains("mesa"), "{}", ran.stderr);
    }
}
