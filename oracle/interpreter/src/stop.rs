//! The ways in which a run ends without a result.

use std::borrow::Cow;

use lanehunt_semantics::Unsupported;

use crate::Site;

pub const READS_UNINITIALIZED: &str = "a read of bytes that `initializes` says are written first";

/// Why a run ended without a result.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Undefined(Box<UndefinedBehaviour>),
    /// An external function that does not return was called.
    Exited,
    OutOfFuel,
    /// A limit of the machine other than fuel, by name.
    Limit(&'static str),
    Unsupported(Box<Unsupported>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct UndefinedBehaviour {
    pub what: Cow<'static, str>,
    /// `None` on entry to the function that was run, or on return from it.
    pub site: Option<Site>,
}

impl Stop {
    pub fn undefined(what: impl Into<Cow<'static, str>>) -> Self {
        Self::Undefined(Box::new(UndefinedBehaviour { what: what.into(), site: None }))
    }

    pub fn left_uninitialized() -> Self {
        Self::undefined("a return before all that `initializes` names is written")
    }

    #[cold]
    pub(crate) fn at(mut self, site: Option<Site>) -> Self {
        if let Self::Undefined(behaviour) = &mut self {
            behaviour.site = behaviour.site.or(site);
        }
        self
    }
}

impl From<Unsupported> for Stop {
    fn from(unsupported: Unsupported) -> Self {
        Self::Unsupported(Box::new(unsupported))
    }
}
