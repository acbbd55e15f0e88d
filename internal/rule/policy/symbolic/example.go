package symbolic

import (
	"cmp"
	"math/big"
	"net/netip"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// example gives real values to what a reading relies on, and usual ones to everything else.
type example struct {
	*Reading
	model *logic.Model // with real texts

	named    []types.EntityUID        // the entities that have come up, in order
	required map[types.EntityUID]bool // those that must be stored even if they have nothing to say
	parents  map[types.EntityUID][]types.EntityUID
	imposed  map[types.EntityUID]types.RecordMap // attributes that the formula does not speak of
	absent   []types.EntityUID                   // made up to be missing
	used     map[string]bool
}

// Requests returns some requests that may meet the goal, the likeliest first. It is for a reading that has no lemmas.
func (r *Reading) Requests() []Request {
	if !r.spellTexts() {
		return nil
	}
	x := &example{
		Reading:  r,
		required: map[types.EntityUID]bool{},
		parents:  map[types.EntityUID][]types.EntityUID{},
		imposed:  map[types.EntityUID]types.RecordMap{},
		used:     map[string]bool{},
	}
	x.model = logic.NewModel(x.usualValue)
	spelt := func(t term) logic.Value {
		if t.Sort == logic.Text {
			return logic.Value{Text: r.classOf(t).text}
		}
		return r.model.Value(t)
	}
	for _, t := range r.reasons {
		if t.Op == logic.Apply {
			x.model.Set(logic.Point(t, spelt), spelt(t))
		}
	}
	for _, c := range r.classes {
		x.used[c.text] = true
	}
	// Building an example makes terms again, which must not add to the question.
	r.isFrozen = true
	defer func() { r.isFrozen = false }()
	requests := r.describe(x)
	world := x.world()
	for i := range requests {
		requests[i].World = world
	}
	return requests
}

func (x *example) usualValue(application term) logic.Value {
	if usual, has := x.usual[application.Name]; has {
		return usual
	}
	if application.Sort != logic.Text {
		return logic.Zero(application)
	}
	h := cmp.Or(x.hints[application.Name], &hint{stem: "text"})
	names := h.names()
	isFit := func(text string) bool { return h.accepts == nil || h.accepts(text) }
	// An attribute on which nothing relies may as well repeat a text, which also ends a chain of entities that name others.
	i := slices.IndexFunc(names, func(text string) bool { return isFit(text) && (len(application.Args) > 0 || !x.used[text]) })
	if len(names) == 0 {
		return logic.Value{Text: "text"}
	}
	text := names[max(i, 0)]
	x.used[text] = true
	return logic.Value{Text: text}
}

func (x *example) text(t term) string { return x.model.Value(t).Text }

func (x *example) uid(e entity) types.EntityUID {
	uid := types.NewEntityUID(e.kind, types.String(x.text(e.id)))
	x.note(uid)
	return uid
}

func (x *example) note(uid types.EntityUID) {
	if !slices.Contains(x.named, uid) {
		x.named = append(x.named, uid)
	}
}

func (x *example) require(uid types.EntityUID) {
	x.required[uid] = true
	x.note(uid)
}

func (x *example) value(v value) types.Value {
	switch v := v.(type) {
	case scalar:
		return scalarValue(v.kind, x.model.Value(v.term))
	case entity:
		return x.uid(v)
	case address:
		bytes := make([]byte, 4)
		if x.model.Holds(v.isV6) {
			bytes = make([]byte, 16)
		}
		number := new(big.Int).Mod(x.model.Value(v.number).Int, powerOfTwo(8*len(bytes)))
		ip, _ := netip.AddrFromSlice(number.FillBytes(bytes))
		return types.IPAddr(netip.PrefixFrom(ip, int(x.model.Value(v.prefix).Int.Int64())))
	case set:
		var members []types.Value
		for _, one := range x.members(v) {
			members = append(members, x.value(one))
		}
		return types.NewSet(members...)
	case record:
		fields := types.RecordMap{}
		for _, name := range v.names {
			if present, attribute := v.field(name); x.model.Holds(present) {
				fields[types.String(name)] = x.value(attribute)
			}
		}
		return types.NewRecord(fields)
	}
	return types.False
}

func scalarValue(of kind, v logic.Value) types.Value {
	switch of {
	case boolKind:
		return types.Boolean(v.Bool)
	case stringKind:
		return types.String(v.Text)
	case decimalKind:
		number, _ := types.ParseDecimal(new(big.Rat).SetFrac(v.Int, big.NewInt(decimalScale)).FloatString(4)) // It fits in 64 bits.
		return number
	case datetimeKind:
		return types.NewDatetimeFromMillis(v.Int.Int64())
	case durationKind:
		return types.NewDurationFromMillis(v.Int.Int64())
	}
	return types.Long(v.Int.Int64())
}

// members gives an unknown set only the members on which the reading relies.
func (x *example) members(all set) (members []value) {
	for _, m := range all.members {
		if x.model.Holds(m.when) {
			members = append(members, m.value)
		}
	}
	for _, p := range all.parts {
		for _, test := range x.reasons {
			if test.Name == p.name && x.model.Holds(test) && x.model.Holds(p.when) && x.areEqual(p.args, test.Args[:len(p.args)]) {
				members = append(members, x.sets.values[test])
			}
		}
	}
	return members
}

func (x *example) areEqual(a, b []term) bool {
	return slices.EqualFunc(a, b, func(s, t term) bool { return x.model.Value(s).Key(s.Sort) == x.model.Value(t).Key(t.Sort) })
}

func sortedUIDs(uids []types.EntityUID) []types.EntityUID {
	slices.SortFunc(uids, func(a, b types.EntityUID) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID)) })
	return slices.Compact(uids)
}

