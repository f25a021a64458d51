//! Makes time-based one-time codes, as RFC 6238 defines them.

use std::time::Duration;

use ring::hmac;
use url::Url;

use crate::support::secret::Secret;

const BASE32: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
/// A code with less time left could expire before the form that it is typed into is sent.
const SHORTEST_LIFE: Duration = Duration::from_secs(3);

pub(super) struct Totp {
    /// The seed in base32, as it was written.
    pub seed: Secret,
    key: hmac::Key,
    digits: u32,
    period: u64,
}

impl Totp {
    /// Reads base32 in any case and grouping, or an `otpauth://totp/` URI. An error never quotes
    /// the text.
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let uri = Url::parse(text.trim()).ok().filter(|uri| uri.scheme() == "otpauth");
        let is_timed = |uri: &Url| uri.host_str().is_some_and(|it| it.eq_ignore_ascii_case("totp"));
        if !uri.as_ref().is_none_or(is_timed) {
            return Err("its URI does not begin with otpauth://totp/");
        }
        let parameter = |name: &str| {
            let (_, value) =
                uri.as_ref()?.query_pairs().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            Some(value.into_owned())
        };
        let number = |name, usual| parameter(name).map_or(Some(usual), |it| it.parse::<u32>().ok());
        let seed = match uri {
            Some(_) => parameter("secret").ok_or("its URI has no `secret`")?,
            None => text.to_owned(),
        };
        let algorithm = parameter("algorithm").map(|name| name.to_uppercase().replace('-', ""));
        let algorithm = match algorithm.as_deref() {
            None | Some("SHA1") => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            Some("SHA256") => hmac::HMAC_SHA256,
            Some("SHA512") => hmac::HMAC_SHA512,
            Some(_) => return Err("its `algorithm` is not SHA1, SHA256 or SHA512"),
        };
        let bytes = decode_base32(&seed)
            .ok_or("it is neither base32 (A to Z, 2 to 7) nor an otpauth URI")?;
        Ok(Self {
            seed: Secret::new(seed),
            key: hmac::Key::new(algorithm, &bytes),
            digits: number("digits", 6)
                .filter(|it| (6..=9).contains(it))
                .ok_or("its `digits` is not 6 to 9")?,
            period: number("period", 30)
                .filter(|it| *it > 0)
                .ok_or("its `period` is not a number of seconds")?
                .into(),
        })
    }

    /// `time` counts from 1970.
    pub(super) fn code_at(&self, time: Duration) -> Secret {
        let tag = hmac::sign(&self.key, &(time.as_secs() / self.period).to_be_bytes());
        let tag = tag.as_ref();
        let offset = usize::from(tag[tag.len() - 1] & 0xf);
        let number =
            tag[offset..offset + 4].iter().fold(0, |sum, byte| (sum << 8) | u32::from(*byte));
        let code = (number & 0x7fff_ffff) % 10_u32.pow(self.digits);
        Secret::new(format!("{code:0width$}", width = self.digits as usize))
    }

    /// Returns how long to wait for the next code, if the one at `time` is about to expire.
    pub(super) fn wait_at(&self, time: Duration) -> Duration {
        let left = Duration::from_secs((time.as_secs() / self.period + 1) * self.period) - time;
        let needed = SHORTEST_LIFE.min(Duration::from_secs(self.period) / 2);
        if left < needed { left } else { Duration::ZERO }
    }
}

/// Bits that do not fill a last byte are dropped, as authenticator apps drop them.
fn decode_base32(text: &str) -> Option<Vec<u8>> {
    let letters: String = text.chars().filter(|c| !c.is_whitespace() && *c != '-').collect();
    let mut bytes = Vec::new();
    let (mut buffer, mut bits) = (0_usize, 0);
    for letter in letters.trim_end_matches('=').bytes() {
        let value = BASE32.iter().position(|known| *known == letter.to_ascii_uppercase())?;
        buffer = ((buffer << 5) | value) & 0xffff;
        bits += 5;
        if bits >= 8 {
            bits -= 8;
            bytes.push((buffer >> bits) as u8);
        }
    }
    (!bytes.is_empty()).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base32(bytes: &[u8]) -> String {
        let bits: Vec<u8> =
            bytes.iter().flat_map(|byte| (0..8).rev().map(move |it| (byte >> it) & 1)).collect();
        let letter = |five: &[u8]| {
            let value = five.iter().fold(0, |sum, bit| sum * 2 + bit) << (5 - five.len());
            char::from(BASE32[usize::from(value)])
        };
        bits.chunks(5).map(letter).collect()
    }

    /// These are in appendix B of the RFC.
    #[test]
    fn the_codes_are_those_of_the_standard() {
        for (algorithm, length, codes) in [
            ("SHA1", 20, ["94287082", "07081804", "65353130"]),
            ("sha256", 32, ["46119246", "68084774", "77737706"]),
            ("SHA512", 64, ["90693936", "25091201", "47863826"]),
        ] {
            let seed = base32(&b"1234567890".repeat(7)[..length]);
            let uri = format!(
                "otpauth://totp/A%20B:c@d.test?secret={seed}&digits=8&algorithm={algorithm}"
            );
            let totp = Totp::parse(&uri).unwrap();
            let times = [59, 1_111_111_109, 20_000_000_000].map(Duration::from_secs);
            assert_eq!(times.map(|time| totp.code_at(time)), codes.map(Secret::new));
        }
    }

    #[test]
    fn a_seed_is_read_as_people_paste_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let bytes: Vec<u8> = (0..random.usize(1..40)).map(|_| random.u8(..)).collect();
            let letters: Vec<char> = base32(&bytes).to_lowercase().chars().collect();
            let groups: Vec<_> = letters.chunks(4).map(String::from_iter).collect();
            let pasted = groups.join(random.choice([" ", "-", "\u{a0}", ""]).unwrap());
            assert_eq!(
                decode_base32(&format!(" {pasted}{}\n", "=".repeat(random.usize(..7)))),
                Some(bytes)
            );
        }
        for wrong in [
            "",
            "ABC1",
            "otpauth://hotp/a?secret=ABCD",
            "otpauth://totp/a",
            "otpauth://totp/a?secret=ABCD&period=0",
        ] {
            assert!(Totp::parse(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_code_that_is_about_to_expire_is_waited_out() {
        let totp = Totp::parse("JBSWY3DPEHPK3PXP").unwrap();
        let waits = [30, 56, 58].map(|time| totp.wait_at(Duration::from_secs(time)).as_secs());
        assert_eq!(waits, [0, 0, 2]);
    }
}
