//! Dates and times, in the spellings that people use.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use regex::Regex;

use super::vocabulary::Words;
use crate::qa::model::observation::{Control, FieldKind};

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"(\d\d?)(?:[:.](\d\d))?(?::(\d\d))? ?(?:([ap])\.?m\.?)?";
    Regex::new(&format!(r"(?:^|,? at |,? |(?<digit>\d)t)(?:{clock}|(noon|midnight))$"))
        .expect("the pattern is fixed")
});
static FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:(?:yyyy|mm|dd)([-/.])(?:mm|dd)[-/.](?:yyyy|yy|dd)|hh:mm(?::ss)?)\b")
        .expect("the pattern is fixed")
});

/// A date, a time, or both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Moment {
    pub date: Option<Date>,
    pub time: Option<Time>,
}

impl Moment {
    /// Reads a text that is nothing else. `is_day_first` decides a date such as 03/04/2027.
    pub(crate) fn parse(text: &str, is_day_first: bool) -> Option<Self> {
        let text = text.trim().to_lowercase().replace(['\u{202f}', '\u{a0}'], " ");
        if let Some(date) = date(&text, is_day_first) {
            return Some(Self { date: Some(date), time: None });
        }
        let (before, time) = time_at_end(&text)?;
        let date = if before.is_empty() { None } else { Some(date(before, is_day_first)?) };
        Some(Self { date, time: Some(time) })
    }

    /// Returns the value that an `<input>` of this type takes.
    pub(crate) fn as_input_value(self, input_type: &str) -> Option<String> {
        let clock = |time: Time| {
            time.strftime(if time.second() == 0 { "%H:%M" } else { "%H:%M:%S" }).to_string()
        };
        match (input_type, self.date, self.time) {
            ("date", Some(date), None) => Some(date.to_string()),
            ("time", None, Some(time)) => Some(clock(time)),
            ("datetime-local", Some(date), Some(time)) => Some(format!("{date}T{}", clock(time))),
            _ => None,
        }
    }

    /// Returns the digits or the letter to type into the section for this unit.
    pub(crate) fn section(self, unit: &str, has_meridiem: bool) -> Option<String> {
        let of_date = |format| self.date.map(|date| date.strftime(format).to_string());
        let of_time = |format| self.time.map(|time| time.strftime(format).to_string());
        match unit {
            "year" => of_date("%Y"),
            "month" => of_date("%m"),
            "day" => of_date("%d"),
            "hour" => of_time(if has_meridiem { "%I" } else { "%H" }),
            "minute" => of_time("%M"),
            "second" => of_time("%S"),
            "meridiem" => of_time("%p").map(|letters| letters[..1].to_owned()),
            _ => None,
        }
    }
}

/// Returns the text in the format that a hint such as `DD.MM.YYYY` shows, if it shows one.
pub(crate) fn in_format_of(hint: &str, text: &str) -> Option<String> {
    let shown = FORMAT.find(hint)?.as_str().to_lowercase();
    let moment = Moment::parse(text, shown.starts_with("dd"))?;
    let is_clock = shown.starts_with("hh");
    let units = [("yyyy", "%Y"), ("yy", "%y"), ("dd", "%d"), ("hh", "%H"), ("ss", "%S")];
    let format = shown.replace("mm", if is_clock { "%M" } else { "%m" });
    let format = units.iter().fold(format, |format, (unit, code)| format.replace(unit, code));
    match (moment.date, moment.time) {
        (Some(date), None) if !is_clock => Some(date.strftime(&format).to_string()),
        (None, Some(time)) if is_clock => Some(time.strftime(&format).to_string()),
        _ => None,
    }
}

impl Control {
    /// Returns `date` or `time` if the control's type, format or label says that it takes one.
    pub(crate) fn moment_kind(&self) -> Option<&'static str> {
        let field = self.field.clone().unwrap_or_default();
        let said = [&self.name, &self.text, &self.near, &field.placeholder, &field.name, &field.id];
        let said = said.map(|text| text.to_lowercase()).join(" ");
        let says =
            |words| said.split(|it: char| !it.is_alphabetic()).any(|it| Words(words).has(it));
        match field.input_type.as_str() {
            "date" | "datetime-local" => Some("date"),
            "time" => Some("time"),
            _ if says("date datepicker day dob birthday yyyy deadline") => Some("date"),
            _ => says("time hh").then_some("time"),
        }
    }

    /// Returns true if a date or a time for this control is more than text.
    pub(crate) fn takes_moments(&self) -> bool {
        let is_select = self.field.as_ref().is_some_and(|it| it.kind == FieldKind::Select);
        let is_time_list = is_select && self.moment_kind() != Some("date");
        !is_time_list
            && (self.moment_kind().is_some() || self.role == "combobox" || self.field.is_none())
    }
}

