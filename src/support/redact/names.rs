//! Recognises the names of fields that hold credentials.

/// A field with exactly one of these names is a secret, whatever its value looks like.
const WHOLE_NAMES: [&str; 7] =
    ["password", "passwd", "token", "secret", "apikey", "accesstoken", "refreshtoken"];
const PASSWORD_ENDINGS: [&str; 5] = ["password", "passwd", "pwd", "passphrase", "passcode"];
const OTHER_ENDINGS: [&str; 18] = [
    "token",
    "secret",
    "jwt",
    "otp",
    "credential",
    "credentials",
    "recoverycodes",
    "backupcodes",
    "authorization",
    "apikey",
    "accesskey",
    "authkey",
    "encryptionkey",
    "privatekey",
    "secretkey",
    "sessionkey",
    "signingkey",
    "sessionid",
];
/// These name pagination cursors, which are not secret.
const CURSOR_ENDINGS: [&str; 5] =
    ["pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken"];
/// These may follow a credential's name, as in `password_confirmation`.
const QUALIFIERS: [&str; 7] =
    ["confirmation", "confirm", "again", "repeat", "hash", "digest", "value"];

/// Drops case and punctuation, so that `api_key`, `apiKey` and `API key` are one name.
pub(super) fn normalized(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_whole_name(name: &str) -> bool {
    WHOLE_NAMES.contains(&normalized(name).as_str())
}

/// The end of a name says what the value is: `sessionToken` is a token, and `token_type` is not.
fn ends_in(name: &str, endings: &[&str]) -> bool {
    let normalized = normalized(name);
    let stem = normalized.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = QUALIFIERS.iter().find_map(|word| stem.strip_suffix(word)).unwrap_or(stem);
    endings.iter().any(|ending| stem.ends_with(ending))
}

pub(crate) fn is_password_name(name: &str) -> bool {
    ends_in(name, &PASSWORD_ENDINGS)
}

/// Returns true for the name of a token against cross-site request forgery.
pub(crate) fn is_csrf_name(name: &str) -> bool {
    let name = normalized(name);
    ["csrf", "xsrf", "antiforgery", "requestverification", "wpnonce"]
        .iter()
        .any(|it| name.contains(it))
}

pub(super) fn is_credential_name(name: &str) -> bool {
    is_password_name(name) || (ends_in(name, &OTHER_ENDINGS) && !ends_in(name, &CURSOR_ENDINGS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_name_decides() {
        let credentials = "sessionToken client_secret csrfmiddlewaretoken X-Api-Key password2 \
                           new_password_confirmation AWS_SECRET_ACCESS_KEY passwordHash";
        let ordinary = "token_type max_tokens secretary password_changed_at nextPageToken key \
                        sortKey Password-hint value id secrets";
        credentials.split(' ').for_each(|name| assert!(is_credential_name(name), "{name}"));
        ordinary.split(' ').for_each(|name| assert!(!is_credential_name(name), "{name}"));
    }
}
