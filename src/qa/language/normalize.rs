//! The form in which labels and names are compared.

use unicode_normalization::UnicodeNormalization;

use crate::support::text::fold_spaces;

/// Returns the text in lower case, with plain spaces and quotes, no trailing `:`, and no `*` at
/// either end.
pub(crate) fn normalize(text: &str) -> String {
    let is_direction_mark = |c: &char| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
    let plain = text
        .chars()
        .filter(|c| !matches!(c, '\u{200b}' | '\u{ad}' | '\u{feff}') && !is_direction_mark(c))
        .nfc();
    let plain: String = plain
        .map(|c| match c {
            '‘' | '’' | '“' | '”' | '"' => '\'',
            other => other,
        })
        .collect();
    let folded = fold_spaces(&plain).to_lowercase();
    match folded.trim_end_matches([' ', ':', '*', '：']).trim_start_matches(['*', ' ']) {
        "" => folded,
        bare => bare.to_owned(),
    }
}
