// The page is complete without this. It adds colour, line numbers, copying and the filter, and
// makes only text nodes of what it reads.
"use strict";

const TOKENS = new RegExp([
  /(?<quiet>;.*|^(?:target|attributes|source_filename|!\S+ =) .*|![\w.]+)/,
  /(?<name>[%@](?:"[^"]*"|[-\w$.]+))/,
  /\b(?<poison>poison|undef)\b/,
  /\b(?<type>i\d+|ptr|void|half|bfloat|float|double|label)\b|(?<lanes><(?:vscale x )?\d+ x \w+>)/,
  /(?<literal>"[^"]*"|(?<![\w.#])-?\d[\w.+]*|\b(?:true|false|null|zeroinitializer)\b)/,
].map((part) => part.source).join("|"), "g");

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function colouredLine(text, gutter) {
  const line = element("span", "line");
  line.dataset.gutter = gutter;
  let done = 0;
  for (const token of text.matchAll(TOKENS)) {
    const kind = token.groups.lanes ? "type" : Object.keys(token.groups).find((it) => token.groups[it]);
    line.append(text.slice(done, token.index), element("span", "t-" + kind, token[0]));
    done = token.index + token[0].length;
  }
  line.append(text.slice(done));
  return line;
}

// Only what is open is dressed, so that thousands of faults cost nothing until they are read.
function dress(details) {
  const within = (selector) =>
    [...details.querySelectorAll(selector)].filter((it) => it.closest("details") === details);
  for (const lines of within(".lines:not(.split)")) {
    const isPriced = lines.closest(".priced");
    lines.replaceChildren(...lines.textContent.split("\n").map((text, index) => {
      const tab = text.indexOf("\t");
      return isPriced
        ? colouredLine(text.slice(tab + 1), text.slice(0, tab))
        : colouredLine(text, Number(lines.dataset.first) + index);
    }));
    lines.classList.add("split");
  }
  for (const heading of within("h3[data-copy]")) {
    delete heading.dataset.copy;
    const button = heading.appendChild(element("button", "", "Copy"));
    button.onclick = () => copy(heading.nextElementSibling, button);
  }
}

async function copy(block, button) {
  const lines = [...block.querySelectorAll(".lines:not(.split), .line")].map((it) => it.textContent);
  try {
    await navigator.clipboard.writeText((lines.length ? lines.join("\n") : block.textContent) + "\n");
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP has no clipboard.
    getSelection().selectAllChildren(block);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const form = document.querySelector("form");
const faults = [...document.querySelectorAll(".fault")];
const texts = new Map();

// The signature, the facts and the IR. The first search reads them, and later ones reuse that.
function textOf(fault) {
  if (!texts.has(fault)) texts.set(fault, fault.textContent.toLowerCase());
  return texts.get(fault);
}

function filter() {
  const words = form.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const target = form.elements.target.value;
  for (const fault of faults) {
    fault.hidden = (target !== "" && fault.dataset.target !== target)
      || !words.every((word) => textOf(fault).includes(word));
  }
  for (const section of document.querySelectorAll("#faults > section")) {
    section.hidden = !section.querySelector(".fault:not([hidden])");
  }
  const shown = faults.filter((fault) => !fault.hidden).length;
  form.shown.value = shown < faults.length ? `${shown} of ${faults.length} shown` : "";
}

function showLinked() {
  const linked = document.getElementById(location.hash.slice(1));
  for (let fold = linked?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
    dress(fold);
  }
  linked?.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form")) return;
  if (event.key === "/" && form) {
    event.preventDefault();
    form.words.focus();
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const shown = faults.filter((fault) => !fault.hidden);
    shown[shown.indexOf(event.target.closest(".fault")) + step]?.firstElementChild.focus();
  }
}

if (form) {
  form.hidden = false;
  form.oninput = filter;
  form.onsubmit = (event) => {
    event.preventDefault();
    faults.find((fault) => !fault.hidden)?.firstElementChild.focus();
  };
}
document.addEventListener("toggle", (event) => event.target.open && dress(event.target), true);
document.addEventListener("keydown", onKey);
addEventListener("hashchange", showLinked);
document.querySelectorAll("details[open]").forEach(dress);
showLinked();
