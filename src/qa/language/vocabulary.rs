//! General English, as people write instructions in it. No word here belongs to one app.

use std::sync::LazyLock;

use super::normalize::normalize;
use crate::qa::model::operation::{CLICK_VERBS, Operation, SELECT_VERBS, Syntax, TYPE_VERBS};

/// Words separated by spaces.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Words(pub &'static str);

impl Words {
    pub(crate) fn has(self, word: &str) -> bool {
        self.0.split(' ').any(|known| known == word)
    }

    pub(crate) fn has_stem(self, wanted: &str) -> bool {
        self.0.split(' ').any(|known| wanted.starts_with(&known[..1]) && stem(known) == wanted)
    }
}

pub(crate) const DETERMINERS: Words =
    Words("the a an its it this that these those my your our their his her");
/// These words have no meaning of their own in a label or in a goal.
const JOINING: Words = Words("of to for as with and please here them is be");
/// These words are ignored in a goal, but they count in a label.
pub(crate) const FILLERS: Words = Words(
    "once exactly one single only just again now scoped owned supplied given provided specified \
     exact current same existing visible labelled labeled named called titled whose which has \
     having containing contains showing shows says saying reads where",
);
/// These words say that the text after them is only a part of what the page shows.
pub(crate) const CONTAINING: Words =
    Words("containing contains including includes mentioning mentions matching about");
pub(crate) const PREPOSITIONS: Words = Words(
    "in on at for of from inside within under beside near by to with into onto \
     against alongside belonging below beneath underneath about",
);
/// These words say where a control is, in a way that an observation cannot confirm.
pub(crate) const REGIONS: Words = Words(
    "row line item entry record card page screen section panel pane area region sidebar side \
     header footer toolbar bar navbar nav navigation menu list table grid form frame iframe popup \
     window top bottom left right upper lower corner main primary big small blue green red grey \
     gray body heading banner column group pagination pager paginator toast snackbar notification \
     alert breadcrumb tree feed inbox board accordion tile widget modal orange black white yellow \
     purple title text label caption node notice",
);
pub(crate) const DIALOGS: Words = Words("dialog dialogue modal drawer");
pub(crate) const ROWS: Words = Words("row line item entry record card");
/// These words say what kind of thing is meant, but not which one.
pub(crate) const KINDS: Words = Words(
    "user member account person customer contact message email mail todo task note post article \
     comment file document image folder label tag filter order product project issue ticket \
     event report change result thing object view setting invoice entry conversation thread review tweet song track video \
     photo request job book recipe employee reminder preference option choice suggestion",
);
/// Fields are often called by these words, so after a field's name they are not its value.
pub(crate) const FIELD_NAMES: Words = Words(
    "name username password email address number code phone title date time text value id \
     description message comment note notes body subject amount quantity price city country age \
     search query details credentials confirmation url line term form data info information",
);
pub(crate) const COUNTING: Words =
    Words("both all every each two three four five six seven eight nine ten");
const ORDINALS: Words = Words(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth \
     fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
);
pub(crate) const CLICKING: Words = Words(CLICK_VERBS);
pub(crate) const CHOOSING: Words = Words(SELECT_VERBS);
pub(crate) const TYPING: Words = Words(TYPE_VERBS);
/// These verbs mean typing only when the clause mentions a fixture or gives a text.
pub(crate) const REWRITING: Words = Words("change update replace edit modify rename correct use");
/// These verbs name an input, but the rest of the clause says which operation it is.
const GENERAL_INPUT_VERBS: Words = Words("toggle switch go navigate turn clear");
/// These verbs can mean "submit the form that was just filled".
pub(crate) const SUBMITTING: Words = Words(
    "submit save create add send login signup register search confirm apply update post publish \
     continue invite subscribe finish",
);
pub(crate) const DESTRUCTIVE: Words =
    Words("delete remove trash destroy discard erase cancel reset clear revoke");
