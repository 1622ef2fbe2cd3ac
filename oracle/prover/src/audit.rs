//! Has Z3 check the rewrites that a proof relied on.

use crate::goals::Asker;
use crate::smtlib::{self, Detail, Query};
use crate::solver::Answer;
use crate::terms::{Kind, Terms};

/// A rewrite among those listed that Z3 refutes, as SMT-LIB.
pub fn audit(t: &mut Terms, asker: &mut Asker) -> Option<String> {
    let mut rewrites = t.audit.take()?;
    rewrites.sort_unstable();
    rewrites.dedup();
    rewrites.into_iter().find_map(|(asked, made)| {
        let is_same = t.intern(Kind::Equal, 1, &[asked, made]);
        let differs = t.intern(Kind::Not, 1, &[is_same]);
        let script =
            smtlib::write(t, &Query { facts: &[differs], ..Query::default() }, Detail::Local);
        let is_refuted = !script.is_inexact
            && matches!(asker.ask(&script.text, 0, asker.effort / 8), Answer::Satisfiable(_));
        is_refuted.then_some(script.text)
    })
}
