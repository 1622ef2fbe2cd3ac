//! A referee's second opinion on a wrong value.

use std::cell::OnceCell;
use std::fmt::{self, Display, Formatter};

use lanehunt_ir::{Module, parse, verify};
use lanehunt_passes::{Lli, Llvm};
use lanehunt_refine::{Judgement, Kind, Pair, Samples, Subject, Verdict, Witness};
use serde::{Deserialize, Serialize};

use crate::referee::Referee;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    /// `Cranelift`, or `lli` and its version.
    pub referee: String,
    pub stance: Stance,
    /// The difference that it saw between the sides, or between itself and the interpreter, or why
    /// it could not tell.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stance {
    /// It computes what the interpreter does on each side, and sees the target go wrong.
    Agrees,
    /// It contradicts the interpreter on one side.
    Disagrees,
    /// Also whatever a later release may write.
    #[serde(other)]
    Unable,
}

impl Display for Opinion {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { referee, detail, .. } = self;
        match self.stance {
            Stance::Agrees => {
                write!(f, "{referee} ran both sides on the witness, and agrees: {detail}")
            }
            Stance::Disagrees => {
                write!(f, "{referee} DISAGREES with lanehunt's interpreter: {detail}")
            }
            Stance::Unable => write!(f, "{referee} could not tell: {detail}"),
        }
    }
}

/// The referees of a hunt. It looks for `lli` when a finding first needs one.
pub(crate) struct Panel<'a> {
    llvm: &'a Llvm,
    lli: OnceCell<Option<Referee>>,
}

impl<'a> Panel<'a> {
    pub fn new(llvm: &'a Llvm) -> Self {
        Self { llvm, lli: OnceCell::new() }
    }

    /// The opinion of the first referee that has one. Only a wrong value shows on a machine.
    pub fn opinion(&self, judgement: &Judgement, source: &str, target: &str) -> Option<Opinion> {
        let Verdict::Miscompile(fault) = &judgement.verdict else { return None };
        matches!(fault.kind, Kind::WrongValue | Kind::WrongMemory).then_some(())?;
        let read = |text| parse(text).ok().filter(|module: &Module| verify(module).is_ok());
        let (mut source, target) = (read(source)?, read(target)?);
        source.layout.clone_from(&target.layout);
        let [source, target] = [&source, &target].map(|it| Subject::find(it, &judgement.function));
        let pair = Pair::new(source?, target?).ok()?;

        let ask =
            |referee: &Referee| referee.opinion(pair, [pair.source, pair.target], &fault.witness);
        let own = Referee::built_in().first().map(ask);
        if own.as_ref().is_some_and(|it| it.stance != Stance::Unable) {
            return own;
        }
        let lli = self.lli.get_or_init(|| Lli::of(self.llvm).map(Referee::Lli));
        lli.as_ref().map(ask).or(own).or_else(|| {
            let detail = format!("no lli of LLVM {} is installed", self.llvm.version.major());
            Some(Opinion { referee: "lli".into(), stance: Stance::Unable, detail })
        })
    }
}

impl Referee {
    /// `played` is what the referee runs for each side.
    pub(crate) fn opinion<'m>(
        &self,
        pair: Pair<'m>,
        played: [Subject<'m>; 2],
        witness: &Witness,
    ) -> Opinion {
        let unable = |reason: &dyn Display| (Stance::Unable, reason.to_string());
        let weigh = || {
            let samples = Samples::of_witness(pair, witness).map_err(|it| unable(&it))?;
            let hear = |name, sides| {
                let hearing =
                    self.hear(pair, sides, &samples).remove(0).map_err(|it| unable(&it))?;
                match hearing.disagreement() {
                    Some(how) => Err((Stance::Disagrees, format!("in the {name}, {how}"))),
                    None => Ok(hearing),
                }
            };
            let source = hear("source", [pair.source, played[0]])?;
            let target = hear("target", [pair.target, played[1]])?;
            match target.answer.ok().and_then(|it| source.question.expected.objection(&it)) {
                Some(how) => Ok((Stance::Agrees, format!("in the target, {how}"))),
                None => Err(unable(&"the fault needs other addresses or choices than it makes")),
            }
        };
        let (Ok((stance, detail)) | Err((stance, detail))) = weigh();
        Opinion { referee: self.to_string(), stance, detail }
    }
}
