//! Starting other programs.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs `command`, which must succeed, and returns what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {name}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed: {}",
        complaint.trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs `command` on our own streams, and returns its status.
pub fn status_of(command: &mut Command) -> Result<u8> {
    let name = command.get_program().display().to_string();
    let status = command.status();
    let status = status.with_context(|| format!("cannot run {name}"))?;
    let code = status.code();
    let code = code.with_context(|| format!("{name} was stopped by {status}"))?;
    Ok(u8::try_from(code).unwrap_or(1))
}

/// Has Linux end the child even if we are killed, as a test runner's timeout does.
#[cfg(target_os = "linux")]
#[expect(
    unsafe_code,
    reason = "there is no safe way to act between fork and exec"
)]
pub fn end_with_us(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::io::Errno;
    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

    let us = getpid();
    let ask = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // No signal comes for a death that has already happened.
        Ok((getppid() == Some(us)).then_some(()).ok_or(Errno::SRCH)?)
    };
    // SAFETY: The closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(ask) };
}

/// Only Linux can do that.
#[cfg(not(target_os = "linux"))]
pub fn end_with_us(_: &mut Command) {}
