//! What may be assumed: that the source is defined, and what the case at hand fixes.
//!
//! Most of what a target must show follows from these by their shape alone.

use lanehunt_semantics::Domain;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::terms::{Args, FALSE, Kind, TRUE, Term, Terms, signed};

/// The steps that one implication may take before it is left to the solver.
const MOST_STEPS: u32 = 20_000;
const MOST_DEPTH: u32 = 32;

/// The lowest and highest offsets from one base that are known to be in an object, with the facts
/// that say so. An object is smaller than half the address space, so it holds those between too.
type Hull = [(i128, Term); 2];

#[derive(Clone, Default)]
pub struct Facts {
    known: FxHashSet<Term>,
    /// For each fact that holds only sometimes, the conditions under which it does.
    conditional: FxHashMap<Term, SmallVec<[Term; 1]>>,
    /// By the start of the object, and the base.
    hulls: indexmap::IndexMap<(Term, Term), Hull, rustc_hash::FxBuildHasher>,
    premises: Vec<Term>,
    implied: FxHashMap<(Term, Term), bool>,
    steps: u32,
    depth: u32,
    /// Nothing satisfies the facts.
    pub is_absurd: bool,
}

/// The key and offset of a `Within` whose offset is small enough for a hull.
fn place(t: &mut Terms, within: Term) -> Option<((Term, Term), i128)> {
    let (Kind::Within, &[address, start, _]) = (t[within].kind, &t[within].args[..]) else {
        return None;
    };
    let (width, (base, offset)) = (t.width(address), t.split(address));
    Some(((start, base), signed(width, offset)))
        .filter(|(_, offset)| offset.unsigned_abs() < 1 << (width - 3))
}

impl Facts {
    /// Assumes that `fact` holds whenever `guard` does.
    pub fn assume(&mut self, t: &mut Terms, guard: Term, fact: Term) {
        if fact == FALSE && guard != TRUE {
            let never = t.not(guard);
            return self.assume(t, TRUE, never);
        }
        for fact in t.parts(Kind::And, fact) {
            if self.is_true(t, fact) {
                continue;
            }
            if guard != TRUE {
                let guards = self.conditional.entry(fact).or_default();
                if !guards.contains(&guard) {
                    guards.push(guard);
                    let unless = t.not(guard);
                    self.premises.push(t.or(unless, fact));
                }
                continue;
            }
            self.is_absurd |= self.is_false(t, fact);
            self.known.insert(fact);
            match place(t, fact) {
                Some((key, offset)) => {
                    let hull = self.hulls.entry(key).or_insert([(offset, fact); 2]);
                    *hull = [hull[0].min((offset, fact)), hull[1].max((offset, fact))];
                }
                None => self.premises.push(fact),
            }
            self.assume_lesser_alignment(t, fact);
        }
    }

    /// Equal low bits mean that fewer low bits are equal too.
    fn assume_lesser_alignment(&mut self, t: &mut Terms, fact: Term) {
        if let (Kind::Equal, &[a, b]) = (t[fact].kind, &t[fact].args[..])
            && t.width(a) <= 12
        {
            for width in 1..t.width(a) {
                let [a, b] = [a, b].map(|side| t.extract(0, width, side));
                self.known.insert(t.equal(a, b));
            }
        }
    }

    /// Forgets what did not follow from fewer facts.
    pub fn reconsider(&mut self) {
        self.implied.retain(|_, follows| *follows);
    }

    pub fn without_memos(&self) -> Self {
        Self { implied: FxHashMap::default(), ..self.clone() }
    }

    /// All that is assumed.
    pub fn premises(&self) -> Vec<Term> {
        let ends = self.hulls.values().flat_map(|hull| hull.map(|(_, fact)| fact));
        self.premises.iter().copied().chain(ends).collect()
    }

    pub fn is_true(&self, t: &mut Terms, condition: Term) -> bool {
        condition == TRUE
            || self.known.contains(&condition)
            || place(t, condition).is_some_and(|(key, offset)| {
                self.hulls.get(&key).is_some_and(|hull| (hull[0].0..=hull[1].0).contains(&offset))
            })
    }

    pub fn is_false(&self, t: &mut Terms, condition: Term) -> bool {
        let negation = t.not(condition);
        self.is_true(t, negation)
    }

    /// Whether some object is known to hold both addresses, which have one base.
    pub fn spans(&self, base: Term, offsets: [i128; 2]) -> bool {
        self.hulls
            .iter()
            .any(|(key, hull)| key.1 == base && hull[0].0 <= offsets[0] && offsets[1] <= hull[1].0)
    }

    /// Whether `given` plainly implies `goal`. False says nothing.
    pub fn implies(&mut self, t: &mut Terms, given: Term, goal: Term) -> bool {
        self.steps = 0;
        self.follows(t, given, goal)
    }

    fn follows(&mut self, t: &mut Terms, given: Term, goal: Term) -> bool {
        if given == goal || given == FALSE || self.is_true(t, goal) {
            return true;
        }
        let is_among = |t: &Terms, kind, whole: Term, part| {
            t[whole].kind == kind && t[whole].args.binary_search(&part).is_ok()
        };
        if is_among(t, Kind::Or, goal, given) || is_among(t, Kind::And, given, goal) {
            return true;
        }
        if let Some(&known) = self.implied.get(&(given, goal)) {
            return known;
        }
        self.steps += 1;
        t.work += 1;
        if self.steps > MOST_STEPS || self.depth == MOST_DEPTH {
            return false;
        }
        // A cycle through conditional facts proves nothing.
        self.implied.insert((given, goal), false);
        self.depth += 1;
        let follows = self.derive(t, given, goal);
        self.depth -= 1;
        self.implied.insert((given, goal), follows);
        follows
    }

    fn derive(&mut self, t: &mut Terms, given: Term, goal: Term) -> bool {
        let parts = |t: &Terms, term: Term, kind| {
            if t[term].kind == kind { t[term].args.clone() } else { Args::new() }
        };
        if self.is_false(t, given) {
            return true;
        }
        if t[given].kind == Kind::Or {
            return parts(t, given, Kind::Or).into_iter().all(|case| self.follows(t, case, goal));
        }
        if t[goal].kind == Kind::And {
            return parts(t, goal, Kind::And).into_iter().all(|part| self.follows(t, given, part));
        }
        let conjuncts = t.parts(Kind::And, given);
        let denials: Args = conjuncts.iter().map(|&conjunct| t.not(conjunct)).collect();
        for fact in denials.into_iter().chain([goal]) {
            let guards = self.conditional.get(&fact).cloned().unwrap_or_default();
            if self.is_true(t, fact)
                || guards.into_iter().any(|guard| self.follows(t, given, guard))
            {
                return true;
            }
        }
        if parts(t, goal, Kind::Or).into_iter().any(|case| self.follows(t, given, case)) {
            return true;
        }
        // By cases on one of the given alternatives.
        let alternatives = conjuncts
            .iter()
            .enumerate()
            .filter(|(_, conjunct)| t[**conjunct].kind == Kind::Or)
            .map(|(index, _)| index);
        alternatives.take(2).collect::<Vec<_>>().into_iter().any(|index| {
            parts(t, conjuncts[index], Kind::Or).into_iter().all(|case| {
                let mut narrower = conjuncts.clone();
                narrower[index] = case;
                let narrower = t.all(&narrower);
                self.follows(t, narrower, goal)
            })
        })
    }
}
