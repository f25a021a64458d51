//! Decides whether a field's text means the same as what was typed into it.

use std::sync::LazyLock;

use regex::Regex;

/// Matches one number, with an optional sign, currency or short unit.
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:\p{L}{0,3}\p{Sc}\s?|\p{L}{3}\s)?";
    let after = r"(?:\s?[\p{Sc}%°]\p{L}?|\s\p{L}{1,3}\.?)?";
    let digits = r"[0-9][0-9.,'’\s]*?|[.,][0-9]+";
    Regex::new(&format!(r"^(?<sign>[-−])?{before}(?<inner>[-−])?(?<digits>{digits}){after}$"))
        .expect("the pattern is fixed")
});
/// Masks put these between the groups of a phone number, a date or a code.
const SEPARATORS: &str = " -./():+";

/// The kind of control. A rich-text editor may turn typed punctuation into formatting.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextControl {
    Field,
    Editor,
}

/// Returns true if `held` is `typed`, perhaps formatted. An input mask may add punctuation and a
/// dialling code, or change the letter case.
pub(super) fn holds(held: &str, typed: &str, surface: TextControl) -> bool {
    let held = held.trim();
    let typed = typed.trim();
    if held == typed {
        return true;
    }
    if typed.is_empty() {
        return !held.contains(char::is_alphanumeric);
    }
    if let Some(is_same) = is_same_amount(held, typed) {
        return is_same;
    }
    let is_negative = |text: &str| text.starts_with(['-', '−']);
    let keeps_sign = amounts(typed).is_empty() || is_negative(held) == is_negative(typed);
    keeps_sign
        && keeps_letters(held, typed)
        && (surface == TextControl::Editor || keeps_marks(held, typed))
}

/// Returns true if a field changed its text into another number, or cut it short, after it was
/// typed. Other changes, as to a date or an address, cannot be told from formatting.
pub(super) fn contradicts(held: &str, before: &str) -> bool {
    let now = letters(held);
    let then = letters(before);
    match is_same_amount(held.trim(), before.trim()) {
        Some(is_same) => !is_same,
        None => !now.is_empty() && now.len() < then.len() && then.starts_with(&now),
    }
}

/// Returns `None` unless both texts are amounts.
fn is_same_amount(held: &str, typed: &str) -> Option<bool> {
    let mut now = amounts(held);
    let mut given = amounts(typed);
    if now.is_empty() || given.is_empty() {
        return None;
    }
    // The point in a typed 1.250 is a decimal point, so 1250 is another amount.
    if given.len() == 2 && typed.contains('.') && !held.contains(typed) {
        given.retain(|amount| !amount.is_grouped);
    }
    // The comma in 25,000 is a thousands mark, so that is not a typed 25.
    if now.len() == 2 && held.contains(',') && !typed.contains([',', '.']) {
        now.retain(|amount| amount.is_grouped);
    }
    // The zeros of a postcode or a PIN are part of it.
    let is_code = typed.starts_with('0') && typed[1..].starts_with(|it: char| it.is_ascii_digit());
    let unit = |text: &str| letters(text).replace(|it: char| it.is_ascii_digit(), "");
    let is_equal = given.iter().any(|one| now.iter().any(|other| one.value == other.value));
    Some(
        is_equal
            && (!is_code || letters(held).starts_with(&letters(typed)))
            && (unit(typed).is_empty() || unit(typed) == unit(held)),
    )
}

struct Amount {
    /// The sign, the whole part and the fraction, without needless zeros.
    value: (bool, String, String),
    /// Its last mark was read as a thousands mark.
    is_grouped: bool,
}

/// Returns each number that the text could be. "1,250" gives two, since its locale is unknown.
fn amounts(text: &str) -> Vec<Amount> {
    let Some(found) = AMOUNT.captures(text) else { return Vec::new() };
    let is_negative = found.name("sign").or(found.name("inner")).is_some();
    let digits = &found["digits"];
    let amount = |whole: &str, fraction: &str, is_grouped| {
        let groups: Vec<_> = whole.split(|it: char| !it.is_ascii_digit()).collect();
        let is_regular = match &groups[..] {
            [first, middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
                    && last.len() == 3
            }
            _ => true,
        };
        let whole = groups.concat().trim_start_matches('0').to_owned();
        let value = (is_negative, whole, fraction.trim_end_matches('0').to_owned());
        (is_regular && fraction.bytes().all(|it| it.is_ascii_digit()))
            .then_some(Amount { value, is_grouped })
    };
    let decimal = digits.rfind(['.', ',']).and_then(|at| {
        let whole = &digits[..at];
        let mark = &digits[at..=at];
        if whole.contains(mark) { None } else { amount(whole, &digits[at + 1..], false) }
    });
    let has_both_marks = digits.contains('.') && digits.contains(',');
    let grouped = if has_both_marks { None } else { amount(digits, "", true) };
    decimal.into_iter().chain(grouped).collect()
}

