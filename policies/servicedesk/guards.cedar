// These name classes of tools, so they also hold for a tool that is added later.

@id("business-hours")
@message("The service desk changes and fetches nothing outside business hours.")
forbid (principal, action in [Action::"remit:write", Action::"remit:C2"], resource)
unless {
  Calendar::"desk".weekdays.contains(context.local.weekday) &&
  context.local.hour >= Calendar::"desk".opens &&
  context.local.hour < Calendar::"desk".closes
};

@id("write-after-untrusted-content")
@tier("T2")
@message("The agent has read outside content, so the employee must confirm what it writes.")
forbid (principal, action in Action::"remit:write", resource)
when { context.tainted };
