//! IR as the page shows it: the instructions that made the wrong value are marked, and long
//! stretches between them are folded or left out.

use std::collections::BTreeMap;
use std::ops::Range;

use askama::Template;
use lanehunt_refine::Executed;

use crate::text::clipped;

/// The lines that stay in view on each side of a marked one.
const CONTEXT: usize = 4;
/// A listing of up to this many lines is never folded.
const SHORT: usize = 40;
/// Fewer lines than this are not worth a fold.
const LEAST_FOLDED: usize = 6;
const MOST_BYTES_IN_LINE: usize = 2000;
const MOST_LANES_DRAWN: usize = 16;

#[derive(Template)]
#[template(path = "listing.html")]
pub struct Listing<'a> {
    parts: Vec<Part<'a>>,
    /// Whether it holds all of the text, and so is fit to copy.
    pub is_whole: bool,
    /// Whether every step has its mark.
    pub has_all_steps: bool,
}

enum Part<'a> {
    /// `first` is the number of its first line.
    Plain {
        first: usize,
        text: String,
    },
    Folded {
        first: usize,
        text: String,
        lines: usize,
    },
    LeftOut {
        lines: usize,
    },
    Marked {
        number: usize,
        text: String,
        values: Vec<Value<'a>>,
        is_last: bool,
    },
}

/// What a marked instruction made, one time that it ran.
struct Value<'a> {
    text: &'a str,
    /// For each lane of a vector, whether it is the one that matters.
    lanes: Vec<bool>,
}

impl<'a> Listing<'a> {
    /// Lines that are far from any mark are kept only while there is `room` for them.
    pub fn new(text: &str, steps: &'a [Executed], mut room: usize) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let places = place(steps, &lines);
        let mut marks = BTreeMap::<usize, Vec<&Executed>>::new();
        for (step, place) in steps.iter().zip(&places) {
            place.iter().for_each(|&place| marks.entry(place).or_default().push(step));
        }
        let joined = |range: Range<usize>| {
            let lines = lines[range].iter().map(|line| clipped(line, MOST_BYTES_IN_LINE));
            Vec::from_iter(lines).join("\n")
        };
        let plain = |range: Range<usize>| {
            (!range.is_empty()).then(|| Part::Plain { first: range.start + 1, text: joined(range) })
        };
        let (mut parts, mut start) = (Vec::new(), 0);
        for end in marks.keys().copied().chain([lines.len()]) {
            let from = match start {
                0 if marks.is_empty() => SHORT / 2,
                0 => 0,
                _ => start + CONTEXT,
            };
            let far = from..if end == lines.len() { end } else { end.saturating_sub(CONTEXT) };
            if lines.len() <= SHORT || far.len() < LEAST_FOLDED {
                parts.extend(plain(start..end));
            } else {
                parts.extend(plain(start..far.start));
                parts.push(match room.checked_sub(far.len()) {
                    Some(left) => {
                        room = left;
                        Part::Folded {
                            first: from + 1,
                            text: joined(far.clone()),
                            lines: far.len(),
                        }
                    }
                    None => Part::LeftOut { lines: far.len() },
                });
                parts.extend(plain(far.end..end));
            }
            if let Some(steps) = marks.get(&end) {
                parts.push(Part::Marked {
                    number: end + 1,
                    text: joined(end..end + 1),
                    values: steps.iter().filter_map(|step| Value::of(step)).collect(),
                    is_last: places.last() == Some(&Some(end)),
                });
            }
            start = end + 1;
        }
        let is_whole = lines.iter().all(|line| line.len() <= MOST_BYTES_IN_LINE)
            && !parts.iter().any(|part| matches!(part, Part::LeftOut { .. }));
        Self { parts, is_whole, has_all_steps: places.iter().all(Option::is_some) }
    }

    /// The steps alone, in the order in which they ran.
    pub fn of_steps(steps: &'a [Executed]) -> Self {
        let parts = steps.iter().enumerate().map(|(index, step)| Part::Marked {
            number: index + 1,
            text: clipped(&step.text, MOST_BYTES_IN_LINE).into_owned(),
            values: Vec::from_iter(Value::of(step)),
            is_last: index + 1 == steps.len(),
        });
        Self { parts: parts.collect(), is_whole: false, has_all_steps: true }
    }
}

impl<'a> Value<'a> {
    fn of(step: &'a Executed) -> Option<Self> {
        let lanes = || {
            let lane: usize = step.value.strip_prefix("lane ")?.split_once(':')?.0.parse().ok()?;
            let width = width(&step.text).filter(|&it| lane < it && it <= MOST_LANES_DRAWN)?;
            Some((0..width).map(|index| index == lane).collect())
        };
        (!step.value.is_empty())
            .then(|| Self { text: &step.value, lanes: lanes().unwrap_or_default() })
    }
}

