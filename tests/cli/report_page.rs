//! The page of `lanehunt report`, in headless Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::report::{Folder, hostile_name};
use crate::{Desk, Ran};

/// Opens the page at `fragment` in a narrow window, and gives what the function body `script` returns.
fn browse(desk: &Desk, fragment: &str, script: &str) -> Value {
    let driver = format!(
        "<script>const all = (selector) => [...document.querySelectorAll(selector)];
        const settled = () => new Promise((resolve) => setTimeout(resolve, 50));
        onload = async () => {{
          const answer = await (async () => {{ {script} }})().catch(String);
          document.documentElement.replaceChildren('answer=' + encodeURIComponent(JSON.stringify(answer)) + ';');
        }};</script>"
    );
    desk.write("driven.html", desk.read("out/report.html") + &driver);
    let is_root = desk.path().metadata().unwrap().uid() == 0;
    let mut chromium = Command::new("chromium");
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--window-size=500,800", "--virtual-time-budget=5000", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}/profile", desk.path().display()))
        .arg(format!("file://{}/driven.html{fragment}", desk.path().display()));
    let dom = Ran::from(chromium.output().expect("scripts/test installs it")).exits(0).stdout;
    let encoded = dom.split_once("answer=").unwrap().1.split_once(';').unwrap().0;
    let mut parts = encoded.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    serde_json::from_slice(&bytes).unwrap_or_else(|_| panic!("no answer in {dom}"))
}

#[test]
fn hostile_names_stay_text_and_nothing_of_them_runs() {
    let folder = Folder::hostile();
    folder.report();
    let script = "
        all('details').forEach((it) => (it.open = true));
        await settled();
        return {
          ran: document.title === 'ran',
          foreign: all('img, [onerror], [onfocus], [src], a:not([href^=\"#\"])').length,
          scripts: document.scripts.length,
          undressed: all('.lines:not(.split)').length,
          names: all('.fault .name').map((it) => it.textContent),
          functions: all('.lead > code:first-child').map((it) => it.textContent),
          comment: all('.line')[0].textContent,
          overflow: document.documentElement.scrollWidth > innerWidth,
        };";
    let expected = json!({
        "ran": false,
        "foreign": 0,
        // Its own, and this test's.
        "scripts": 2,
        "undressed": 0,
        "names": [hostile_name(), "crash", "cost"],
        "functions": vec![format!("@{}", hostile_name()); 3],
        "comment": "; </div><img src=x onerror=document.title='ran'> ``` ]]>",
        "overflow": false,
    });
    assert_eq!(browse(&folder.desk, "", script), expected);
}

#[test]
fn the_wrong_lane_is_marked_and_links_keys_the_filter_and_copying_work() {
    let mut folder = Folder::new("f", 100);
    for (id, group) in [("one", "apple"), ("two", "berry"), ("three", "cherry berry")] {
        folder.add(id, group, json!({}));
    }
    folder.report();
    let script = "
        const names = (selector) => all(selector + ' .name').map((it) => it.textContent);
        const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
        const marks = all('#three .target .step').map((it) =>
          [it.querySelector('.line').dataset.gutter, it.querySelector('.value').textContent]);
        let copied;
        navigator.clipboard.writeText = async (text) => (copied = text);
        all('#three .source button')[0].click();
        press('/');
        document.activeElement.value = 'BERRY %pad50';
        document.activeElement.dispatchEvent(new Event('input', { bubbles: true }));
        document.forms[0].requestSubmit();
        press('j');
        return { marks, copied, open: names('[open]'), shown: names('.fault:not([hidden])'), focused: names('summary:focus') };";
    let mut answer = browse(&folder.desk, "#three", script);
    // The witness is the search's to choose.
    for mark in answer["marks"].as_array_mut().expect("the script ran") {
        mark[1] = mark[1].as_str().unwrap().split(':').next().unwrap().into();
    }
    let expected = json!({
        "marks": [["103", "□□■□ lane 2"], ["104", "□□■□ lane 2"]],
        "copied": folder.desk.read("src.ll"),
        "open": ["apple", "cherry berry"],
        "shown": ["berry", "cherry berry"],
        "focused": ["cherry berry"],
    });
    assert_eq!(answer, expected);
}
