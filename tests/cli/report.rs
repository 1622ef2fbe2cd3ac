//! `lanehunt report`: the files that it writes. `report_page` opens the page in a browser.

use std::fs;
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::{Desk, Ran};

/// It tries to leave a script, an attribute, CDATA, a comment, a code span, a table and a line.
pub const HOSTILE: &str = "</script><img src=x onerror=document.title='ran'>\"' onfocus=x ]]> --> \
    ``` `a` | b \\| [l](http://h) www.h.org @me &amp;\n# h\n\n</details>\u{0}\u{1b}[31m\u{ffff}\u{202e}";

/// `HOSTILE` as a name, which is what a reader must see.
pub fn hostile_name() -> String {
    let (plain, _) = HOSTILE.split_once('\0').unwrap();
    plain.replace('\n', "\\n") + r"\u{0}\u{1b}[31m\u{ffff}\u{202e}"
}

/// A hunt's folder, `out`, around real judgements.
pub struct Folder {
    pub desk: Desk,
    pub summary: Value,
    /// The judgement of `src.ll` against `tgt.ll`.
    miscompile: Value,
}

impl Folder {
    /// Its miscompile is in lane 2 of `function`, after `padding` instructions that play no part.
    pub fn new(function: &str, padding: usize) -> Self {
        let desk = Desk::new();
        let name = String::from_iter(function.bytes().map(|byte| match byte {
            0 => String::new(),
            _ => format!("\\{byte:02X}"),
        }));
        let padding = String::from_iter(
            (0..padding).map(|it| format!("  %pad{it} = add i8 1, {}\n", it % 99)),
        );
        for (file, lane) in [("src.ll", 1), ("tgt.ll", 7)] {
            let text = format!(
                "; </div><img src=x onerror=document.title='ran'> ``` ]]>\n\
                 define <4 x i8> @\"{name}\"(<4 x i8> %v) {{\n{padding}  \
                 %sum = add <4 x i8> %v, <i8 1, i8 1, i8 {lane}, i8 1>\n  ret <4 x i8> %sum\n}}\n"
            );
            desk.write(file, text);
        }
        let mut miscompile =
            desk.run("check src.ll tgt.ll --json --oracle test").exits(1).lines().remove(0);
        miscompile["function"] = function.into();
        let summary = json!({
            "format": 1, "llvm": "LLVM 22.1.8 (/llvm/opt)", "llvm_version": "22.1.8", "targets": ["slp"],
            "jobs": 1, "finished": true, "programs": 100, "changed": 90, "wall_seconds": 100.0, "groups": {},
        });
        fs::create_dir_all(desk.path().join("out/findings")).unwrap();
        Self { desk, summary, miscompile }
    }

    /// Stores the miscompile, with `fields` laid over it.
    pub fn store(&self, id: &str, group: &str, fields: Value) {
        let mut finding = json!({
            "format": 1, "id": id, "hunt": "slp", "group": group, "llvm": "LLVM 22.1.8 (/llvm/opt)",
            "llvm_version": "22.1.8", "flags": ["-passes=slp-vectorizer"], "seed": 0, "program": 0, "features": [],
        });
        lay_over(&mut finding, &self.miscompile);
        lay_over(&mut finding, &fields);
        let folder = self.desk.path().join("out/findings").join(id);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("finding.json"), finding.to_string()).unwrap();
        for (from, to) in [("src.ll", "reduced.ll"), ("tgt.ll", "output.ll")] {
            fs::hard_link(self.desk.path().join(from), folder.join(to)).unwrap();
        }
    }

    /// Lists a group that has one hit and the finding `id`, with `fields` laid over it.
    pub fn list(&mut self, id: &str, group: &str, fields: Value) {
        let mut listed =
            json!({"hits": 1, "findings": [id], "reduced": true, "first_seconds": 10.0});
        lay_over(&mut listed, &fields);
        self.summary["groups"][group] = listed;
    }

    pub fn add(&mut self, id: &str, group: &str, fields: Value) {
        self.store(id, group, json!({}));
        self.list(id, group, fields);
    }

    pub fn report(&self) -> Ran {
        self.desk.write("out/summary.json", self.summary.to_string()).run("report out").exits(0)
    }

    /// `HOSTILE` wherever the folder can hold text.
    pub fn hostile() -> Self {
        let mut folder = Self::new(HOSTILE, 0);
        let texts = json!({"id": "first", "hunt": HOSTILE, "flags": ["-passes=dce", "-x=</pre>'"], "features": [HOSTILE],
            "cures": [HOSTILE], "releases": {HOSTILE: "absent"}, "notes": [HOSTILE], "llvm": HOSTILE, "place": HOSTILE});
        folder.store("<b>'a\"", HOSTILE, texts);
        folder.store("<i>", "refused", json!({"id": HOSTILE}));
        folder.list("first", HOSTILE, json!({"hits": 9}));
        folder.store(
            "crash",
            "crash",
            json!({"verdict": "crash", "reason": HOSTILE, "notes": [HOSTILE]}),
        );
        folder.list("crash", "crash", json!({}));
        let prices = json!([{"cost": 1, "text": HOSTILE}]);
        let suspicion =
            json!({"check": "net-loss", "advisory": false, "reason": HOSTILE, "pattern": ""});
        folder.store(
            "cost",
            "cost",
            json!({"verdict": "suspicious", "suspicions": [suspicion], "after": prices}),
        );
        folder.list("cost", "cost", json!({"known": HOSTILE}));
        let reached = json!({"all": {"programs": 1}, "features": {HOSTILE: {"programs": 1}}});
        let texts = json!({"llvm": HOSTILE, "baseline": HOSTILE, "flags": [HOSTILE], "targets": [HOSTILE],
            "gone": {HOSTILE: HOSTILE}, "inconclusive": {HOSTILE: 1}, "verdicts": {HOSTILE: 1}, "reached": {HOSTILE: reached}});
        lay_over(&mut folder.summary, &texts);
        folder
    }
}

