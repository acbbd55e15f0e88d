package policy

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"
)

// maxClaimValues bounds a token's groups, and the members of any other claim.
const maxClaimValues = 1000

// Identity says which claims of a user's token give the user's groups and attributes.
type Identity struct {
	GroupsClaim string // "" if none does
	GroupType   types.EntityType
	Attributes  map[string]string // the claim for each attribute of User
}

// AddsToUsers reports whether a token can say anything of its user.
func (i Identity) AddsToUsers() bool { return i.GroupsClaim != "" || len(i.Attributes) > 0 }

// Claims is what a verified token says of its user. It adds to what is stored, and is never changed.
type Claims struct {
	user  types.Entity
	named map[types.EntityUID]bool // the entities that it refers to, which exist even if they are not stored
}

// CanBeIn reports whether the schema lets an entity of one type be, or be below, one of another.
func (s *Set) CanBeIn(member, group types.EntityType) bool {
	return s.schema.types[member] != nil && s.schema.canBeIn(member, group)
}

// UserCanBeIn reports whether the schema lets an entity of a type be a User's parent.
func (s *Set) UserCanBeIn(group types.EntityType) bool {
	user := s.schema.types[userType]
	return user != nil && slices.Contains(user.ParentTypes, group)
}

// CheckClaimable says why a token's claim cannot give an attribute of User.
func (s *Set) CheckClaimable(attribute string) error {
	declared, ok := s.schema.resolved.Entities[userType].Shape[types.String(attribute)]
	if !ok {
		return fmt.Errorf("the schema gives User no attribute %q", attribute)
	}
	t := declared.Type
	if set, isSet := t.(resolved.SetType); isSet {
		t = set.Element
	}
	switch t.(type) {
	case resolved.StringType, resolved.LongType, resolved.BoolType, resolved.EntityType:
		return nil
	}
	return fmt.Errorf("a claim can give a String, a Long, a Bool, an entity or a set of those, and %q is none of them", attribute)
}

// ReadClaims turns a token's claims into the user's groups and attributes. claim returns one as JSON has it, or nil.
// A claim that is there and cannot be read is an error, since leaving it out could lift a forbid.
func (s *Set) ReadClaims(identity Identity, user string, claim func(name string) any) (*Claims, error) {
	entity := types.Entity{UID: types.NewEntityUID(userType, types.String(user))}
	if identity.GroupsClaim != "" && claim(identity.GroupsClaim) != nil {
		groups, ok := claimValue(claim(identity.GroupsClaim), resolved.SetType{Element: resolved.EntityType(identity.GroupType)})
		if !ok {
			return nil, fmt.Errorf("its claim %s is not a list of at most %d names", identity.GroupsClaim, maxClaimValues)
		}
		entity.Parents = types.NewEntityUIDSet(entitiesIn(groups)...)
	}
	attributes := types.RecordMap{}
	for name, claimName := range identity.Attributes {
		if claim(claimName) == nil {
			continue
		}
		t := s.schema.resolved.Entities[userType].Shape[types.String(name)].Type
		value, ok := claimValue(claim(claimName), t)
		if !ok || !s.schema.fits(value, t) {
			return nil, fmt.Errorf("its claim %s does not fit User's attribute %s, which is a %s", claimName, name, typeName(t))
		}
		attributes[types.String(name)] = value
	}
	entity.Attributes = types.NewRecord(attributes)
	return newClaims(entity), nil
}

func claimValue(claim any, t resolved.IsType) (types.Value, bool) {
	text, isText := claim.(string)
	switch t := t.(type) {
	case resolved.StringType:
		return types.String(text), isText
	case resolved.EntityType:
		return types.NewEntityUID(types.EntityType(t), types.String(text)), isText
	case resolved.BoolType:
		truth, ok := claim.(bool)
		return types.Boolean(truth), ok
	case resolved.LongType:
		const largestExact = 1 << 53
		number, ok := claim.(float64)
		return types.Long(number), ok && number == math.Trunc(number) && math.Abs(number) < largestExact
	case resolved.SetType:
		return claimSet(claim, t.Element)
	}
	return nil, false
}

// claimSet also takes a single value, as providers send for a list of one.
func claimSet(claim any, element resolved.IsType) (types.Value, bool) {
	list, isList := claim.([]any)
	if !isList {
		list = []any{claim}
	}
	if len(list) > maxClaimValues {
		return nil, false
	}
	values := make([]types.Value, len(list))
	for i, member := range list {
		value, ok := claimValue(member, element)
		if !ok {
			return nil, false
		}
		values[i] = value
	}
	return types.NewSet(values...), true
}

func newClaims(user types.Entity) *Claims {
	named := map[types.EntityUID]bool{}
	for parent := range user.Parents.All() {
		named[parent] = true
	}
	for value := range user.Attributes.Values() {
		for _, uid := range entitiesIn(value) {
			named[uid] = !uid.IsZero()
		}
	}
	return &Claims{user: user, named: named}
}

// Encode spells the claims as an entity in Cedar's JSON. Equal claims are spelt alike.
func (c *Claims) Encode() []byte { return EncodeEntity(c.user) }

// DecodeClaims undoes Encode.
func DecodeClaims(data []byte) (*Claims, error) {
	user, err := DecodeEntity(data)
	return newClaims(user), err
}

// Groups returns the user's groups, in order.
func (c *Claims) Groups() []types.EntityUID {
	return slices.SortedFunc(c.user.Parents.All(), compareUIDs)
}

// AddClaims lets a token add to its user. Call it before the world has been asked for any entity.
func (w *World) AddClaims(claims *Claims) { w.claims = claims }

// withoutClaims returns a world of the same entities that no token adds to.
func (w *World) withoutClaims() *World { return w.set.World(string(w.tenant.ID), w.source) }

// WithSource returns a world with the same claims and another source.
func (w *World) WithSource(source Source) *World {
	other := w.set.World(string(w.tenant.ID), source)
	other.claims = w.claims
	return other
}

// addTo returns an entity with what the claims say of it. Where both give an attribute, the stored one counts.
func (c *Claims) addTo(stored types.Entity, found bool) (types.Entity, bool) {
	switch {
	case stored.UID != c.user.UID:
		return stored, found || c.named[stored.UID]
	case !found:
		return c.user, true
	}
	attributes := types.RecordMap{}
	maps.Insert(attributes, c.user.Attributes.All())
	maps.Insert(attributes, stored.Attributes.All())
	stored.Attributes = types.NewRecord(attributes)
	stored.Parents = types.NewEntityUIDSet(append(stored.Parents.Slice(), c.user.Parents.Slice()...)...)
	return stored, true
}

// Knows reports whether the world has all that the claims say, without them.
func (w *World) Knows(claims *Claims) bool {
	user := w.find(claims.user.UID)
	for name := range claims.user.Attributes.Keys() {
		if _, has := user.entity.Attributes.Get(name); !has {
			return false
		}
	}
	for group := range claims.user.Parents.All() {
		if !w.isIn(claims.user.UID, group) {
			return false
		}
	}
	return user.found
}

// Has reports whether an entity exists.
func (w *World) Has(uid types.EntityUID) bool { return w.find(uid).found }

// Within reports whether an entity is one of the groups, or is in one.
func (w *World) Within(uid types.EntityUID, groups []types.EntityUID) bool {
	return w.within(uid, groups, nil)
}
