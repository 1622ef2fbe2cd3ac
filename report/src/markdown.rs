//! A job summary in GitHub's Markdown. All that comes from the folder stands in code, where no
//! link, mention or HTML is made of it.

use lanehunt_hunt::fenced;

use crate::Report;
use crate::folder::{Fault, Standing, by_count};
use crate::reach::reach;
use crate::text::{number, one_line, percent, visible};

/// GitHub drops a summary of more than 1 MiB. There are at most ten sections, so this keeps below
/// that, and leaves some room for what a workflow adds.
const MOST_BYTES_IN_SECTION: usize = 90_000;
const FAULTS_IN_FULL: usize = 10;
const REASONS_SHOWN: usize = 10;

impl Report {
    /// Always fits in the 1 MiB of a GitHub job summary, and says what it leaves out.
    pub fn markdown(&self) -> String {
        let compiler = self.compiler().map(|it| format!(" in {}", code(&it))).unwrap_or_default();
        let mut text = format!("## lanehunt: {}{compiler}\n\n", self.headline());
        text.extend(self.caveat().map(|caveat| format!("> {caveat}\n\n")));
        text.extend(self.facts().iter().map(|(label, it)| format!("- {label}: {}\n", code(it))));
        let problems = self.problems.iter().map(|it| format!("- {}\n", code(it)));
        text += &section("Could not be read", "", problems, usize::MAX);
        text += &self.table(Standing::New);
        text += &self.table(Standing::Stored);
        let news = self.faults.iter().filter(|it| it.standing.is_news() && !it.examples.is_empty());
        text += &section("The gravest in full", "", news.map(in_full), FAULTS_IN_FULL);
        text += &self.table(Standing::Advisory);
        text += &self.table(Standing::Known);
        text += &self.table(Standing::Earlier);
        let Some(summary) = &self.summary else { return text };

        let gone = summary.gone.iter().map(|(id, group)| row([code(group), code(id)]));
        let head = "| fault | finding |\n|---|---|\n";
        text += &section("Known faults that no longer reproduce", head, gone, usize::MAX);
        let targets = reach(summary).into_iter().map(|it| {
            let changed = format!("{}%", percent(it.all.changed, it.all.programs));
            row([
                code(it.name),
                number(it.all.programs),
                changed,
                number(it.all.faults),
                it.coverage(),
            ])
        });
        let head =
            "| target | programs | changed | faulty | features reached |\n|---|--:|--:|--:|--:|\n";
        text += &section("What the generator reached", head, targets, usize::MAX);
        let reasons = by_count(&summary.inconclusive).into_iter();
        let reasons = reasons.map(|(reason, count)| row([number(count), code(reason)]));
        text + &section(
            "Inconclusive",
            "| programs | reason |\n|--:|---|\n",
            reasons,
            REASONS_SHOWN,
        )
    }

    fn table(&self, standing: Standing) -> String {
        let rows = self.with(standing).map(|fault| {
            let hits = if fault.hits > 0 { number(fault.hits) } else { String::new() };
            let id = fault.id().map(code).unwrap_or_default();
            row([code(&fault.name), fault.impact.to_string(), hits, id])
        });
        let head = "| fault | impact | hits | finding |\n|---|---|--:|---|\n";
        section(standing.heading(), head, rows, usize::MAX)
    }
}

/// Nothing if there are no items. Otherwise as many as fit, up to `most`.
fn section(
    title: &str,
    head: &str,
    mut items: impl Iterator<Item = String>,
    most: usize,
) -> String {
    let (mut body, mut left_out) = (String::new(), 0);
    for item in items.by_ref().take(most) {
        match left_out == 0 && body.len() + item.len() <= MOST_BYTES_IN_SECTION {
            true => body += &item,
            false => left_out += 1,
        }
    }
    match left_out + items.count() as u64 {
        0 if body.is_empty() => body,
        0 => format!("\n### {title}\n\n{head}{body}"),
        more => {
            format!("\n### {title}\n\n{head}{body}\nThe HTML report has {} more.\n", number(more))
        }
    }
}

fn row<const N: usize>(cells: [String; N]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

fn in_full(fault: &Fault) -> String {
    let blocks =
        fault.examples[0].blocks().map(|(language, text)| fenced(language, &visible(&text)));
    let name = html_code(&visible(&one_line(&fault.name)));
    format!("<details><summary>{name}</summary>\n\n{}\n</details>\n\n", blocks.join("\n"))
}

/// A code span that is safe in a table too.
fn code(text: &str) -> String {
    let text = visible(&one_line(text));
    // Parsers differ on how a span in a table escapes a pipe.
    if text.is_empty() || text.contains('|') {
        return html_code(&text);
    }
    let ticks = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if ticks.len() > 1 || text.ends_with('\\') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Markdown goes on between inline tags, so more than HTML's own characters become references.
fn html_code(text: &str) -> String {
    let escaped = text.chars().map(|c| match c.is_ascii_punctuation() && !"-,;()=".contains(c) {
        true => format!("&#{};", u32::from(c)),
        false => c.to_string(),
    });
    format!("<code>{}</code>", String::from_iter(escaped))
}