fn lay_over(object: &mut Value, fields: &Value) {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
}

/// `outcome name` for each case.
fn cases(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|it| it.has_tag_name("testcase"));
    let case = |case: roxmltree::Node| {
        let mut tags = case.children().map(|it| it.tag_name().name());
        let outcome = tags.find(|it| ["failure", "error", "skipped"].contains(it));
        format!("{} {}", outcome.unwrap_or("pass"), case.attribute("name").unwrap())
    };
    cases.map(case).collect()
}

#[track_caller]
pub fn holds_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no `{part}` in its place in:\n{text}"))
            .1;
    }
}

#[test]
fn a_hunt_is_reported_with_commands_that_show_its_fault_again() {
    let desk = Desk::new();
    desk.run("hunt gep --llvm 22 --programs 400 --jobs 1 --oracle test").exits(0);
    let printed = desk.run("report").exits(0).stdout;
    assert_eq!(
        printed,
        "lanehunt-out/report.html\nlanehunt-out/junit.xml\nlanehunt-out/summary.md\n"
    );
    let page = desk.read("lanehunt-out/report.html");
    holds_in_order(
        &page,
        &["Expected", "Actual", "Source", "<mark", "output.ll", "<mark", "Witness"],
    );
    assert!(!page.contains("as they ran"), "a step has no mark");

    let commands = page.split_once("<pre>cd ").unwrap().1.split_once("</pre>").unwrap().0;
    let commands = [("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("\nlanehunt", "\n\"$0\"")]
        .iter()
        .fold(commands.to_owned(), |text, (shown, typed)| text.replace(shown, typed));
    let script = format!("set -e; cd {commands}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_lanehunt")]).current_dir(desk.path());
    Ran::from(shell.output().unwrap()).exits(1).prints("define ").prints("miscompile");
}

