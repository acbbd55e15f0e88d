package console

import (
	"net/url"
	"slices"
)

// place is a page that the navigation leads to.
type place struct {
	name, path  string
	templates   []string // the pages on which it is the current one
	forWatchers bool     // only operators and auditors may use it
	keepsTenant bool     // its link names the tenant in view
	tabs        []place  // the pages under the same heading, itself first
}

var places = []place{
	{name: "Approvals", templates: []string{"approval"}, tabs: []place{
		{name: "Requests", templates: []string{"inbox"}},
		{name: "In force", path: "in-force", templates: []string{"in-force"}},
	}},
	{name: "Grants", path: "grants", templates: []string{"grant"}, tabs: []place{
		{name: "Grants", path: "grants", templates: []string{"grants"}},
		{name: "Profiles", path: "profiles", templates: []string{"profiles"}, forWatchers: true},
	}},
	{name: "Activity", path: "activity", templates: []string{"activity", "call", "run"}, forWatchers: true},
	{name: "Usage", path: "usage", templates: []string{"usage"}, forWatchers: true},
	{name: "Bundles", path: "bundles", templates: []string{"bundles", "bundle"}, forWatchers: true},
	{name: "Emergency", path: "emergency", templates: []string{"emergency"}, keepsTenant: true},
}

// navigation is the links that a person may use: the headings, and the pages beside the one that is shown.
type navigation struct {
	Sections, Tabs []navigationLink
}

type navigationLink struct {
	Name, URL string
	Current   bool
}

func (p place) shows(template string) bool {
	return slices.Contains(p.templates, template) || slices.ContainsFunc(p.tabs, func(tab place) bool { return tab.shows(template) })
}

func (v *visit) navigation(template string) navigation {
	found := navigation{Sections: v.linksTo(places, template)}
	for _, section := range places {
		tabs := v.linksTo(section.tabs, template)
		if len(tabs) > 1 && slices.ContainsFunc(tabs, func(tab navigationLink) bool { return tab.Current }) {
			found.Tabs = tabs
		}
	}
	return found
}

func (v *visit) linksTo(places []place, template string) (links []navigationLink) {
	for _, p := range places {
		if p.forWatchers && !v.me.Watcher() {
			continue
		}
		address := v.link(p.path)
		if tenant := v.tenantInView(); p.keepsTenant && tenant != "" {
			address += "?tenant=" + url.QueryEscape(tenant)
		}
		links = append(links, navigationLink{p.name, address, p.shows(template)})
	}
	return links
}
