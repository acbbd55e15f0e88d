package state

import (
	"iter"
	"slices"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// The index of grants has a key for each field by which a grant can be found: the section, the field's letter and
// value, and the grant's serial. A grant starts in the live section, and the sweeper moves it once it has ended, so
// that a list of live grants does not step over a month of ended ones. The index narrows a search and gives counts.
// Whether a grant is listed is always read from the grant itself.
const (
	liveSection  = grantIndexPrefix + "l"
	endedSection = grantIndexPrefix + "e"

	byNothing = "*"
	// These say how many keys of a section are read at a time. A list across tenants takes few from each.
	firstIndexChunk = 8
	maxIndexChunk   = 512
)

func indexField(letter string, values ...string) string {
	field := []byte(letter)
	for _, value := range values {
		field = withField(field, value)
	}
	return string(field)
}

func byLabel(label string) string           { return indexField("l", label) }
func byParent(parentID string) string       { return indexField("p", parentID) }
func byUser(user string) string             { return indexField("u", user) }
func bySubject(subject string) string       { return indexField("s", subject) }
func byTopmost(user, subject string) string { return indexField("t", user, subject) }

func indexFields(g *record.Grant, topmost bool) []string {
	fields := []string{byNothing, byUser(g.User), bySubject(g.Subject)}
	if g.Label != "" {
		fields = append(fields, byLabel(g.Label))
	}
	if g.ParentId != "" {
		fields = append(fields, byParent(g.ParentId))
	}
	if topmost {
		fields = append(fields, byTopmost(g.User, g.Subject))
	}
	return fields
}

func indexKey(section, field, grantID string) []byte {
	return join(section, field, ident.SerialOf(grantID))
}

// GrantFilter selects grants. A field that is empty selects all.
type GrantFilter struct {
	Label    string
	ParentID string
	User     string
	Subject  string
	// Topmost leaves out each grant whose parent has the same subject.
	Topmost      bool
	IncludeEnded bool
	Direction    Direction
}

// field picks the part of the index that is likely to hold the fewest grants.
func (f GrantFilter) field() string {
	switch {
	case f.Label != "":
		return byLabel(f.Label)
	case f.ParentID != "":
		return byParent(f.ParentID)
	case f.Topmost && f.User != "" && f.Subject != "":
		return byTopmost(f.User, f.Subject)
	case f.User != "":
		return byUser(f.User)
	case f.Subject != "":
		return bySubject(f.Subject)
	}
	return byNothing
}

// IsIndexed reports whether one part of the index has just the grants that the filter selects.
func (f GrantFilter) IsIndexed() bool {
	given := slices.DeleteFunc([]string{f.Label, f.ParentID, f.User, f.Subject}, func(value string) bool { return value == "" })
	return f.IncludeEnded && !f.Topmost && len(given) <= 1
}

func (f GrantFilter) selects(chain grant.Chain, now int64) bool {
	leaf := chain.Leaf()
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	switch {
	case f.Topmost && len(chain) > 1 && chain[len(chain)-2].Subject == leaf.Subject:
		return false
	case !f.IncludeEnded && chain.Ended(now):
		return false
	}
	return matches(f.Label, leaf.Label) && matches(f.ParentID, leaf.ParentId) && matches(f.User, leaf.User) && matches(f.Subject, leaf.Subject)
}

// List yields the position of each grant that it looks at, with its chain if the filter selects it, and with nil if not.
func (g Grants) List(filter GrantFilter, after string) iter.Seq2[string, grant.Chain] {
	return func(yield func(string, grant.Chain) bool) {
		position := after
		for chunk := firstIndexChunk; ; chunk = min(4*chunk, maxIndexChunk) {
			serials := g.nextIndexed(filter, position, chunk)
			for _, serial := range serials {
				if !yield(serial, g.selected(filter, serial)) {
					return
				}
			}
			if len(serials) < chunk {
				return
			}
			position = convert.Last(serials)
		}
	}
}

// CountIndexed counts, up to a number, the grants of a filter for which IsIndexed holds. It reads none of them.
func (g Grants) CountIndexed(filter GrantFilter, most int) int {
	return len(g.nextIndexed(filter, "", most))
}

func (g Grants) selected(filter GrantFilter, serial string) grant.Chain {
	leaf := g.bySerial(serial)
	if leaf == nil {
		return nil
	}
	chain := g.Chain(leaf.Id)
	if chain == nil || !filter.selects(chain, g.s.Now) {
		return nil
	}
	return chain
}

// nextIndexed returns the serials of the next grants that the index has for a filter.
func (g Grants) nextIndexed(filter GrantFilter, after string, most int) []string {
	sections := []string{liveSection}
	if filter.IncludeEnded {
		sections = append(sections, endedSection)
	}
	var serials []string
	for _, section := range sections {
		prefix := section + filter.field()
		if len(prefix)+len(after) > store.MaxKeySize {
			return nil // No grant has so long a field.
		}
		enough := len(serials) + most
		for serial := range g.s.list(listing{space: g.s.Tenant, prefix: prefix, after: after, newestFirst: filter.Direction == NewestFirst}) {
			serials = append(serials, serial)
			if len(serials) == enough {
				break
			}
		}
	}
	slices.Sort(serials)
	if filter.Direction == NewestFirst {
		slices.Reverse(serials)
	}
	return serials[:min(len(serials), most)]
}

// endOf is when a grant itself ends. It may end sooner through an ancestor.
func endOf(g *record.Grant) int64 {
	if g.Revoked {
		return min(g.UpdatedAt, g.ExpiresAt)
	}
	return g.ExpiresAt
}

func (g GrantWriter) index(added *record.Grant, topmost bool) {
	w := g.w
	section := endedSection
	if w.Now < endOf(added) && !added.Revoked {
		section = liveSection
		w.reschedule(w.Tenant, idKey(grantIndexPrefix, added.Id), never, endOf(added))
	}
	for _, field := range indexFields(added, topmost) {
		w.put(w.Tenant, indexKey(section, field, added.Id), nil)
	}
}

// reindex follows a revision. Of the indexed fields only the label can change, and only while the grant is live.
func (g GrantWriter) reindex(current, next *record.Grant) {
	w := g.w
	w.reschedule(w.Tenant, idKey(grantIndexPrefix, next.Id), endOf(current), endOf(next))
	if current.Label == next.Label {
		return
	}
	w.delete(w.Tenant, indexKey(liveSection, byLabel(current.Label), next.Id))
	if next.Label != "" {
		w.put(w.Tenant, indexKey(liveSection, byLabel(next.Label), next.Id), nil)
	}
}

// indexAsEnded moves the keys of a grant whose end has come.
func (g GrantWriter) indexAsEnded(serial string) {
	w := g.w
	ended := g.bySerial(serial)
	if ended == nil {
		return
	}
	for _, field := range indexFields(ended.Grant, true) {
		live := indexKey(liveSection, field, ended.Id)
		if w.get(w.Tenant, live) != nil {
			w.delete(w.Tenant, live)
			w.put(w.Tenant, indexKey(endedSection, field, ended.Id), nil)
		}
	}
}

func (g GrantWriter) unindex(removed *record.Grant) {
	for _, field := range indexFields(removed, true) {
		g.w.delete(g.w.Tenant, indexKey(liveSection, field, removed.Id))
		g.w.delete(g.w.Tenant, indexKey(endedSection, field, removed.Id))
	}
}