func (x *example) world() World {
	for _, t := range x.reasons {
		if e, isAbout := x.about[t]; isAbout {
			x.uid(e)
		}
		if edge, isEdge := x.ancestry.edges[t]; isEdge && x.model.Holds(t) && !x.isOwedToOneBundle(edge) {
			below := x.uid(edge[0])
			x.parents[below] = append(x.parents[below], x.uid(edge[1]))
		}
	}
	w := World{Tenant: x.text(x.tenant.id), Stored: make([][]types.Entity, len(x.sides))}
	tenant := x.classOf(x.tenant.id)
	w.IsAboutTenant = tenant != nil && tenant.literal != nil
	for i := 0; i < len(x.named); i++ {
		uid := x.named[i]
		if slices.Contains(x.absent, uid) || !x.model.Holds(x.isStored(x.entityOf(uid))) {
			w.Missing = append(w.Missing, uid)
			continue
		}
		for j, s := range x.sides {
			if stored, isNeeded := x.stored(s, uid); isNeeded {
				w.Stored[j] = append(w.Stored[j], stored)
			}
		}
	}
	return w
}

// isOwedToOneBundle reports whether an entity is below a group only through a parent that one bundle's own entities have.
func (x *example) isOwedToOneBundle(edge [2]entity) bool {
	return slices.ContainsFunc(x.reasons, func(t term) bool { return x.ancestry.edges[t] == edge && !x.model.Holds(t) })
}

// stored returns an entity as the tenant has it, in the form that one bundle's schema asks for.
func (x *example) stored(s *side, uid types.EntityUID) (_ types.Entity, isNeeded bool) {
	t := s.types[uid.Type]
	_, isShared := s.shared[uid]
	if t == nil || t.IDs != nil || isShared {
		return types.Entity{}, false
	}
	e := x.entityOf(uid)
	attributes := types.RecordMap{}
	for _, name := range s.unknownRecord(place{}, t.Shape).names {
		if _, isMadeUp := t.MadeUp[types.String(name)]; isMadeUp {
			continue
		}
		if imposed, has := x.imposed[uid][types.String(name)]; has {
			attributes[types.String(name)] = imposed
		} else if present, v := x.storedAttribute(s, e, name); x.model.Holds(present) {
			attributes[types.String(name)] = x.value(v)
		}
	}
	if t.Storable {
		x.addGap(s, e)
	}
	isUndeclared := func(parent types.EntityUID) bool { return !slices.Contains(t.above, parent.Type) }
	parents := slices.DeleteFunc(slices.Clone(x.parents[uid]), isUndeclared)
	stored := types.Entity{UID: uid, Attributes: types.NewRecord(attributes), Parents: types.NewEntityUIDSet(parents...), Tags: x.tags(s, e)}
	saysSomething := len(attributes)+len(parents)+stored.Tags.Len() > 0
	isLookedUp := !t.isBare() || x.required[uid]
	return stored, saysSomething || isLookedUp && t.Kind == contract.Entity && !x.model.Holds(s.isImplied(e))
}

// storedAttribute takes the last bundle's word where it has one, so that both bundles see the same entity.
func (x *example) storedAttribute(s *side, e entity, name string) (present term, v value) {
	if last := x.sides[len(x.sides)-1]; last.types[e.kind] != nil {
		if _, isDeclared := last.types[e.kind].Shape[types.String(name)]; isDeclared {
			s = last
		}
	}
	return s.unknownField(storedPlace(e), name, s.types[e.kind].Shape[types.String(name)])
}

func (x *example) tags(s *side, e entity) types.Record {
	tags := types.RecordMap{}
	for _, t := range x.reasons {
		isOwn := t.Name == tagFunction(storedPlace(e)) && x.text(t.Args[0]) == x.text(e.id)
		if isOwn && s.types[e.kind].Tags != nil && x.model.Holds(t) {
			_, v := s.unknownTag(e, storedPlace(e), t.Args[1])
			tags[types.String(x.text(t.Args[1]))] = x.value(v)
		}
	}
	return types.NewRecord(tags)
}

// addGap gives an entity a parent that is not stored, if the reading relies on its having one.
func (x *example) addGap(s *side, e entity) {
	above := s.types[e.kind].above
	i := slices.IndexFunc(above, func(name types.EntityType) bool {
		return s.types[name].Storable && s.types[name].Kind == contract.Entity
	})
	if i < 0 || !x.model.Holds(s.hasGapAbove(e, nil, false)) {
		return
	}
	uid, missing := x.uid(e), types.NewEntityUID(above[i], "missing")
	x.parents[uid] = append(x.parents[uid], missing)
	x.absent = append(x.absent, missing)
	x.note(missing)
}

// impose makes one entity the only member of another.
func (x *example) impose(s *side, group types.EntityUID, attribute string, member types.EntityUID) {
	var v types.Value = member
	if _, isSet := s.types[group.Type].Shape[types.String(attribute)].Type.(resolved.SetType); isSet {
		v = types.NewSet(member)
	}
	x.imposed[group] = types.RecordMap{types.String(attribute): v}
	x.require(member)
}
