// What the agent may do without asking. A forbid denies, a permit allows, and anything else is
// asked. `jev policy COMMAND` shows a command's attributes and the rule that decides it.

@id("deny_sensitive_paths")
forbid (principal, action, resource)
when { resource.touches_sensitive };

@id("deny_destructive")
forbid (principal, action == Action::"exec", resource)
when { resource.destructive };

@id("deny_script_egress_outside_deploy")
forbid (principal, action == Action::"exec", resource)
when { resource.script_egress && context.task_scope != "deploy" };

@id("allow_read_only_programs")
permit (principal, action == Action::"exec", resource)
when { resource.read_only && !resource.outside_root };

@id("allow_tests")
permit (principal, action == Action::"exec", resource)
when { resource.is_test && !resource.outside_root };

@id("allow_reads_in_repo")
permit (principal, action == Action::"read", resource)
when { !resource.outside_root };

// Git runs what its hooks and settings name, so a write there is as good as a command.
@id("allow_writes_in_repo")
permit (principal, action == Action::"write", resource)
when { !resource.touches.isEmpty() && !resource.outside_root && !resource.touches_git };
