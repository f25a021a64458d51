//! Snapshots of the views, and the guards on approvals.
