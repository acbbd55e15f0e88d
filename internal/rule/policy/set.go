// Package policy is all of Remit's Cedar: schemas, policies, entities and their evaluation.
//
// [Compile] turns a bundle's files into a [Set]. A decision takes a [World], which holds the entities that it has read,
// and a [Call], which goes through Prepare, Resolve, Within, Holds and Decide.
//
// A Set has been validated as a whole, and nothing that goes wrong in an evaluation can make a
// forbid fall silent: an error, an entity that is missing and one that no longer fits the schema
// all deny. No package outside this folder imports cedar-go's experimental packages.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Sources is what a Set is compiled from.
type Sources struct {
	Policies     map[string][]byte // by file name
	Schemas      map[string][]byte // by file name; a name that ends in .json holds the JSON syntax
	EntitiesFile string
	Entities     []byte // entities that every tenant sees; nil if there is no such file
	Contracts    []*contract.Contract
	Timezone     *time.Location // nil means UTC
}

// Set is the validated policies, schema and shared entities of one bundle. It is immutable and
// safe for concurrent use.
type Set struct {
	schema     *schema
	policies   []*Policy
	actions    map[types.EntityUID]*action
	tools      map[string]*Tool
	entities   types.EntityMap // the bundle's, and the actions
	named      namedPaths
	timezone   *time.Location
	conditions conditionCache
	known      knownIDs
}

// Compile reads and validates the sources. It returns nil if it added an error to problems.
func Compile(sources Sources, problems *diag.List) *Set {
	// The schema is read first, so that each policy can be validated as soon as it is parsed and its tree dropped.
	// Syntax errors are still told first.
	var inSyntax, inDeclarations, inPolicies diag.List
	s := &Set{timezone: cmp.Or(sources.Timezone, time.UTC), entities: types.EntityMap{}}
	s.declare(sources, &inDeclarations)
	recent := recentChecks{}
	for p := range parsePolicies(sources.Policies, &inSyntax) {
		s.policies = append(s.policies, p.Policy)
		if s.schema != nil {
			s.addPolicy(p, recent, &inPolicies)
		}
	}
	for first, second := range repeatedIDs(s.policies) {
		inSyntax.Errorf(second.At, "the @id %q is already used at %s", second.ID, first.At).Hint = ownIDHint
	}
	if inSyntax.Err() == nil && inPolicies.Err() == nil {
		s.warnOfUnpermittedTools(&inPolicies)
	}
	found := slices.Concat(inSyntax, inDeclarations, inPolicies)
	*problems = append(*problems, found...)
	if found.Err() != nil {
		return nil
	}
	s.finish()
	return s
}

// declare reads all but the policies. It leaves the schema nil if that has an error.
func (s *Set) declare(sources Sources, problems *diag.List) {
	s.schema = readSchema(sources, problems)
	if s.schema == nil {
		return
	}
	s.addTools(sources.Contracts, problems)
	s.addActions()
	if sources.Entities != nil {
		for _, entity := range s.ParseEntities(sources.EntitiesFile, sources.Entities, problems) {
			s.entities[entity.UID] = entity
		}
	}
}

func (s *Set) addPolicy(p *parsedPolicy, recent recentChecks, problems *diag.List) {
	if s.schema.absent {
		if p.order == 0 {
			problems.Warnf(p.At, "the policies are not validated, because there is no schema and no tool")
		}
		p.testsAction = true
		s.actions[everyAction].add(p.Policy, readsOf(p.test))
		return
	}
	s.validatePolicy(p, recent, problems)
	if !p.Shadow {
		s.named.addPolicy(s.schema, p.test)
	}
}

// finish precomputes what every decision would otherwise repeat.
func (s *Set) finish() {
	for uid, entity := range s.entities {
		s.named.addEntity(s.schema, uid)
		if t := s.schema.types[uid.Type]; t != nil && entity.Parents.Len() > 0 {
			t.hasListedParents = true
		}
	}
	s.named.sort()
	for _, tool := range s.tools {
		tool.enforcedView = sync.OnceValue(tool.newEnforcedView)
		tool.shadowView = newView(tool.action.shadow.reads)
	}
}

// Policies returns every policy, by file name and then by position.
func (s *Set) Policies() []*Policy { return s.policies }

// SchemaText returns the whole schema, the author's and the generated, in Cedar's syntax.
func (s *Set) SchemaText() string { return s.schema.text() }

// HasType reports whether the schema declares an entity type.
func (s *Set) HasType(name string) bool { return s.schema.types[types.EntityType(name)] != nil }

// HasStringAttribute reports whether the schema gives an entity type an attribute of this name that is a String.
func (s *Set) HasStringAttribute(entityType, name string) bool {
	declared := s.schema.types[types.EntityType(entityType)]
	if declared == nil {
		return false
	}
	_, isString := declared.Shape[types.String(name)].Type.(resolved.StringType)
	return isString
}

// Tool returns the tool of that name, or nil.
func (s *Set) Tool(name string) *Tool { return s.tools[name] }

func (s *Set) warnOfUnpermittedTools(problems *diag.List) {
	for _, name := range slices.Sorted(maps.Keys(s.tools)) {
		if tool := s.tools[name]; !tool.action.permitted {
			problems.Warnf(tool.Contract.At, "no policy permits the tool %s, so every call of it is denied", name).
				Hint = "add a policy such as: permit (principal, action == " + tool.action.uid.String() + ", resource);"
		}
	}
}
