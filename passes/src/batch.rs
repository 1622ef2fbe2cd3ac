//! Joins printed programs into one module, and takes LLVM's output apart again.
//!
//! What a program defines gets a suffix with its number. Declarations keep their names, which mean
//! something to LLVM, so programs that disagree about one go into different batches.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

const SUFFIX: &str = ".batch";
/// The named metadata that debug info needs. A batch has one of each for all its members.
const UNITS: &str = "!llvm.dbg.cu";
const FLAGS: &str = "!llvm.module.flags";
/// A number that no module reaches.
const DEBUG_VERSION_NODE: &str = "!999999999";
const DEBUG_VERSION: &str = "!{i32 2, !\"Debug Info Version\", i32 3}";

/// A top-level item of a module. `name` has its sigil.
struct Item<'a> {
    name: &'a str,
    text: &'a str,
}

impl Item<'_> {
    fn is_declaration(&self) -> bool {
        self.text.starts_with("declare ")
    }

    fn is_list(&self) -> bool {
        [UNITS, FLAGS].contains(&self.name)
    }

    fn is_unit(&self) -> bool {
        self.text[self.name.len()..].starts_with(" = distinct !DICompileUnit(")
    }
}

/// The lists that make LLVM keep the debug info of these compile units.
fn debug_lists(units: &[&str]) -> String {
    match units {
        [] => String::new(),
        _ => format!(
            "{UNITS} = !{{{}}}\n{FLAGS} = !{{{DEBUG_VERSION_NODE}}}\n{DEBUG_VERSION_NODE} = {DEBUG_VERSION}\n",
            units.join(", ")
        ),
    }
}

/// The `target` lines and the items of a module laid out as LLVM prints it. `None` for anything else.
/// What [`debug_lists`] writes is left out.
fn items(module: &str) -> Option<(String, Vec<Item<'_>>)> {
    let (mut header, mut items) = (String::new(), Vec::new());
    let mut rest = module;
    while !rest.is_empty() {
        let length = match rest.starts_with("define ") {
            true => rest.find("\n}\n")? + 3,
            false => rest.find('\n')? + 1,
        };
        let text;
        (text, rest) = rest.split_at(length);
        let sigil = match text.split([' ', '\n']).next()? {
            // The pass `debugify` counts there what it has added to the whole module.
            "" | ";" | "source_filename" | "!llvm.debugify" => continue,
            "target" => {
                header += text;
                continue;
            }
            "define" | "declare" => '@',
            "attributes" => '#',
            name if text[name.len()..].starts_with(" = ") => name.chars().next()?,
            _ => return None,
        };
        let start = text.find(sigil)?;
        let name = name_at(text, start);
        let numbered = name.get(1..)?.parse::<u32>().is_ok();
        let item = Item { name, text };
        if name.len() < 2
            || !"@%#!".contains(sigil)
            || (numbered != "#!".contains(sigil) && !item.is_list())
        {
            return None;
        }
        items.push(item);
    }
    if let Some(flags) = items.iter().find(|item| item.name == FLAGS) {
        let only = flags.text[FLAGS.len()..].strip_prefix(" = !{")?.strip_suffix("}\n")?;
        let version = format!("{only} = {DEBUG_VERSION}\n");
        items.remove(items.iter().position(|item| item.text == version)?);
    }
    items.retain(|item| !item.is_list());
    Some((header, items))
}

fn name_at(text: &str, start: usize) -> &str {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-$".contains(byte);
    let length = text.as_bytes()[start + 1..].iter().take_while(in_name).count();
    text.get(start..=start + length).unwrap_or_default()
}

/// The names that `text` mentions outside of strings, with their offsets.
fn names(text: &str, with_types: bool) -> impl Iterator<Item = (usize, &str)> {
    let mut quoted = false;
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        quoted ^= byte == b'"';
        let sigil = matches!(byte, b'@' | b'#' | b'!') || (with_types && byte == b'%');
        (sigil && !quoted).then(|| (at, name_at(text, at)))
    })
}

fn has_types(items: &[Item]) -> bool {
    items.iter().any(|item| item.name.starts_with('%'))
}

#[derive(Default)]
struct Merged<'a> {
    header: Option<String>,
    body: String,
    declarations: HashMap<&'a str, String>,
    /// The number of each distinct `= { ... }`.
    attribute_groups: HashMap<&'a str, usize>,
    metadata_nodes: usize,
    units: Vec<String>,
}

impl<'a> Merged<'a> {
    fn add(&mut self, member: usize, module: &'a str) -> Option<()> {
        let (header, items) = items(module).filter(|_| !module.contains(SUFFIX))?;
        if *self.header.get_or_insert_with(|| header.clone()) != header {
            return None;
        }
        let mut renamed = HashMap::new();
        for item in items.iter().filter(|item| !item.is_declaration()) {
            let name = if item.name.starts_with('#') {
                let next = self.attribute_groups.len();
                let group = &item.text[item.text.find('=')?..];
                format!("#{}", self.attribute_groups.entry(group).or_insert(next))
            } else if item.name.starts_with('!') {
                self.metadata_nodes += 1;
                format!("!{}", self.metadata_nodes)
            } else {
                format!("{}{SUFFIX}{member}", item.name)
            };
            renamed.insert(item.name, name);
        }
        let with_types = has_types(&items);
        let rewrite = |text: &str| {
            let (mut result, mut copied) = (String::with_capacity(text.len() + 32), 0);
            for (at, name) in names(text, with_types) {
                if let Some(new) = renamed.get(name) {
                    result.extend([&text[copied..at], new]);
                    copied = at + name.len();
                }
            }
            result + &text[copied..]
        };
        let items = items.iter().filter(|item| !item.name.starts_with('#'));
        let items: Vec<_> = items.map(|item| (item, rewrite(item.text))).collect();
        let clashes = |(item, text): &(&Item, String)| {
            item.is_declaration() && self.declarations.get(item.name).is_some_and(|old| old != text)
        };
        if items.iter().any(clashes) {
            return None;
        }
        for (item, text) in items {
            self.units.extend(item.is_unit().then(|| renamed[item.name].clone()));
            if !item.is_declaration() || self.declarations.insert(item.name, text.clone()).is_none()
            {
                self.body += &text;
            }
        }
        Some(())
    }
}

