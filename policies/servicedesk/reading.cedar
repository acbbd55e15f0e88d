// The agent reads only what the employee that it works for could read.

@id("read-own-tickets")
permit (principal in Team::"servicedesk", action == Action::"get_ticket", resource)
when { resource.requester == context.delegator };

@id("search-as-the-employee")
permit (principal in Team::"servicedesk", action == Action::"search_kb", resource)
when { context.delegator in resource.readers };

// A URL can carry data out, so the hosts are a list.
@id("fetch-from-vendors")
permit (principal in Team::"servicedesk", action == Action::"fetch_page", resource)
when { resource in [Host::"vendor.example", Host::"printers.example"] };

@id("use-the-model")
permit (principal in Team::"servicedesk", action == Action::"llm", resource);
