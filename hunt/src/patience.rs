//! How long a hunt waits for LLVM.
//!
//! A hang costs as much as ten thousand other programs, so each program first gets a short limit.
//! One that passes it is *slow*, and runs again alone under the full limit; only that run can call
//! it a hang. Once a target has as many hangs as can be stored, its later slow programs are dropped.

use std::sync::Mutex;
use std::time::Duration;

use lanehunt_passes::Limits;

use crate::triage::{Place, UNREDUCED_PER_GROUP};

pub(crate) const DROPPED: &str = "LLVM is slow on it or hangs, and enough hangs are stored";

const LEAST: Duration = Duration::from_millis(200);
/// Follows the LLVM's speed, so that a debug build is not slow on everything.
const TIMES_THE_MEAN: u32 = 100;

/// The first limit, after LLVM has spent `cpu` on so many `programs`.
pub(crate) fn first_limit(cpu: Duration, programs: u64) -> Duration {
    let mean = cpu.div_f64(programs.max(1) as f64);
    (LEAST + mean * TIMES_THE_MEAN).min(Limits::default().time)
}

/// The slow programs that failed under the full limit too.
#[derive(Default)]
pub(crate) struct Hangs(Mutex<Vec<Place>>);

impl Hangs {
    pub fn add(&self, place: Place) {
        self.0.lock().expect("no holder panics").push(place);
    }

    /// Only earlier programs count, so that the answer does not depend on which job came first.
    pub fn are_enough_before(&self, place: Place) -> bool {
        let hangs = self.0.lock().expect("no holder panics");
        let earlier = hangs.iter().filter(|it| it.target == place.target && it.index < place.index);
        earlier.count() >= UNREDUCED_PER_GROUP
    }
}