const OTHER_VERBS: Words = Words(
    "log sign logout close dismiss accept decline reject approve archive restore undo redo copy \
     duplicate move rename edit modify change update download export import print share expand \
     collapse show hide sort filter refresh reload retry mark complete uncomplete reopen lock \
     unlock enable disable start run deploy install assign reply buy pay place book join \
     unsubscribe pin unpin star like zoom proceed return generate verify preview resend agree consent \
     adjust increase decrease raise reduce bump slide flip drop deactivate unstar unlike unfollow \
     favourite favorite upvote downvote unmark wipe pause resume mute unmute \
     answer skip give rate vote jump",
);
/// These words begin a clause that only looks, or says when to stop or what to expect.
pub(crate) const LOOKING: Words = Words(
    "look observe inspect examine explore read review view see notice note watch verify ensure \
     expect expected assert validate make stop wait leave keep stay remain report describe \
     identify determine when once after before until while as so because nothing no",
);
pub(crate) const FORBIDDING: Words = Words("don't dont never avoid without not");
/// These verbs make a clause a statement.
pub(crate) const STATING: Words = Words(
    "should must will shall is are was were has have appears appear disappears shows displays \
     contains opens closes becomes remains stays exists loads responds changes",
);

const SYNONYMS: [Words; 19] = [
    Words("add create new +"),
    Words("delete remove trash ×"),
    Words("close dismiss ×"),
    Words("edit modify change pencil"),
    Words("search find"),
    Words("register signup"),
    Words("confirm ok yes"),
    Words("settings preferences"),
    Words("folder directory"),
    Words("image picture photo"),
    Words("repository repo"),
    Words("refresh reload"),
    Words("complete done"),
    Words("previous prev"),
    Words("duplicate clone"),
    Words("accept agree"),
    Words("favourite favorite"),
    Words("colour color"),
    Words("quantity qty"),
];
const COMPOUNDS: [(&str, &str, &str); 24] = [
    ("log", "in", "login"),
    ("log", "on", "login"),
    ("sign", "in", "login"),
    ("log", "out", "logout"),
    ("log", "off", "logout"),
    ("sign", "out", "logout"),
    ("sign", "up", "signup"),
    ("e", "mail", "email"),
    ("check", "box", "checkbox"),
    ("drop", "down", "dropdown"),
    ("check", "boxes", "checkboxes"),
    ("combo", "box", "combobox"),
    ("thumbs", "up", "thumbsup"),
    ("thumbs", "down", "thumbsdown"),
    ("left", "arrow", "leftarrow"),
    ("right", "arrow", "rightarrow"),
    ("up", "arrow", "uparrow"),
    ("down", "arrow", "downarrow"),
    ("arrow", "left", "leftarrow"),
    ("arrow", "right", "rightarrow"),
    ("chevron", "left", "leftarrow"),
    ("chevron", "right", "rightarrow"),
    ("paper", "clip", "paperclip"),
    ("text", "area", "textarea"),
];

/// The verbs of the table of operations. `right-click` adds `right`, which begins `right click`.
static OPERATION_VERBS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lists = Operation::all().filter_map(|operation| match operation.syntax() {
        Syntax::VerbAndControl { verbs, .. } | Syntax::Custom { verbs } => Some(verbs),
        Syntax::Phrase { .. } | Syntax::None => None,
    });
    let verbs = lists.flat_map(|verbs| verbs.split(' '));
    verbs.flat_map(|verb| [Some(verb), verb.strip_suffix("-click")]).flatten().collect()
});
/// The verbs that name an operation only in a fixed phrase, as `close` does in `Close this tab`.
static PHRASE_VERBS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lists = Operation::all().filter_map(|operation| match operation.syntax() {
        Syntax::Phrase { verbs, .. } => Some(verbs),
        _ => None,
    });
    lists.flat_map(|verbs| verbs.split(' ')).collect()
});

/// Returns true if the verb names a kind of input ("click") and not its purpose ("delete").
pub(crate) fn is_input_verb(word: &str) -> bool {
    OPERATION_VERBS.contains(&word) || GENERAL_INPUT_VERBS.has(word)
}

/// Returns true for `double-click` and the other special clicks.
pub(crate) fn is_special_click(word: &str) -> bool {
    word.ends_with("-click") && is_input_verb(word)
}

pub(crate) fn is_verb(word: &str) -> bool {
    is_input_verb(word)
        || PHRASE_VERBS.contains(&word)
        || [SUBMITTING, DESTRUCTIVE, REWRITING, OTHER_VERBS].iter().any(|verbs| verbs.has(word))
}

