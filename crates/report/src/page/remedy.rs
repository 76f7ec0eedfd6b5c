//! The sections on what `fix` and `relax` advise.

use super::listing::Listing;
use super::{bullets, findings};
use crate::markup::{Markup, put};
use crate::{Edit, Kept, Remedy, Report};

pub(super) fn sections(out: &mut Markup, report: &Report, remedy: &Remedy, id: &str) {
    bullets(out, &remedy.notes);
    if !remedy.edits.is_empty() {
        edits(out, report, &remedy.edits, format!("{id}-edits"));
    }
    for (number, fault) in (1..).zip(&remedy.repaired) {
        findings::heading(out, "fault", fault.kind.name(), &format!("without the edits, {}", fault.message));
        findings::explain(out, report, fault, None, Listing::new(&report.sources, format!("{id}-repaired{number}")));
        put!(out, "</section>\n");
    }
    (1..).zip(&remedy.kept).for_each(|(number, it)| kept(out, report, it, format!("{id}-kept{number}")));
}

fn edits(out: &mut Markup, report: &Report, edits: &[Edit], id: String) {
    let mut listing = Listing::new(&report.sources, id);
    put!(out, "<section>\n<h2>Edits</h2>\n<ol>\n");
    for Edit { site, message, checked_as, .. } in edits {
        listing.add_advice(site, message.clone());
        put!(out, "<li>");
        out.sentence(message);
        findings::position(out, report, &listing, site);
        if let Some(text) = checked_as {
            put!(out, r#"<br/><span class="muted">checked as "#);
            out.sentence(text);
            put!(out, "</span>");
        }
        put!(out, "</li>\n");
    }
    put!(out, "</ol>\n");
    listing.write(out);
    put!(out, "</section>\n");
}

fn kept(out: &mut Markup, report: &Report, Kept { site, message, fault }: &Kept, id: String) {
    let mut listing = Listing::new(&report.sources, id);
    listing.add_advice(site, message.clone());
    findings::heading(out, "ok", if fault.is_some() { "needed" } else { "kept" }, message);
    match fault {
        Some(fault) => {
            put!(out, r#"<h3>Otherwise: <span class="tag fault">{}</span> "#, fault.kind.name());
            out.sentence(&fault.message);
            put!(out, "</h3>\n");
            findings::explain(out, report, fault, None, listing);
        }
        None => listing.write(out),
    }
    put!(out, "</section>\n");
}
