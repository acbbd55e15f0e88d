@id("owner")
permit (principal, action, resource)
when { resource.owner == principal };

@id("team-views")
permit (principal, action == Action::"view", resource)
when { resource has team && principal in resource.team };

@id("archived")
forbid (principal, action == Action::"edit", resource)
when { resource has status && resource.status == "archived" };

@id("contractors-share-privately")
forbid (principal, action == Action::"share", resource)
when { principal has contractor && principal.contractor }
unless { context has public && !context.public };
