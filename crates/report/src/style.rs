//! The colours of pages and pictures.

/// Each colour's name in a style sheet, and its values on a light and on a dark ground.
const PALETTE: [(&str, [&str; 2]); 15] = [
    ("ground", ["#ffffff", "#0d1117"]),
    ("panel", ["#f3f5f8", "#171d26"]),
    ("card", ["#ffffff", "#222a35"]),
    ("rule", ["#c9d1da", "#3d4652"]),
    ("ink", ["#1b2129", "#e6edf3"]),
    ("muted", ["#57616d", "#a0abb8"]),
    ("red", ["#c01c28", "#ff8078"]),
    ("red-tint", ["#fff0ef", "#381c1f"]),
    ("blue", ["#0b5cc4", "#74b6ff"]),
    ("blue-tint", ["#e6f0fd", "#16293f"]),
    ("green", ["#17722f", "#5fd176"]),
    ("green-tint", ["#e6f6e9", "#14301c"]),
    ("amber", ["#8a5a00", "#e8b849"]),
    ("amber-tint", ["#fff5d9", "#362b10"]),
    ("violet", ["#7240c4", "#c4a3ff"]),
];

/// A style sheet with its colours filled in, followed by its lines that have any for a dark screen. Programs that
/// convert SVG know no variables.
pub(crate) fn themed(sheet: &str) -> String {
    let fill = |text: &str, theme: usize| {
        PALETTE
            .iter()
            .fold(text.to_owned(), |text, (name, values)| text.replace(&format!("var(--{name})"), values[theme]))
    };
    let coloured: String = sheet.split_inclusive('\n').filter(|line| line.contains("var(--")).collect();
    format!("{}@media screen and (prefers-color-scheme: dark) {{\n{}}}\n", fill(sheet, 0), fill(&coloured, 1))
}
