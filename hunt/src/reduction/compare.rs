//! Holds a reduced case against other releases and against LLVM's switches, and names its cause.

use lanehunt_refine::Judgement;

use super::releases::Variant;
use super::tester::blames_translation;
use super::{Found, Presence, Reducer, Reduction};
use crate::Error;
use crate::signature::{cause, switches_for};

type Presences = Vec<(Variant, Presence)>;

impl Reducer<'_> {
    fn presence(&mut self, variant: Variant, (case, sighting): &Found) -> Result<Presence, Error> {
        let module = [(&case.module, &sighting.lead())];
        Ok(self.compilers.presences(variant, &sighting.fault(), &case.flags, &module)?[0])
    }

    /// What each variant makes of the smaller case, and what those that differ made of the first.
    pub(super) fn compare(
        &mut self,
        first: &Found,
        smaller: &Found,
    ) -> Result<(Presences, Presences), Error> {
        let releases = (0..self.compilers.releases.len()).map(Variant::Release);
        // A crash is known by its message or its stack.
        let switches =
            switches_for(&smaller.0.flags).into_iter().filter(|_| smaller.1.miscompile().is_some());
        let (mut seen, mut lost) = (Vec::new(), Vec::new());
        for variant in releases.chain(switches.map(Variant::Switch)) {
            let after = self.presence(variant, smaller)?;
            seen.push((variant, after));
            // A switch may have cured the first only through code that the fault did not need.
            let is_switch = matches!(variant, Variant::Switch(_));
            if !is_switch || after == Presence::Absent {
                let before = self.presence(variant, first)?;
                lost.extend(
                    (before != after && before != Presence::Unknown).then_some((variant, before)),
                );
            }
        }
        for &(variant, presence) in seen.iter().filter(|_| smaller.1.miscompile().is_some()) {
            if let (Variant::Release(at), Presence::Present) = (variant, presence)
                && self.presence(Variant::Unaided(at), smaller)? != presence
                && self.presence(Variant::Unaided(at), first)? == presence
            {
                lost.push((Variant::Unaided(at), presence));
            }
        }
        Ok((seen, lost))
    }

    pub(super) fn conclude(
        &mut self,
        (case, sighting): &Found,
        judgement: &Judgement,
        seen: &Presences,
    ) -> Reduction {
        let flags = match blames_translation(judgement) {
            true => case.flags.round_trip().unwrap_or_else(|| case.flags.clone()),
            false => case.flags.clone(),
        };

        let (mut cures, mut presences, mut clean) = (Vec::new(), Vec::new(), Vec::new());
        for &(variant, presence) in seen {
            match (variant, presence) {
                (Variant::Switch(switch), Presence::Absent) => cures.push(switch.to_owned()),
                (Variant::Switch(_) | Variant::Unaided(_), _) => {}
                (Variant::Release(at), _) => {
                    presences.push(presence);
                    clean
                        .extend((presence == Presence::Absent).then(|| self.compilers.name_of(at)));
                }
            }
        }
        let mut group = cause(&flags, sighting, &sighting.lead().trail, &cures);
        if !clean.is_empty() {
            group += &format!("; not in {}", clean.join(" "));
        }
        let (reproducer, function) = (self.show(case, judgement), judgement.function.clone());
        let found = (case.clone(), sighting.clone());
        Reduction { reproducer, function, group, cures, presences, found }
    }
}
