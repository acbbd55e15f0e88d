// An export is judged once for each invoice and once for each member of the alias.
// Every one of them must be allowed.

@id("export-own-customers")
permit (principal in Team::"billing", action == Action::"export_invoices", resource is Invoice)
when { context.role == "source" && resource.owner == context.delegator };

@id("export-to-recipients")
permit (principal in Team::"billing", action == Action::"export_invoices", resource is Recipient)
when { context.role == "destination" };

// A plain forbid cannot be approved away.
@id("no-outside-recipients")
@message("Invoices can be exported only to people inside the company.")
forbid (principal, action == Action::"export_invoices", resource is Recipient)
unless { resource.internal };
