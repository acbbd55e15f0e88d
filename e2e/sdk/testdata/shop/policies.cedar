@id("all")
permit (principal, action, resource);

@id("confirm")
@tier("T2")
forbid (principal, action == Action::"pay", resource)
when { context.tainted || context.input.amount.greaterThan(decimal("60.0")) };
