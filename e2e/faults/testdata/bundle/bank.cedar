@id("anyone")
permit (principal, action in [Action::"pay", Action::"wire", Action::"book"], resource);

@id("frozen")
forbid (principal, action == Action::"pay", resource) when { resource.frozen };

@id("olga")
permit (principal == User::"olga", action == Action::"remit:approve", resource);