/// Returns the number of the month that a word names or abbreviates.
pub(crate) fn month_named(word: &str) -> Option<i8> {
    (1..).zip(MONTHS.split(' ')).find(|(_, name)| abbreviates(word, name)).map(|(month, _)| month)
}

pub(crate) fn is_weekday(word: &str) -> bool {
    WEEKDAYS.split(' ').any(|name| abbreviates(word, name))
}

fn abbreviates(word: &str, name: &str) -> bool {
    word.len() >= 3 && name.starts_with(word)
}

fn time_at_end(text: &str) -> Option<(&str, Time)> {
    let found = TIME.captures(text)?;
    let start = found.name("digit").map_or(found.get(0)?.start(), |digit| digit.end());
    let number = |index| found.get(index).and_then(|it| it.as_str().parse::<i8>().ok());
    let hour = match (found.get(6).map(|it| it.as_str()), found.get(5).map(|it| it.as_str())) {
        (Some(word), _) => 12 * i8::from(word == "noon"),
        (_, Some(half)) => {
            number(2).filter(|hour| (1..=12).contains(hour))? % 12 + 12 * i8::from(half == "p")
        }
        // A bare number, or one with a decimal point, is no time.
        _ => number(2).filter(|_| text[start..].contains(':'))?,
    };
    let time = Time::new(hour, number(3).unwrap_or(0), number(4).unwrap_or(0), 0).ok()?;
    Some((&text[..start], time))
}

fn date(text: &str, is_day_first: bool) -> Option<Date> {
    let words = text.split([' ', ',', '/', '.', '-']);
    let words: Vec<_> =
        words.filter(|word| !["", "the", "of"].contains(word) && !is_weekday(word)).collect();
    let [first, second, third] = words[..] else { return None };
    let number = |word: &str| {
        let suffix = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
        suffix.unwrap_or(word).parse::<i8>().ok()
    };
    let date = |year: &str, month: &str, day: &str| {
        let year = year.parse().ok().filter(|_| year.len() == 4)?;
        Date::new(year, month_named(month).or_else(|| number(month))?, number(day)?).ok()
    };
    let month_first = date(third, first, second);
    let day_first = date(third, second, first);
    // Those who write dates with dots put the day first.
    let prefers_day = is_day_first || text.contains('.');
    let in_order = if prefers_day { day_first.or(month_first) } else { month_first.or(day_first) };
    in_order.or_else(|| date(first, second, third))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, input_type: &str) -> Option<String> {
        Moment::parse(text, false)?.as_input_value(input_type)
    }

    #[test]
    fn every_usual_spelling_of_a_moment_gives_that_moment() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..300 {
            let date = Date::new(random.i16(1900..2100), random.i8(1..=12), random.i8(1..=28));
            let moment = date.unwrap().at(random.i8(0..24), random.i8(0..60), 0, 0);
            let read = |format, input_type| value(&moment.strftime(format).to_string(), input_type);
            let expected = |format| Some(moment.strftime(format).to_string());
            for format in
                ["%F", "%m/%d/%Y", "%-d.%-m.%Y", "%B %-d, %Y", "%-d %b %Y", "%A, %b. %-d %Y"]
            {
                assert_eq!(read(format, "date"), expected("%F"), "{format}");
            }
            for format in ["%H:%M", "%-I:%M %p", "%-I.%M%P", "%H:%M:%S"] {
                assert_eq!(read(format, "time"), expected("%H:%M"), "{format}");
            }
            for format in ["%FT%H:%M", "%F %H:%M", "%B %-d, %Y at %-I:%M %p"] {
                assert_eq!(read(format, "datetime-local"), expected("%FT%H:%M"), "{format}");
            }
        }
        assert_eq!(value("the 3rd of March 2027", "date").unwrap(), "2027-03-03");
        assert_eq!(value("26/04/2027", "date").unwrap(), "2027-04-26");
        assert_eq!(value("noon", "time").unwrap(), "12:00");
        assert_eq!(value("12 a.m.", "time").unwrap(), "00:00");
    }

    #[test]
    fn other_texts_are_no_moment() {
        for text in ["", "7", "1.25", "02/30/2027", "1/2/27", "13 pm", "25:00", "Room 3:15", "May"]
        {
            assert_eq!(Moment::parse(text, false), None, "{text}");
        }
    }

    #[test]
    fn a_fields_own_format_decides() {
        assert_eq!(in_format_of("DD.MM.YYYY", "April 26, 2027").unwrap(), "26.04.2027");
        assert_eq!(in_format_of("dd/mm/yyyy", "03/04/2027").unwrap(), "03/04/2027");
        assert_eq!(in_format_of("Time (HH:mm)", "3 pm").unwrap(), "15:00");
        assert_eq!(in_format_of("Pick a day", "2027-04-26"), None);
    }
}