pub(crate) fn is_stop_word(word: &str) -> bool {
    DETERMINERS.has(word) || JOINING.has(word)
}

/// Returns the index that a word such as "second" or "2nd" gives, counted from zero.
pub(crate) fn ordinal(word: &str) -> Option<usize> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
    let numbered = digits.and_then(|digits| digits.parse::<usize>().ok()?.checked_sub(1));
    numbered.or_else(|| ORDINALS.0.split(' ').position(|known| known == word))
}

/// Returns the number that a word gives, in digits or spelt out.
pub(crate) fn number(word: &str) -> Option<f64> {
    let mut spelt = (1..).zip("one two three four five six seven eight nine ten".split(' '));
    let digits = word.parse().ok().filter(|_| word.starts_with(|it: char| it.is_ascii_digit()));
    digits.or_else(|| spelt.find(|(_, known)| *known == word).map(|(number, _)| f64::from(number)))
}

/// Returns `click` for `clicking`, and likewise for the other input verbs.
pub(crate) fn verb_of_gerund(word: &str) -> Option<String> {
    let root = word.strip_suffix("ing")?;
    let undoubled = root.char_indices().next_back().map(|(last, _)| &root[..last])?;
    [root.to_owned(), format!("{root}e"), undoubled.to_owned()]
        .into_iter()
        .find(|verb| is_input_verb(verb))
}

/// One word of a goal or a label.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Term {
    /// The word, normalized.
    pub text: String,
    pub stem: String,
    /// It is written with a capital or a digit, as names are.
    pub is_name: bool,
}

impl Term {
    fn new(written: &str) -> Self {
        let text = normalize(written);
        let is_name = written.chars().any(|c| c.is_uppercase() || c.is_numeric());
        Self { stem: stem(&text), text, is_name }
    }

    pub(crate) fn is_synonym_of(&self, other: &Self) -> bool {
        SYNONYMS.iter().any(|group| group.has(&self.text) && group.has(&other.text))
    }
}

pub(crate) fn terms(text: &str) -> Vec<Term> {
    match text.trim() {
        "×" | "✕" | "✖" | "✗" | "✘" | "❌" | "x" | "X" => return vec![Term::new("×")],
        "🗑" | "🗑\u{fe0f}" => return vec![Term::new("trash")],
        "✎" | "✏" | "✏\u{fe0f}" => return vec![Term::new("pencil")],
        "+" => return vec![Term::new("+")],
        _ => {}
    }
    let is_mark = unicode_normalization::char::is_combining_mark;
    let words = text.split(|c: char| !c.is_alphanumeric() && !is_mark(c) && c != '\'' && c != '’');
    let mut terms: Vec<Term> = Vec::new();
    for word in words.map(|word| word.trim_matches(['\'', '’'])).filter(|word| !word.is_empty()) {
        let term = Term::new(word.trim_end_matches("'s").trim_end_matches("’s"));
        let last = terms.last().map_or("", |last| last.text.as_str());
        match COMPOUNDS.iter().find(|(first, second, _)| (*first, *second) == (last, &term.text)) {
            Some((.., compound)) => {
                terms.pop();
                terms.push(Term::new(compound));
            }
            None => terms.push(term),
        }
    }
    terms
}

/// Returns the terms without the stop words.
pub(crate) fn content(text: &str) -> Vec<Term> {
    terms(text).into_iter().filter(|term| !is_stop_word(&term.text)).collect()
}

/// Removes the plural ending. Tenses are kept, because the filter "Completed" is not the command
/// "Complete".
fn stem(word: &str) -> String {
    let is_plural = word.len() > 3 && !["ss", "us", "is"].iter().any(|end| word.ends_with(end));
    match word {
        "signin" | "logon" => "login".to_owned(),
        "signout" => "logout".to_owned(),
        _ if !is_plural || word == "news" => word.to_owned(),
        _ if word.ends_with("ies") => format!("{}y", word.trim_end_matches("ies")),
        _ if ["sses", "xes", "ches", "shes"].iter().any(|end| word.ends_with(end)) => {
            word[..word.len() - 2].to_owned()
        }
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}
