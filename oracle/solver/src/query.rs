//! Queries and answers. Each crosses the pipe as one line of words.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// Declarations and assertions in SMT-LIB, on one line.
    pub script: String,
    /// How many of the 64-bit constants `w0`, `w1`, ... to report from a model.
    pub wanted: usize,
    /// Z3's `rlimit`, a count of its work that is the same on any machine.
    pub effort: u32,
    /// After this long the process ends.
    pub seconds: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Unsatisfiable,
    /// With the values that were wanted.
    Satisfiable(Vec<u64>),
    Unknown,
}

impl Query {
    pub(crate) fn encode(&self) -> String {
        let Self { script, wanted, effort, seconds } = self;
        format!("{effort} {seconds} {wanted} {script}\n")
    }

    pub(crate) fn decode(line: &str) -> Option<Self> {
        let mut words = line.splitn(4, ' ');
        Some(Self {
            effort: words.next()?.parse().ok()?,
            seconds: words.next()?.parse().ok()?,
            wanted: words.next()?.parse().ok()?,
            script: words.next()?.to_owned(),
        })
    }
}

impl Answer {
    /// Its word in SMT-LIB.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Unsatisfiable => "unsat",
            Self::Satisfiable(_) => "sat",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn encode(&self, used: u64) -> String {
        let values = if let Self::Satisfiable(values) = self { &values[..] } else { &[] };
        let values: String = values.iter().map(|value| format!(" {value}")).collect();
        format!("{} {used}{values}", self.status())
    }

    /// `None` for anything but a definite answer.
    pub(crate) fn decode(line: &str) -> Option<(Self, u64)> {
        let (status, numbers) = line.split_once(' ')?;
        let numbers: Vec<u64> =
            numbers.split(' ').map(|n| n.parse().ok()).collect::<Option<_>>()?;
        match (status, &numbers[..]) {
            ("unsat", &[used]) => Some((Self::Unsatisfiable, used)),
            ("sat", [used, values @ ..]) => Some((Self::Satisfiable(values.to_vec()), *used)),
            _ => None,
        }
    }
}
