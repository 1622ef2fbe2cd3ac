//! Judges the functions of a module on all cores.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use lanehunt_refine::{Judgement, Options, Oracle, Pair, judge, stop_solver};

/// As much as the main thread has.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Hands `each` the judgements in the order of `pairs`, as soon as they are known.
pub fn check_all(
    pairs: &[Pair],
    options: &Options,
    oracle: Oracle,
    each: &mut dyn FnMut(Judgement),
) {
    if let [only] = pairs {
        return each(judge(only, options, oracle));
    }
    let jobs = thread::available_parallelism().map_or(1, usize::from).min(pairs.len());
    let next = &AtomicUsize::new(0);
    let (sender, judged) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; jobs] {
            let work = move || {
                while let at = next.fetch_add(1, Relaxed)
                    && let Some(pair) = pairs.get(at)
                {
                    _ = sender.send((at, judge(pair, options, oracle)));
                }
                stop_solver();
            };
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            builder.spawn_scoped(scope, work).expect("a thread starts");
        }
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        for (at, judgement) in judged {
            waiting.insert(at, judgement);
            while let Some(judgement) = waiting.remove(&due) {
                each(judgement);
                due += 1;
            }
        }
    });
}
