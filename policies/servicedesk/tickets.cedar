@id("work-on-own-tickets")
permit (
  principal in Team::"servicedesk",
  action in [Action::"add_ticket_comment", Action::"create_change_request"],
  resource
)
when { resource.requester == context.delegator };

@id("approved-links-only")
@message("A comment may link only to acme.example, globex.example and vendor.example.")
forbid (principal, action == Action::"add_ticket_comment", resource)
unless { ["acme.example", "globex.example", "vendor.example"].containsAll(context.scan.link_domains) };

// Markup can hold a link that has no domain, such as javascript: or data:.
@id("plain-comments-only")
@message("A comment must be plain text, with no HTML or Markdown links.")
forbid (principal, action == Action::"add_ticket_comment", resource)
when { context.scan.markup };

// A forbid with @tier means "not without this approval".
@id("emergency-change")
@tier("T4")
@message("An emergency change needs an analyst and a change manager.")
forbid (principal, action == Action::"create_change_request", resource)
when { context.input.emergency };
