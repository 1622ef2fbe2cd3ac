//! The Linux calls behind the supervision of child processes.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// The CPU time of this process, without its children.
pub fn own_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Has the child lead its own process group, out of reach of Ctrl-C, which would look like a crash.
/// It leaves no core file, and dies with the calling thread.
pub(crate) fn confine(command: &mut Command) {
    let parent = std::process::id() as libc::pid_t;
    command.process_group(0);
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe {
        // A dead child must be a write error. Rust's `main` sees to that; libFuzzer's does not.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() != parent {
                libc::_exit(1);
            }
            Ok(())
        });
    }
}

pub(crate) fn set_nonblocking(fd: &impl AsRawFd) {
    // SAFETY: the descriptor is open, and the call touches no memory.
    unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
}

/// Waits until `write` takes bytes or one of `read` has some. Says which are ready, in that order.
pub(crate) fn poll(write: Option<RawFd>, read: [Option<RawFd>; 2], limit: Duration) -> [bool; 3] {
    let entry =
        |fd: Option<RawFd>, events| libc::pollfd { fd: fd.unwrap_or(-1), events, revents: 0 };
    let mut fds =
        [entry(write, libc::POLLOUT), entry(read[0], libc::POLLIN), entry(read[1], libc::POLLIN)];
    // SAFETY: `fds` has three entries. A failed call leaves all of them not ready.
    unsafe { libc::poll(fds.as_mut_ptr(), 3, limit.as_millis() as libc::c_int) };
    fds.map(|fd| fd.revents != 0)
}

/// Whether the child has ended. It is not reaped, so its id stays ours.
pub(crate) fn has_exited(pid: u32) -> bool {
    // SAFETY: all zeros is a valid `siginfo_t`, and it is valid for writes.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_PID, pid, &mut info, options) != 0 || info.si_pid() != 0
    }
}

/// Sends SIGABRT to an unreaped child's group, on which LLVM prints what it was doing.
pub(crate) fn abort(pid: u32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::killpg(pid as libc::pid_t, libc::SIGABRT) };
}

/// Kills what is left of an unreaped child's group. Returns the child's status and CPU time.
pub(crate) fn kill_and_reap(pid: u32) -> (ExitStatus, Duration) {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both out-parameters are valid for writes.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::killpg(pid as libc::pid_t, libc::SIGKILL);
        while libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
        usage
    };
    let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
    (ExitStatus::from_raw(status), time(usage.ru_utime) + time(usage.ru_stime))
}

/// Takes standard output for the caller alone. What others print there goes to standard error.
pub(crate) fn take_stdout() -> io::Result<File> {
    let private = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and the call touches no memory.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    Ok(private.into())
}

/// What a process group is using. A wrapper script's children count.
#[derive(Default)]
pub(crate) struct Usage {
    pub cpu: Duration,
    pub resident_bytes: u64,
    /// Some process is running, or waits only for a core or the disk.
    pub busy: bool,
}

pub(crate) fn group_usage(group: u32) -> Usage {
    // SAFETY: `sysconf` touches no memory.
    let [ticks_per_second, page_bytes] =
        [libc::_SC_CLK_TCK, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64);
    let mut usage = Usage::default();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes()[0].is_ascii_digit() {
            continue;
        }
        let Ok(stat) = fs::read_to_string(entry.path().join("stat")) else { continue };
        let Some((_, after_name)) = stat.rsplit_once(") ") else { continue };
        let fields: Vec<&str> = after_name.split(' ').collect();
        // Fields are numbered as in proc_pid_stat(5), where the state is the third.
        let field = |n: usize| fields.get(n - 3).and_then(|f| f.parse().ok()).unwrap_or(0u64);
        if field(5) == u64::from(group) {
            let ticks: u64 = (14..=17).map(field).sum();
            usage.cpu += Duration::from_millis(ticks * 1000 / ticks_per_second);
            usage.resident_bytes += field(24) * page_bytes;
            usage.busy |= matches!(fields[0], "R" | "D");
        }
    }
    usage
}
