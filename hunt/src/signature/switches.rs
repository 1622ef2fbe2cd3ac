//! LLVM's switches for parts of its passes. One that cures a fault says which part has it.

use lanehunt_passes::Flags;

pub const NO_COPIES: &str = "-slp-copyable-elements=false";

/// A pass, an option that turns a part of it off, and the option without which it is off anyway.
/// Switches for parts that most programs need, such as run-time checks, would tell nothing.
const SWITCHES: [(&str, &str, Option<&str>); 4] = [
    ("slp-vectorizer", NO_COPIES, None),
    ("slp-vectorizer", "-slp-revec=false", Some("-slp-revec")),
    ("loop-vectorize", "-enable-interleaved-mem-accesses=false", None),
    (
        "loop-vectorize",
        "-enable-histogram-loop-vectorization=false",
        Some("-enable-histogram-loop-vectorization"),
    ),
];

/// The options among `flags` that a switch would undo.
pub fn turned_on(flags: &Flags) -> impl Iterator<Item = &'static str> + use<> {
    let words = flags.words();
    let options = SWITCHES.into_iter().filter_map(|(.., option)| option);
    options.filter(move |option| words.iter().any(|word| word.contains(option)))
}

pub(crate) fn switches_for(flags: &Flags) -> Vec<&'static str> {
    let applies = |&(pass, _, needs): &(&str, _, Option<&str>)| {
        pass == super::pass_of(flags) && needs.is_none_or(|it| turned_on(flags).any(|on| on == it))
    };
    SWITCHES.into_iter().filter(applies).map(|(_, switch, _)| switch).collect()
}