/// The lanes of what an instruction makes or stores, where its text leaves no doubt.
fn width(instruction: &str) -> Option<usize> {
    let may_be_aggregate = instruction.split('<').next()?.contains(['{', '[']);
    if may_be_aggregate || instruction.contains('"') || instruction.contains("<vscale") {
        return None;
    }
    let mut widths = instruction.split('<').filter_map(|it| it.split_once(" x ")?.0.parse().ok());
    match head(instruction).rsplit(' ').next()? {
        "shufflevector" | "bitcast" | "getelementptr" => widths.next_back(),
        "extractvalue" | "insertvalue" => None,
        _ => widths.next(),
    }
}

/// An instruction's name and opcode.
fn head(instruction: &str) -> &str {
    let opcode = instruction.find(" = ").map_or(0, |at| at + 3);
    &instruction[..instruction[opcode..].find(' ').map_or(instruction.len(), |end| opcode + end)]
}

/// The index of each step's line. A step's own number is of the text that was judged, which was
/// printed anew to be stored. So its text decides, and the number only settles a tie. Where that
/// fails too it has no place, since a wrong mark is worse than none.
fn place(steps: &[Executed], lines: &[&str]) -> Vec<Option<usize>> {
    let candidates = |step: &Executed| {
        let matching = |fits: &dyn Fn(&str) -> bool| {
            Vec::from_iter((0..lines.len()).filter(|&index| fits(lines[index].trim())))
        };
        let same = matching(&|line| {
            line.strip_prefix(&step.text)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(", !"))
        });
        // An older release spells some operands in another way.
        if same.is_empty() { matching(&|line| head(line) == head(&step.text)) } else { same }
    };
    let candidates: Vec<_> = steps.iter().map(candidates).collect();
    let anchors = steps.iter().zip(&candidates).filter(|(step, it)| step.line > 0 && it.len() == 1);
    let choose = |(step, candidates): (&Executed, &Vec<usize>)| {
        if let [only] = candidates[..] {
            return Some(only);
        }
        let (anchor, at) = anchors.clone().min_by_key(|(it, _)| it.line.abs_diff(step.line))?;
        let index = (step.line as usize + at[0]).checked_sub(anchor.line as usize)?;
        (step.line > 0 && candidates.contains(&index)).then_some(index)
    };
    steps.iter().zip(&candidates).map(choose).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(line: u32, text: &str) -> Executed {
        Executed { line, text: text.to_owned(), value: String::new() }
    }

    #[test]
    fn a_step_is_found_by_its_text_and_a_tie_by_its_neighbours() {
        let lines = [
            "  store i8 0, ptr %p",
            "  %a = add i8 %x, 10",
            "  %a = add i8 %x, 1, !dbg !3",
            "  store i8 0, ptr %p",
            "  %v = mul <2 x i8> %w, <i8 3, i8 3>",
        ];
        let steps = [
            step(6, "%a = add i8 %x, 1"),
            step(7, "store i8 0, ptr %p"),
            step(8, "%v = mul <2 x i8> %w, splat (i8 3)"),
            step(30, "store i8 0, ptr %p"),
            step(4, "ret void"),
        ];
        assert_eq!(place(&steps, &lines), [Some(2), Some(3), Some(4), None, None]);
        assert_eq!(place(&[step(4, "store i8 0, ptr %p")], &lines), [None]);
    }

    #[test]
    fn the_width_is_that_of_the_result() {
        assert_eq!(width("store <4 x i8> %v, ptr %p"), Some(4));
        let shuffle = "%s = shufflevector <8 x i8> %v, <8 x i8> poison, <2 x i32> <i32 0, i32 3>";
        assert_eq!(width(shuffle), Some(2));
        assert_eq!(width("%l = load <vscale x 4 x i8>, ptr %p"), None);
        assert_eq!(width("%d = call { <2 x i8>, <2 x i8> } @g(<4 x i8> %v)"), None);
    }

    #[test]
    fn every_line_is_shown_once_or_counted_as_left_out() {
        for (length, room) in [(0, 0), (30, 0), (41, 0), (300, 0), (300, 100), (300, 1000)] {
            let lines = Vec::from_iter((1..=length).map(|it| format!("%{it} = add")));
            for marked in [&[][..], &[1], &[2, 3, 12, 28, 29], &[20, 41, 150, 300]] {
                let steps =
                    Vec::from_iter(marked.iter().map(|it| step(0, &format!("%{it} = add"))));
                let listing = Listing::new(&lines.join("\n"), &steps, room);
                let mut seen = 0;
                for part in &listing.parts {
                    seen += match part {
                        Part::LeftOut { lines } => *lines,
                        Part::Plain { first, text }
                        | Part::Folded { first, text, .. }
                        | Part::Marked { number: first, text, .. } => {
                            assert_eq!(*first, seen + 1);
                            assert!(text.starts_with(&lines[seen]));
                            text.lines().count()
                        }
                    };
                }
                assert_eq!((seen, listing.is_whole), (length, length <= SHORT.max(room)));
            }
        }
    }
}
