//! Tells from a file's metadata whether it has changed, without reading it.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

/// Returns bytes that differ after every write, because no program can set a file's change time.
pub(crate) fn stamp(found: &Metadata) -> Vec<u8> {
    let since = changed_at(found).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    [since.as_nanos() as u64, found.len(), inode(found)].map(u64::to_le_bytes).concat()
}

/// Returns true if the file's last change was so long before `scan` that a later write must get
/// another stamp. File systems count time in steps.
pub(crate) fn has_reliable_stamp(found: &Metadata, scan: SystemTime) -> bool {
    let time = changed_at(found);
    let is_coarse =
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
    time + Duration::from_millis(if is_coarse { 2_100 } else { 25 }) < scan
}

#[cfg(unix)]
pub(crate) fn changed_at(found: &Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
}

#[cfg(not(unix))]
pub(crate) fn changed_at(found: &Metadata) -> SystemTime {
    found.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

#[cfg(unix)]
fn inode(found: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(found)
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}
