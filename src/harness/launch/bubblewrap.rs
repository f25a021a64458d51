//! The sandbox on Linux. Each command gets mounts and processes of its own from bubblewrap, inside
//! one network namespace that an idle process holds open for the session.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};

use super::rules::{Access, Rules};
use super::shell::SHELL;
use crate::harness::workspace::SpecialPaths;
use crate::support::sync::lock;

const TEMP: &str = "/tmp";
/// Services keep their sockets in these, so a command gets empty ones in their place.
const REPLACED: [&str; 2] = [TEMP, "/run"];
/// This script prints its process id and waits for a line. If its input closes instead, we were
/// killed, so it removes the temporary folder.
const HOLD: &str = r#"echo $$; read -r _ || command -p rm -rf "$0""#;
/// Root keeps what it needs to work on the files of other owners. None of these capabilities can
/// remove a mount.
const KEPT_BY_ROOT: [&str; 4] =
    ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_NET_BIND_SERVICE"];

pub(super) struct Bubblewrap {
    program: PathBuf,
    /// Root needs no user namespace, and inside one it could not write other owners' files.
    has_user_namespace: bool,
    holder: Mutex<Child>,
    /// The words that run a program in the session's network. This is absent if the session uses
    /// the machine's network.
    enter: Option<Vec<OsString>>,
}

impl Bubblewrap {
    pub(super) fn start(
        special_paths: &SpecialPaths,
        temp: &Path,
        has_network: bool,
    ) -> Result<Self> {
        let find = |name: &str, package: &str| {
            special_paths
                .system_program(name)
                .with_context(|| format!("{name} is missing; install {package}"))
        };
        let program = find("bwrap", "bubblewrap")?;
        let nsenter = find("nsenter", "util-linux")?;
        let attempt = |has_user_namespace: bool| {
            let (holder, id) = hold(&program, temp, has_user_namespace)?;
            let user: &[&str] =
                if has_user_namespace { &["--user", "--preserve-credentials"] } else { &[] };
            let flags = user.iter().copied().chain(["--net", "--target", &id]).map(OsString::from);
            let enter = [nsenter.clone().into()].into_iter().chain(flags).collect();
            let program = program.clone();
            let holder = Mutex::new(holder);
            let enter = (!has_network).then_some(enter);
            let started = Self { program, has_user_namespace, holder, enter };
            started.probe(temp).map(|()| started)
        };
        if crate::support::process::is_root() {
            attempt(false).or_else(|_| attempt(true))
        } else {
            attempt(true)
        }
    }

    fn probe(&self, temp: &Path) -> Result<()> {
        let words = self.arguments(&Rules::default(), temp, Path::new("/"))?;
        let mut command = Command::new(&words[0]);
        let output =
            command.args(&words[1..]).args([SHELL, "-c", ":"]).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }

    pub(super) fn enter_network(&self) -> Result<Option<Vec<OsString>>> {
        // If the holder has ended, another process may have its id by now.
        ensure!(lock(&self.holder).try_wait()?.is_none(), "the sandbox has ended; start jev again");
        Ok(self.enter.clone())
    }

    pub(super) fn arguments(
        &self,
        rules: &Rules,
        temp: &Path,
        folder: &Path,
    ) -> Result<Vec<OsString>> {
        let mut words = self.enter_network()?.unwrap_or_default();
        words.push(self.program.clone().into());
        let mut add = |flags: &str, paths: &[&Path]| {
            words.extend(
                flags.split(' ').map(OsString::from).chain(paths.iter().map(OsString::from)),
            );
        };
        add("--unshare-pid --unshare-ipc --cap-drop ALL", &[]);
        if self.has_user_namespace {
            add("--unshare-user", &[]);
        } else {
            KEPT_BY_ROOT.iter().for_each(|name| add(&format!("--cap-add {name}"), &[]));
        }
        // `--new-session` is not used, so the command stays in the process group that we signal. It
        // still cannot type into our terminal, because `/dev/tty` is replaced.
        add(
            "--ro-bind / / --proc /proc --dev /dev --dev-bind /dev/null /dev/tty --tmpfs /run",
            &[],
        );
        add("--bind", &[temp, Path::new(TEMP)]);
        let mut mounts: BTreeMap<_, _> = rules.0.clone();
        mounts.extend(rules.fixed_folders().into_iter().map(|it| (it.to_owned(), Access::Write)));
        mounts.extend(sockets(rules).into_iter().map(|path| (path, Access::Hidden)));
        let mut hidden: Option<&Path> = None;
        for (path, access) in &mounts {
            if hidden.is_some_and(|above| path.starts_with(above)) {
                continue;
            }
            match access {
                Access::Write => add("--bind-try", &[path, path]),
                Access::Read => add("--ro-bind-try", &[path, path]),
                Access::Hidden if !is_in_view(rules, path) => {}
                Access::Hidden if path.is_dir() => {
                    add("--tmpfs", &[path]);
                    add("--remount-ro", &[path]);
                    hidden = Some(path);
                }
                Access::Hidden => add("--ro-bind /dev/null", &[path]),
            }
        }
        add(&format!("--setenv TMPDIR {TEMP} --setenv JEV_SANDBOX 1 --chdir"), &[folder]);
        add("--", &[]);
        Ok(words)
    }
}

