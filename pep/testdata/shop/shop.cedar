@id("pay")
permit (principal, action == Action::"pay", resource);

@id("confirm")
@tier("T2")
forbid (principal, action == Action::"pay", resource)
when { context.tainted || context.input.amount.greaterThan(decimal("60.0")) };
