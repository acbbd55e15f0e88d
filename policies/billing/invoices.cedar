// An agent of the billing team works only on the invoices of the person that it acts for.

@id("read-own-customers")
permit (principal in Team::"billing", action == Action::"get_invoice", resource)
when { resource.owner == context.delegator };

@id("refund-own-customers")
permit (principal in Team::"billing", action == Action::"refund", resource)
when { resource.owner == context.delegator };

// A forbid with @tier means "not without this approval".
@id("large-refund")
@tier("T3")
@message("Refunds over 100 need an operator.")
forbid (principal, action == Action::"refund", resource)
when { context.input.amount.greaterThan(decimal("100.0")) };
