// The account comes from the ticket. The tool's class, C4, makes the employee confirm every reset.

@id("reset-own-password")
permit (principal in Team::"servicedesk", action == Action::"reset_password", resource)
when { resource.requester == context.delegator && context.derived.account.owner == context.delegator };

// Without this the call would be denied too, but nobody would hear of it.
@id("somebody-elses-reset")
@message("Only the employee's own password can be reset, through a ticket of their own.")
@notify("analysts")
forbid (principal, action == Action::"reset_password", resource)
unless { resource.requester == context.delegator && context.derived.account.owner == context.delegator };

// A plain forbid cannot be approved away.
@id("no-privileged-resets")
@message("An analyst must reset a privileged account. They have been told.")
@notify("analysts")
forbid (principal, action == Action::"reset_password", resource)
when { context.derived.account.privileged };
