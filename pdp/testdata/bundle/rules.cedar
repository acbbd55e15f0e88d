@id("invoices")
permit (principal in Team::"agents", action in [Action::"get_invoice", Action::"refund"], resource)
when { context.delegator in resource.team };

@id("others")
permit (principal in Team::"agents", action in [Action::"export", Action::"read_file", Action::"llm", Action::"fetch", Action::"reset", Action::"wipe"], resource);

@id("open-tickets")
permit (principal in Team::"agents", action == Action::"comment", resource) when { resource.open };

@id("small-amounts")
permit (principal in Team::"agents", action == Action::"calc", resource)
when { if context.input has amount then context.input.amount.lessThanOrEqual(decimal("100.0")) else true };

@id("overflows")
forbid (principal, action == Action::"calc", resource)
when { context.input has count && context.input.count * 2 == 18014398509481986 };

@id("no-admin")
forbid (principal, action == Action::"calc", resource)
when { context.input has role && context.input.role == "admin" };

@id("planner-never-refunds")
forbid (principal == Agent::"planner", action == Action::"refund", resource);

@id("large-refund")
@tier("T3")
forbid (principal, action == Action::"refund", resource)
when { context.input.amount.greaterThan(decimal("500.0")) };

@id("tainted-writes")
@tier("T2")
forbid (principal, action in Action::"remit:write", resource) when { context.tainted };

@id("operators")
permit (principal in Team::"operators", action == Action::"remit:approve", resource);

@id("owners")
permit (principal in Team::"owners", action == Action::"remit:approve_as_owner", resource);