/// One module with the first of `members` and those that can join it. The others move to `pending`.
pub(crate) fn merge(
    texts: &[&str],
    members: &mut Vec<usize>,
    pending: &mut Vec<Vec<usize>>,
) -> String {
    let mut merged = Merged::default();
    let first = members[0];
    let first_fits = merged.add(first, texts[first]).is_some();
    let left_out = members
        .extract_if(1.., |&mut member| !first_fits || merged.add(member, texts[member]).is_none());
    pending.push(left_out.collect());
    let mut module = merged.header.unwrap_or_default() + &merged.body;
    module += &debug_lists(&merged.units.iter().map(String::as_str).collect::<Vec<_>>());
    let mut groups: Vec<_> = merged.attribute_groups.into_iter().collect();
    groups.sort_by_key(|&(_, number)| number);
    for (group, number) in groups {
        _ = write!(module, "attributes #{number} {group}");
    }
    module
}

/// The members that `text` names something of.
pub(crate) fn members_named_in(text: &str) -> impl Iterator<Item = usize> {
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text.split(SUFFIX).skip(1).filter_map(number)
}

/// Deals out a log or assembly: each line goes to the member that was named last.
pub(crate) fn split_lines(text: &str, members: &[usize]) -> Vec<String> {
    let (mut parts, mut owner) = (vec![String::new(); members.len()], None);
    for line in text.split_inclusive('\n') {
        match members_named_in(line).next() {
            Some(member) => {
                owner = members.iter().position(|&it| it == member);
                let line = line.replace(&format!("{SUFFIX}{member}"), "");
                owner.into_iter().for_each(|owner| parts[owner] += &line);
            }
            None => owner.into_iter().for_each(|owner| parts[owner] += line),
        }
    }
    parts
}

/// Each member's part of LLVM's `output`, under its own names. `None` if that is not a module.
pub(crate) fn split(output: &str, members: &[usize]) -> Option<Vec<String>> {
    let (header, items) = items(output)?;
    let with_types = has_types(&items);
    let by_name: HashMap<_, _> =
        items.iter().enumerate().map(|(at, item)| (item.name, at)).collect();
    let mut owned = HashMap::<usize, Vec<usize>>::new();
    for (at, item) in items.iter().enumerate() {
        if let Some(member) = members_named_in(item.name).next() {
            owned.entry(member).or_default().push(at);
        }
    }
    let part = |member| {
        let mut pending = owned.remove(member)?;
        let mut needed = BTreeSet::new();
        while let Some(at) = pending.pop() {
            if needed.insert(at) {
                pending.extend(
                    names(items[at].text, with_types).filter_map(|(_, name)| by_name.get(name)),
                );
            }
        }
        let text = needed.iter().fold(header.clone(), |text, &at| text + items[at].text);
        let units = needed.iter().map(|&at| &items[at]).filter(|item| item.is_unit());
        let lists = debug_lists(&units.map(|unit| unit.name).collect::<Vec<_>>());
        Some(text.replace(&format!("{SUFFIX}{member}"), "") + &lists)
    };
    members.iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(ty: &str) -> String {
        format!(
            "target triple = \"x86_64\"\n%S = type {{ {ty} }}\n@g = global %S zeroinitializer\n\
             define void @f() #0 {{\n  call void @use(ptr @g), !note !1\n  ret void\n}}\n\
             declare void @use(ptr)\n!1 = !{{!\"@f #0 {ty}\"}}\nattributes #0 = {{ nounwind }}\n"
        )
    }

    #[test]
    fn splitting_undoes_merging() {
        let programs = [program("i8"), program("i64")];
        let mut members = vec![0, 1];
        let merged = merge(&[&programs[0], &programs[1]], &mut members, &mut Vec::new());
        assert_eq!(merged.matches("declare").count(), 1);
        let parts = split(&merged, &members).unwrap();
        assert_eq!(parts[0], programs[0]);
        let lines = |text: &str| text.lines().map(str::to_owned).collect::<BTreeSet<_>>();
        assert_eq!(lines(&parts[1]), lines(&programs[1].replace("!1", "!2")));
    }

    #[test]
    fn programs_that_cannot_share_a_module_are_left_out() {
        let base = program("i8");
        let texts = [
            &base,
            &base.replace("x86_64", "aarch64"),
            &base.replace("declare void", "declare i8"),
            &format!("{base}!llvm.ident = !{{}}\n"),
            &base,
        ];
        let (mut members, mut pending) = (vec![0, 1, 2, 3, 4], Vec::new());
        merge(&texts.map(String::as_str), &mut members, &mut pending);
        assert_eq!((members, pending), (vec![0, 4], vec![vec![1, 2, 3]]));
    }

    #[test]
    fn garbage_does_not_split() {
        for garbage in ["", "é = 1\n", "hello world\n", "define void @f.batch0() {\n"] {
            assert_eq!(split(garbage, &[0]), None);
        }
    }
}
