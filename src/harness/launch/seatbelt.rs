//! The sandbox on macOS: a Seatbelt profile for `sandbox-exec`. If several rules match an
//! operation, the last one applies.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::rules::{Access, Rules};
use super::shell::SHELL;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const BASE: &str = include_str!("seatbelt.sb");
const ANY_NETWORK: &str = "(allow network-bind network-inbound (local ip))\n\
    (allow network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\"))\n\
    (allow mach-lookup (global-name \"com.apple.SystemConfiguration.configd\"))\n";

/// Fails inside another sandbox, and if this system cannot read the profile.
pub(super) fn probe() -> Result<()> {
    let words = arguments(&Rules::default(), Path::new("/var/empty"), false);
    let mut command = Command::new(PROGRAM);
    command.args(&words[1..]).args([SHELL, "-c", ":"]).stdin(Stdio::null());
    let output = command.output().context("cannot start sandbox-exec")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// Paths are passed as parameters, so that no name can be read as a rule.
pub(super) fn arguments(rules: &Rules, temp: &Path, has_network: bool) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut words = vec![OsString::from(PROGRAM)];
    let mut add = |verdict: &str, filter: &str, path: &Path| {
        let name = format!("P{}", words.len());
        profile.push_str(&format!("({verdict} ({filter} (param \"{name}\")))\n"));
        words.push(joined(&format!("-D{name}="), path));
    };
    add("allow file-write* network-bind network-inbound network-outbound", "subpath", temp);
    for (path, access) in &rules.0 {
        let verdict = match access {
            Access::Write => "allow file-write*",
            Access::Read => "deny file-write*",
            Access::Hidden => "deny file-read* file-write*",
        };
        add(verdict, "subpath", path);
    }
    rules.fixed_folders().into_iter().for_each(|it| add("deny file-write-unlink", "literal", it));
    profile.extend(has_network.then_some(ANY_NETWORK));
    words.extend(["-p", &profile, "--", "/usr/bin/env", "JEV_SANDBOX=1"].map(OsString::from));
    words.push(joined("TMPDIR=", temp));
    words
}

fn joined(start: &str, path: &Path) -> OsString {
    let mut word = OsString::from(start);
    word.push(path);
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restrictions_follow_what_they_restrict_and_paths_stay_out_of_the_profile() {
        let odd = "/w/a\") (allow default";
        let rules = Rules([(odd.into(), Access::Hidden), ("/w".into(), Access::Write)].into());
        let words = arguments(&rules, Path::new("/t"), false);
        let words: Vec<_> = words.iter().map(|word| word.to_str().unwrap()).collect();
        assert_eq!(words[1..6], ["-DP1=/t", "-DP2=/w", &format!("-DP3={odd}"), "-DP4=/w", "-p"]);
        let added: Vec<_> = words[6].strip_prefix(BASE).unwrap().lines().skip(1).collect();
        let expected = [
            r#"(allow file-write* (subpath (param "P2")))"#,
            r#"(deny file-read* file-write* (subpath (param "P3")))"#,
            r#"(deny file-write-unlink (literal (param "P4")))"#,
        ];
        assert_eq!(added, expected);
        assert_eq!(words[6].matches('(').count(), words[6].matches(')').count());
    }
}