fn letters(text: &str) -> String {
    text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

fn keeps_letters(held: &str, typed: &str) -> bool {
    let now = letters(held);
    let given = letters(typed);
    match now.strip_suffix(&given) {
        _ if given.is_empty() => false,
        Some("") => true,
        Some(code) => {
            held.starts_with('+') && code.len() <= 3 && now.bytes().all(|it| it.is_ascii_digit())
        }
        None => false,
    }
}

/// A code may gain or lose separators. Other text must keep each mark, such as an address's `@`.
fn keeps_marks(held: &str, typed: &str) -> bool {
    let is_code = typed.contains(|it: char| it.is_ascii_digit())
        && typed.chars().all(|it| it.is_alphanumeric() || SEPARATORS.contains(it));
    let has_decimal_point = typed.matches('.').count() == 1 && !held.contains(['.', ',']);
    if is_code {
        return !has_decimal_point;
    }
    let plain = |text: &str| {
        let text = text.to_lowercase().replace(['‘', '’'], "'").replace(['“', '”'], "\"");
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let held = plain(held);
    let mut rest = held.chars();
    plain(typed)
        .chars()
        .all(|given| rest.any(|it| it == given || (given == ' ' && "-_".contains(it))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_keeps_the_meaning() {
        for (held, typed) in [
            ("(555) 010-0199", "5550100199"),
            ("555.010.0199", "555-010-0199"),
            ("555 010 019", "555010019"),
            ("+1 555", "555"),
            ("06 12 34 56 78", "0612345678"),
            ("4242 4242 4242 4242", "4242424242424242"),
            ("DE893704", "de89 3704"),
            ("31.01.2030", "31012030"),
            ("12/30", "1230"),
            ("$12.00", "12"),
            ("12", "12.00"),
            ("-$7.50", "-7.5"),
            ("CHF 1'250.00", "1250"),
            ("25 kg", "25"),
            ("1,250", "1250"),
            ("1250", "1,250"),
            ("1.250,00", "1.250"),
            ("12,34,567", "1234567"),
            ("1 000,50 €", "1000.50"),
            ("0.5", ".5"),
            ("AB", "ab"),
            ("my-title", "My title"),
            ("it’s", "it's"),
            ("(___)", ""),
        ] {
            assert!(holds(held, typed, TextControl::Field), "{typed} as {held}");
        }
        assert!(holds("Title", "# Title", TextControl::Editor));
    }

    #[test]
    fn another_value_is_not_formatting() {
        for (held, typed) in [
            ("oldnew", "new"),
            ("ne", "new"),
            ("old", ""),
            ("", "!!"),
            ("15", "5"),
            ("50", "5"),
            ("0.25", "25"),
            ("$2.50", "250"),
            ("0.025", "25"),
            ("1,025", "25"),
            ("25,000", "25"),
            ("1050", "10,50"),
            ("1250", "1.250"),
            ("7", "-7"),
            ("-7", "7"),
            ("2134", "02134"),
            ("25 lb", "25 kg"),
            ("v12", "v1.2"),
            ("annx.test", "ann@x.test"),
            ("OBrien", "O'Brien"),
            ("AnnLee", "Ann Lee"),
            ("C", "C++"),
        ] {
            assert!(!holds(held, typed, TextControl::Field), "{typed} as {held}");
        }
    }

    #[test]
    fn leaving_a_field_may_reword_it_but_not_change_it() {
        assert!(
            contradicts("10", "25") && contradicts("3", "2.5") && contradicts("Ann", "Ann Lee")
        );
        for (held, before) in [
            ("$25.00", "25"),
            ("Jan 2, 2030", "1/2/2030"),
            ("https://x.test", "x.test"),
            ("", "tag"),
        ] {
            assert!(!contradicts(held, before), "{before} as {held}");
        }
    }

    #[test]
    fn an_amount_is_itself_in_any_style_and_no_other_amount() {
        let mut random = fastrand::Rng::with_seed(12);
        let styled = |cents: u64, (group, point): (&str, &str)| {
            let whole = (cents / 100).to_string().into_bytes();
            let groups: Vec<_> = whole.rchunks(3).rev().map(String::from_utf8_lossy).collect();
            format!("{}{point}{:02}", groups.join(group), cents % 100)
        };
        for _ in 0..2000 {
            let most = 10_u64.pow(random.u32(1..10));
            let cents = random.u64(1..most);
            let style = *random.choice(&[(",", "."), (".", ","), (" ", ","), ("", ".")]).unwrap();
            let typed = styled(cents, ("", "."));
            assert!(
                holds(&format!("€{}", styled(cents, style)), &typed, TextControl::Field),
                "{typed}"
            );
            for other in [cents * 10, cents * 100, cents / 10, cents + 1] {
                assert!(
                    !holds(&styled(other, style), &typed, TextControl::Field),
                    "{typed} as {other}"
                );
            }
        }
    }
}
