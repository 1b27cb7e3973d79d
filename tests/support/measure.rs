//! What the benchmarks measure with. It reads /proc, so it needs Linux.

use std::time::Duration;

const IDLE: Duration = Duration::from_secs(20);
/// What /proc counts processor time in.
const TICKS_PER_SECOND: f64 = 100.0;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn process_file(process: u32, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{process}/{name}")).unwrap()
}

/// `VmRSS` is a process's memory now, `RssAnon` the part that is not its program, and `VmHWM` its peak.
pub fn memory_mib(process: u32, key: &str) -> f64 {
    let status = process_file(process, "status");
    status.split(&format!("{key}:")).nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Leaves a process alone for a while, and gives its memory and the share of a core that it took.
pub fn idle(process: u32) -> String {
    let ticks = || process_file(process, "stat").split(' ').skip(13).take(2).map(|n| n.parse::<f64>().unwrap()).sum();
    let before: f64 = ticks();
    std::thread::sleep(IDLE);
    let share = 100.0 * (ticks() - before) / TICKS_PER_SECOND / IDLE.as_secs_f64();
    let [all, data] = ["VmRSS", "RssAnon"].map(|key| memory_mib(process, key));
    format!("{all:.1} MiB, of which {data:.1} are data; {share:.2}% of a core")
}