#[test]
fn new_faults_come_by_rank_before_known_and_earlier_ones_and_only_they_fail() {
    let mut folder = Folder::new("f", 0);
    let impact = |gravity| json!({"gravity": gravity});
    folder.add("a", "a known", json!({"impact": impact("wrong-value"), "known": "old-id"}));
    folder.add("b", "b not met", json!({"hits": 0}));
    folder.add("c", "c poison", json!({"impact": impact("poison"), "hits": 50}));
    folder.add("d", "d wrong", json!({"impact": impact("wrong-value"), "first_seconds": 50.0}));
    folder.store("e", "e unlisted", json!({}));
    folder.list("", "f not stored", json!({"findings": [], "known": "other-id"}));
    folder.add("h", "h advice", json!({"impact": impact("advisory"), "first_seconds": 0.0}));
    folder.summary["gone"] = json!({"fixed-id": "g fixed"});
    assert_eq!(folder.report().stderr, "");
    let expected = [
        "pass hunt",
        "failure d wrong",
        "failure c poison",
        "skipped h advice",
        "skipped a known",
        "skipped f not stored",
        "skipped b not met [b]",
        "skipped e unlisted [e]",
        "pass g fixed [fixed-id]",
    ];
    assert_eq!(cases(&folder.desk.read("out/junit.xml")), expected);
    for file in ["out/report.html", "out/summary.md"] {
        let new = ["2 new faults", "New faults", "d wrong", "c poison", "New advice", "h advice"];
        let known = ["Known faults", "a known", "f not stored", "other-id"];
        let rest = ["earlier hunts", "b not met", "e unlisted", "no longer reproduce", "g fixed"];
        holds_in_order(&folder.desk.read(file), &[&new[..], &known, &rest].concat());
    }
    // On axes up to 6 faults and 100 s, the new ones showed after 10 s and 50 s.
    assert!(
        folder.desk.read("out/report.html").contains(r#""new" d="M0 100H10V83.33H50V66.67H100""#)
    );

    // What a merge sets aside fails `merge --fail-on-new`, unless it is known.
    folder.store("i", "i spare", json!({"reduced": true}));
    folder.store("j", "j spare", json!({"known": "old-id"}));
    folder.desk.tool("mkdir out/spare").tool("mv out/findings/i out/findings/j out/spare");
    folder.report();
    let mut spare = cases(&folder.desk.read("out/junit.xml"));
    spare.retain(|it| it.contains("spare"));
    assert_eq!(spare, ["failure i spare [i]", "skipped j spare [j]"]);

    // A hunt that was killed may have stored a finding after its last summary.
    folder.summary["finished"] = false.into();
    folder.report();
    let cases = cases(&folder.desk.read("out/junit.xml"));
    assert_eq!(cases[0], "skipped hunt");
    assert_eq!(cases[3..5], ["failure i spare [i]", "failure e unlisted [e]"]);
}

#[test]
fn a_clean_hunt_passes_and_says_what_it_never_reached() {
    let mut folder = Folder::new("f", 0);
    let features = json!({"floats": {"programs": 40, "changed": 30}, "freeze": {"programs": 5}});
    folder.summary["reached"] =
        json!({"slp": {"all": {"programs": 100, "changed": 90}, "features": features}});
    folder.summary["inconclusive"] = json!({"rare": 1, "va_arg": 7});
    folder.report();
    assert_eq!(cases(&folder.desk.read("out/junit.xml")), ["pass hunt"]);
    let page = folder.desk.read("out/report.html");
    let gaps = ["Never drawn", "casts, ", "Never changed</dt><dd>freeze</dd>"];
    holds_in_order(
        &page,
        &[&["No fault found"], &gaps[..], &["floats", "75%", "va_arg", "rare"]].concat(),
    );
    holds_in_order(
        &folder.desk.read("out/summary.md"),
        &["| `slp` | 100 | 90% | 0 | 1 of ", "va_arg"],
    );

    let mut reducing = Folder::new("f", 0);
    lay_over(&mut reducing.summary, &json!({"finished": false, "verdicts": {"crash": 1}}));
    reducing.report();
    holds_in_order(&reducing.desk.read("out/summary.md"), &["not stored yet", "has not finished"]);

    lay_over(&mut folder.summary, &json!({"baseline": "LLVM 20.1.0 (/old/opt)", "in_baseline": 3}));
    folder.report();
    for file in ["out/report.html", "out/summary.md"] {
        holds_in_order(
            &folder.desk.read(file),
            &["No new fault", "LLVM 20.1.0", "3 faulty programs"],
        );
    }
}

#[test]
fn names_and_logs_stay_text_in_xml_and_markdown() {
    let folder = Folder::hostile();
    folder.report();
    let xml = folder.desk.read("out/junit.xml");
    assert_eq!(
        cases(&xml)[1..3],
        [format!("failure {}", hostile_name()), "failure crash".to_owned()]
    );

    let markdown = folder.desk.read("out/summary.md");
    let (mut texts, mut headings, mut cell) = (Vec::new(), 0, String::new());
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                let own = ["details", "summary", "code"]
                    .map(|it| [format!("<{it}>"), format!("</{it}>")]);
                let rest = own
                    .as_flattened()
                    .iter()
                    .fold(html.to_string(), |rest, it| rest.replace(it, ""));
                assert!(!rest.contains('<'), "{html}");
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in {markdown}"),
            Event::Start(Tag::Heading { .. }) => headings += 1,
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::Text(text) | Event::Code(text) => cell += &text,
            Event::End(pulldown_cmark::TagEnd::TableCell) => texts.push(cell.clone()),
            _ => {}
        }
    }
    // A fault, a gone one with its id, a target and a reason.
    assert_eq!(texts.iter().filter(|it| **it == hostile_name()).count(), 5, "{texts:#?}");
    assert_eq!(headings, 8, "{markdown}");
}

