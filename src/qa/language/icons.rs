//! What common icons are called, and what they mean.

use super::vocabulary::{Term, Words, terms};
use crate::qa::model::observation::{Control, has_letters};

/// People add these words to an icon's name: "trash can", "plus sign".
pub(crate) const ICON_WORDS: Words =
    Words("can glass three vertical sign symbol mark emoji shopping little small arrow");

struct Icon {
    /// What people and style sheets call the picture.
    names: Words,
    glyphs: &'static str,
    meanings: Words,
}

const fn icon(names: &'static str, glyphs: &'static str, meanings: &'static str) -> Icon {
    Icon { names: Words(names), glyphs, meanings: Words(meanings) }
}

const ICONS: &[Icon] = &[
    icon("trash bin trashcan garbage dustbin wastebasket", "🗑", "delete remove trash discard"),
    icon("pencil pen", "✎✏🖉📝🖊✐", "edit rename"),
    icon("x × cross xmark time", "×✕✖✗✘❌⨯╳", "close dismiss remove delete clear"),
    icon("star", "★☆⭐", "star unstar favourite favorite important"),
    icon("heart", "♥♡❤🤍", "like unlike love favourite favorite wishlist"),
    icon("thumbsup thumb", "👍", "like upvote"),
    icon("thumbsdown", "👎", "dislike downvote"),
    icon("gear cog cogwheel", "⚙", "setting preference"),
    icon("magnifier magnifying", "🔍🔎⌕", "search find"),
    icon("bell", "🔔", "notification"),
    icon("hamburger burger bar", "☰≡", "menu navigation"),
    icon("dot ellipsis kebab meatball", "⋯⋮…", "more option action"),
    icon("plus +", "+＋➕", "add new create increase increment"),
    icon("minus", "−-–➖", "decrease decrement"),
    icon("eye", "👁", "show view preview reveal"),
    icon("cart basket trolley", "🛒", "cart basket"),
    icon("paperclip clip", "📎", "attach attachment"),
    icon("printer", "🖨", "print"),
    icon("house", "🏠⌂", "home"),
    icon("floppy disk", "💾", "save"),
    icon("clipboard", "📋⧉", "copy"),
    icon("envelope", "✉📧", "email mail message"),
    icon("calendar", "📅🗓", "calendar"),
    icon("flag", "⚑⚐🚩", "flag report"),
    icon("pin pushpin thumbtack", "📌", "pin unpin"),
    icon("bookmark", "🔖", "bookmark"),
    icon("padlock lock", "🔒🔓", "lock unlock"),
    icon("checkmark tick", "✓✔✅", "done complete confirm approve accept"),
    icon("question", "?❓", "help"),
    icon("info", "ⓘℹ", "info information detail"),
    icon("moon", "🌙☾", "dark"),
    icon("play", "▶►", "play"),
    icon("pause", "⏸", "pause"),
    icon("download", "⬇⤓📥", "download"),
    icon("archive", "🗄📦", "archive"),
    icon("refresh", "↻⟳🔄", "refresh reload"),
    icon("reply", "↩", "reply"),
    icon("leftarrow", "‹←❮<◀", "previous prev back"),
    icon("rightarrow", "›→❯>", "next forward"),
    icon("uparrow", "↑▲", "up upvote"),
    icon("downarrow", "↓▼", "down downvote"),
];

impl Icon {
    fn is_drawn_in(&self, control: &Control) -> bool {
        let is_glyph = |text: &String| {
            let mut marks = text.trim().chars().filter(|mark| *mark != '\u{fe0f}');
            marks.next().is_some_and(|mark| self.glyphs.contains(mark))
                && !marks.any(char::is_alphabetic)
        };
        let is_named = |term: &Term| self.names.has(&term.stem);
        [&control.text, &control.name].into_iter().any(is_glyph)
            || [&control.hint, &control.icon].into_iter().any(|it| terms(it).iter().any(is_named))
            || matches!(&terms(&control.name)[..], [only] if only.text == "×" && is_named(only))
    }
}

pub(crate) fn is_icon_name(word: &Term) -> bool {
    ICONS.iter().any(|icon| icon.names.has(&word.stem)) && !Words("time bar").has(&word.stem)
}

/// Returns true if the word names the control's picture. If the picture is unknown, its label must
/// say what that picture means.
pub(crate) fn is_picture_of(word: &Term, control: &Control) -> bool {
    let Some(icon) = ICONS.iter().find(|icon| icon.names.has(&word.stem)) else { return false };
    let has_meaning = || {
        let said = terms(control.label().filter(|it| has_letters(it)).unwrap_or(&control.hint));
        let has_other_picture = ICONS.iter().any(|other| other.is_drawn_in(control));
        control.is_icon && !has_other_picture && said.iter().any(|it| icon.meanings.has(&it.stem))
    };
    is_icon_name(word) && (icon.is_drawn_in(control) || has_meaning())
}

/// Returns true if the word says what the control's picture usually means. A cross deletes in a list,
/// and closes anywhere else.
pub(crate) fn is_meaning_of(word: &Term, control: &Control) -> bool {
    let is_in_list = control.row_position.is_some()
        && control.dialog.is_none()
        && !control.regions.iter().any(|it| it == "message");
    let of_cross = Words(if is_in_list { "delete remove" } else { "close dismiss" });
    let means_it = |icon: &&Icon| {
        if icon.names.has("cross") {
            of_cross.has(&word.stem)
        } else {
            icon.meanings.has(&word.stem)
        }
    };
    ICONS.iter().filter(means_it).any(|icon| icon.is_drawn_in(control))
}
