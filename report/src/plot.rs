//! Distinct faults over time. Places are in percent, so that the plot fits any window while its
//! labels keep their size.

use askama::Template;

use crate::Report;
use crate::folder::Standing;
use crate::text::{duration, number};

#[derive(Template)]
#[template(path = "plot.html")]
pub struct Plot {
    /// SVG paths. That of all faults is there only if it differs.
    new: String,
    all: Option<String>,
    /// Each tick's place and label.
    times: Vec<(f64, String)>,
    counts: Vec<(f64, String)>,
    description: String,
}

impl Plot {
    /// `None` without faults, and for a summary that does not say when they showed.
    pub fn of(report: &Report) -> Option<Self> {
        let moments = |standings: &[Standing]| {
            let faults = standings.iter().flat_map(|&standing| report.with(standing));
            let mut moments =
                Vec::from_iter(faults.filter(|it| it.hits > 0).map(|it| it.first_seconds.max(0.0)));
            moments.sort_by(f64::total_cmp);
            moments
        };
        let (new, all) = (moments(&[Standing::New]), moments(&Standing::ALL));
        let last = *all.last().filter(|&&last| last > 0.0)?;
        let end = report.summary.as_ref()?.wall_seconds.max(last);
        let count_step = round_step(all.len() as f64 / 4.0).max(1.0);
        let top = (all.len() as f64 / count_step).ceil() * count_step;
        let x = |seconds: f64| (seconds / end * 10_000.0).round() / 100.0;
        let y = |count: f64| ((1.0 - count / top) * 10_000.0).round() / 100.0;
        let path = |moments: &[f64]| {
            let steps = (1..).zip(moments).map(|(n, &at)| format!("H{}V{}", x(at), y(n.into())));
            format!("M0 100{}H100", String::from_iter(steps))
        };
        Some(Self {
            new: path(&new),
            all: (all.len() > new.len()).then(|| path(&all)),
            times: ticks(time_step(end / 4.0), end).map(|it| (x(it), duration(it))).collect(),
            counts: ticks(count_step, top).map(|it| (y(it), number(it as u64))).collect(),
            description: format!(
                "the last first showed after {} of {}",
                duration(last),
                duration(end)
            ),
        })
    }
}

fn ticks(step: f64, end: f64) -> impl Iterator<Item = f64> {
    (0..=4).map(move |index| f64::from(index) * step).filter(move |&tick| tick <= end)
}

/// The least of 1, 2, 5, 10, 20 and so on that reaches `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|&it| it >= least).unwrap_or(10.0 * power)
}

/// The same, on a clock.
fn time_step(least: f64) -> f64 {
    let unit = [3600.0, 60.0].into_iter().find(|&unit| least > unit / 2.0).unwrap_or(1.0);
    match least / unit {
        units if unit < 3600.0 && units > 10.0 => unit * if units > 15.0 { 30.0 } else { 15.0 },
        units => unit * round_step(units).max(0.1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_round_times() {
        let steps =
            [0.2, 3.0, 59.0, 100.0, 600.0, 3600.0, 28_800.0].map(|end| time_step(end / 4.0));
        assert_eq!(steps, [0.1, 1.0, 15.0, 30.0, 300.0, 900.0, 7200.0]);
    }
}
