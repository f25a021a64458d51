// What the agent may do without asking. A forbid denies, a permit allows, and anything else is
// asked. `jev policy COMMAND` shows a command's attributes and the rule that decides it.

@id("deny_sensitive_paths")
forbid (principal, action, resource)
when { resource.exposes_secrets };

// The sandbox keeps a command in the project, and a checkpoint can take back what it does there.
// No checkpoint holds Git's own folder, dependencies or large ignored folders.
@id("allow_sandboxed_commands")
permit (principal, action == Action::"exec", resource)
when { resource.sandboxed }
unless {
  resource.destructive || resource.changes_git || resource.outside_root || resource.touches_sensitive
};

@id("allow_read_only_programs")
permit (principal, action == Action::"exec", resource)
when { resource.read_only && !resource.outside_root && !resource.touches_sensitive };

@id("allow_reads_in_repo")
permit (principal, action == Action::"read", resource)
when { !resource.outside_root };

@id("allow_writes_in_repo")
permit (principal, action == Action::"write", resource)
when { !resource.touches.isEmpty() && !resource.outside_root };
