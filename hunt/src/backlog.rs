//! The faults that wait to be studied. The recorder adds them, and any job may take one.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};

use lanehunt_generate::Target;

use crate::study::Task;

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    is_closed: bool,
}

#[derive(Default)]
pub(crate) struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

impl Backlog {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn add(&self, task: Task) {
        self.lock().tasks.push_back(task);
        self.changed.notify_one();
    }

    /// Says that no more will come.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }

    /// The oldest from one of `targets`, but a symptom's first fault before any repeat.
    pub fn take(&self, targets: &[Target]) -> Option<Task> {
        let tasks = &mut self.lock().tasks;
        let own = tasks.iter().enumerate().filter(|(_, task)| targets.contains(&task.place.target));
        let (at, _) = own.min_by_key(|(_, task)| !task.is_first)?;
        tasks.remove(at)
    }

    /// `None` once it is closed and empty.
    pub fn wait(&self) -> Option<Task> {
        let is_idle = |state: &mut State| state.tasks.is_empty() && !state.is_closed;
        self.changed.wait_while(self.lock(), is_idle).expect("no holder panics").tasks.pop_front()
    }
}