impl Drop for Bubblewrap {
    fn drop(&mut self) {
        let mut holder = lock(&self.holder);
        let _ = holder.stdin.as_ref().map(|mut input| writeln!(input));
        let _ = holder.wait();
    }
}

/// Starts the process that holds the session's network, and returns it with its id.
fn hold(program: &Path, temp: &Path, has_user_namespace: bool) -> Result<(Child, String)> {
    let mut command = Command::new(program);
    command.args(has_user_namespace.then_some("--unshare-user"));
    command.args(["--unshare-net", "--dev-bind", "/", "/", SHELL, "-c", HOLD]).arg(temp);
    command.env_clear().current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C at the terminal must not reach it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn().context("cannot start bwrap")?;
    let mut id = String::new();
    BufReader::new(child.stdout.take().context("bwrap has no output")?).read_line(&mut id)?;
    if id.is_empty() {
        bail!("{}", String::from_utf8_lossy(&child.wait_with_output()?.stderr).trim());
    }
    Ok((child, id.trim().to_owned()))
}

fn is_replaced(path: &Path) -> bool {
    REPLACED.iter().any(|folder| path.starts_with(folder))
}

/// Returns true if a command would see the machine's own file at `path` when that path has no rule.
fn is_in_view(rules: &Rules, path: &Path) -> bool {
    !is_replaced(path) || path.parent().is_some_and(|parent| rules.at(parent).is_some())
}

/// Returns the sockets that services listen on. A read-only mount would not stop a command from
/// asking a service, such as Docker, to act for it.
fn sockets(rules: &Rules) -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table
        .lines()
        .filter_map(|line| Path::new(&line[line.find(" /")? + 1..]).canonicalize().ok());
    paths.filter(|path| is_in_view(rules, path)).collect()
}

/// Returns the paths of `named` that are in the machine's temporary folder and not in the
/// session's.
pub(super) fn to_show(named: &[PathBuf], temp: &Path) -> Vec<PathBuf> {
    let is_only_outside = |path: &&PathBuf| {
        let inside = path.strip_prefix(TEMP);
        inside.is_ok_and(|it| (path.is_file() || path.is_dir()) && !temp.join(it).exists())
    };
    named.iter().filter(is_only_outside).cloned().collect()
}

/// Returns what a command must still see in the replaced folders: the folders around the project,
/// and around the home and the programs that the environment names.
pub(super) fn surroundings(special_paths: &SpecialPaths) -> Vec<PathBuf> {
    let values: Vec<_> = std::env::vars_os().map(|(_, value)| value).collect();
    let named = values.iter().flat_map(std::env::split_paths).filter(|path| path.starts_with(TEMP));
    let named =
        named.chain([special_paths.workspace.root().to_owned()]).flat_map(|it| it.canonicalize());
    let tops =
        named.filter(|it| it.starts_with(TEMP)).map(|it| it.iter().take(3).collect::<PathBuf>());
    let path = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&path).filter(|folder| folder.starts_with("/run"));
    let programs = programs.filter_map(|folder| Some(folder.parent()?.to_owned()));
    let folders = tops.chain(programs).filter(|it| it.is_dir() && it.iter().count() > 2);
    let resolver = Path::new("/etc/resolv.conf").canonicalize().ok().filter(|it| is_replaced(it));
    folders.chain(resolver).collect()
}
