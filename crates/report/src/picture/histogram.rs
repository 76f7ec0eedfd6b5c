//! How often the hardware showed each outcome, on a logarithmic scale.

use super::Figure;
use super::shapes::{Rect, Stroke};
use super::words::{Size, Words};
use crate::markup::{Markup, put};
use crate::run::grouped;
use crate::{Report, Standing};

/// The widths of the outcomes at most, of the longest bar, and of the words after the bars.
const NAMES: i32 = 280;
const BARS: i32 = 320;
const REMARKS: i32 = 150;
const BAR_HEIGHT: i32 = 16;
/// How far a count of 1 is from the axis, so that it shows.
const STUB: i32 = 10;

const GRID: Stroke = Stroke { colour: "faint", pattern: "thin", heads: [false; 2] };

struct Bar {
    name: String,
    count: u64,
    standing: Standing,
}

/// `None` if nothing ran.
pub(crate) fn draw(report: &Report) -> Option<Figure> {
    let run = report.run.as_ref()?;
    let outcomes = run.shown().into_iter().map(|bin| {
        let name = format!("{bin}{}", if bin.settles { " *" } else { "" });
        Bar { name, count: bin.count, standing: bin.standing }
    });
    let contents = report.final_memory.iter().flat_map(|memory| memory.tallies(run.observations));
    let contents = contents.map(|(name, count)| Bar { name, count, standing: Standing::Unjudged });
    let bars: Vec<Bar> = outcomes.chain(contents).collect();
    let most = bars.iter().map(|bar| bar.count).max()?;
    let decades = most.saturating_sub(1).checked_ilog10().unwrap_or(0) as i32 + 1;
    let length = |count: u64| STUB + ((count as f64).log10() * f64::from(BARS) / f64::from(decades)).round() as i32;

    let name = |bar: &Bar| Words::code(&bar.name, Size::Normal, "").wrap(NAMES, 6);
    let axis = bars.iter().map(|bar| name(bar).width()).max()? + 16;
    let counts = axis + STUB + BARS + Words::sentence(&grouped(most), Size::Normal, "").width().max(36) + 16;
    let (mut rows, mut y, mut width) = (Markup::default(), 4, counts);
    for bar in &bars {
        let ink = if bar.standing == Standing::Forbidden { "solid red bold" } else { "muted" };
        let (name, remark) = (name(bar), Words::sentence(bar.standing.label(), Size::Normal, ink).wrap(REMARKS, 4));
        name.draw(&mut rows, 4, y);
        remark.draw(&mut rows, counts + 14, y);
        Words::sentence(&grouped(bar.count), Size::Normal, "end").draw(&mut rows, counts, y);
        match bar.count {
            0 => Words::sentence("never seen", Size::Small, "muted").draw(&mut rows, axis + STUB + 4, y + 1),
            count => draw_bar(&mut rows, Rect { x: axis, y, width: length(count), height: BAR_HEIGHT }, bar.standing),
        }
        (y, width) =
            (y + name.height().max(remark.height()).max(BAR_HEIGHT) + 9, width.max(counts + 14 + remark.width()));
    }

    let mut body = Markup::default();
    for decade in 0..=decades {
        let x = axis + STUB + decade * BARS / decades;
        GRID.draw(&mut body, &[(x, 0), (x, y)]);
        let label = if decade < 3 { 10_u32.pow(decade as u32).to_string() } else { format!("1e{decade}") };
        if decades <= 10 || decade % 2 == 0 {
            Words::sentence(&label, Size::Small, "muted middle").draw(&mut body, x, y + 2);
        }
    }
    body.append(&rows);
    let left_out = run.histogram.len() - run.shown().len();
    let more = if left_out > 0 { format!("; {left_out} more outcomes are not shown") } else { String::new() };
    let marks = if run.histogram.iter().any(|bin| bin.settles) { "; * settles the condition" } else { "" };
    let caption = format!("observations, on a logarithmic scale{marks}{more}");
    let caption = Words::sentence(&caption, Size::Small, "muted").wrap(width - axis, 3);
    caption.draw(&mut body, axis, y + 20);
    Some(Figure { width: width + 4, height: y + 22 + caption.height(), body })
}

/// Plain if an interleaving gives the outcome, striped if it is weak, crossed if the model forbids it, and hollow if
/// that is not known.
fn draw_bar(out: &mut Markup, bar: Rect, standing: Standing) {
    let (class, rising, falling) = match standing {
        Standing::Allowed | Standing::Unjudged => ("solid blue", false, false),
        Standing::Weak => ("solid amber", true, false),
        Standing::NotGuaranteed => ("solid violet", false, true),
        Standing::Forbidden => ("solid red", true, true),
        Standing::Undecided => ("line grey", false, false),
    };
    bar.draw(out, 2, class);
    if rising || falling {
        put!(out, r#"<path class="hatch" d=""#);
        for x in (bar.x + 1..bar.right() - 8).step_by(8) {
            for (_, y, dy) in
                [(rising, bar.bottom(), -bar.height), (falling, bar.y, bar.height)].into_iter().filter(|it| it.0)
            {
                put!(out, "M{} {}l8 {}", x, y, dy);
            }
        }
        put!(out, "\"/>\n");
    }
}