#[test]
fn two_thousand_long_findings_are_all_listed_in_files_of_a_bounded_size() {
    let mut folder = Folder::new("f", 600);
    for index in 0..2000 {
        let known = (index % 2 == 1).then_some("known");
        let name = format!("group {index} {}", "|".repeat(300));
        folder.add(&format!("id{index}"), &name, json!({"known": known}));
    }
    folder.report();
    assert_eq!(cases(&folder.desk.read("out/junit.xml")).len(), 2001);
    let markdown = folder.desk.read("out/summary.md");
    assert!(markdown.len() < 1 << 20);
    let listed = markdown.lines().filter(|line| line.starts_with("| <code>group")).count();
    let counts = markdown
        .lines()
        .filter_map(|it| it.strip_prefix("The HTML report has ")?.strip_suffix(" more."));
    let [new, _, known] = Vec::from_iter(counts.map(|it| it.parse::<usize>().unwrap()))[..] else {
        panic!()
    };
    assert_eq!(listed + new + known, 2000);

    let page = folder.desk.read("out/report.html");
    assert_eq!(page.matches("<mark").count(), 2000 * 4);
    assert!(page.len() < 15 << 20, "{}", page.len());
    holds_in_order(&page, &["598 more lines", "%pad300", "598 lines are left out"]);
}

#[test]
fn an_old_folder_its_findings_alone_and_one_finding_each_give_a_page() {
    let desk = Desk::new();
    desk.tool(concat!("cp -r ", env!("CARGO_MANIFEST_DIR"), "/corpora/formats/1 old"));
    let finding = "old/findings/slp-new-ub-224a3d9a2adb";
    for (folder, headline) in
        [("old", "1 new fault"), ("old/findings", "1 stored fault"), (finding, "1 stored fault")]
    {
        desk.run(&format!("report {folder}")).exits(0);
        let target = ["output.ll is not stored", "<mark", "obj3+160", "vp.strided.load"];
        let parts = [&[headline, "an access out of bounds", "define"], &target[..]].concat();
        holds_in_order(&desk.read(&format!("{folder}/report.html")), &parts);
        assert!(
            cases(&desk.read(&format!("{folder}/junit.xml")))
                .last()
                .unwrap()
                .starts_with("failure")
        );
    }
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_shown() {
    let mut folder = Folder::new("f", 0);
    for id in ["cut", "newer", "sound"] {
        folder.add(id, &format!("group {id}"), json!({}));
    }
    folder.list("lost", "group lost", json!({}));
    folder.desk.write("out/findings/cut/finding.json", "{\"format\": 1,");
    folder.desk.write("out/findings/newer/finding.json", "{\"format\": 99}");
    let saved_on_windows = format!("\u{feff}{}", folder.desk.read("src.ll").replace('\n', "\r\n"));
    folder.desk.write("src.ll", saved_on_windows);
    let problems = [
        "cut/finding.json: EOF",
        "format 99 needs a newer lanehunt",
        "lists lost, which is missing",
    ];
    holds_in_order(&folder.report().stderr, &problems);
    for file in ["out/report.html", "out/summary.md", "out/junit.xml"] {
        holds_in_order(&folder.desk.read(file), &problems);
        holds_in_order(
            &folder.desk.read(file),
            &["group cut", "group lost", "group newer", "group sound"],
        );
        assert!(!folder.desk.read(file).contains("\\u{d}"));
    }
    let errors =
        cases(&folder.desk.read("out/junit.xml")).into_iter().filter(|it| it.starts_with("error"));
    assert_eq!(errors.count(), 3);

    let ran = folder.desk.write("out/summary.json", "{\"format\": 2}").run("report out").exits(0);
    assert!(ran.stderr.contains("summary.json: format 2 needs a newer lanehunt"));
    holds_in_order(
        &folder.desk.read("out/report.html"),
        &["1 stored fault", "summary.json", "group sound"],
    );
}

#[test]
fn options_choose_the_files_and_bad_ones_are_refused() {
    let folder = Folder::new("f", 0);
    let desk = &folder.desk;
    desk.run("report nowhere").refuses("cannot read nowhere");
    desk.run("report out").refuses("out holds no summary.json and no finding");
    desk.write("out/summary.json", "{").run("report out").refuses("out/summary.json: EOF");
    desk.write("out/summary.json", folder.summary.to_string());
    desk.run("report out -o - --junit -").refuses("cannot both go to -");
    desk.run("report out -o src.ll/page").refuses("cannot write src.ll/page");

    let ran = desk.run("report out -o site/index.html --markdown -").exits(0);
    assert!(
        ran.stdout.starts_with("## lanehunt: No fault found") && ran.stderr == "site/index.html\n"
    );
    assert!(desk.read("site/index.html").starts_with("<!doctype html>"));
    let lines = desk.run("report out --junit j.xml --json").exits(0).lines();
    assert_eq!(lines[1], json!({"format": "junit", "path": "j.xml"}));
    let mut names = Vec::from_iter(
        fs::read_dir(desk.path().join("out")).unwrap().map(|it| it.unwrap().file_name()),
    );
    names.sort();
    assert_eq!(names, ["findings", "report.html", "summary.json"]);
}
