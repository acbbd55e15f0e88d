package policy

import (
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// namedPaths is the paths that policies single out, which a call on a subtree must not carry off.
type namedPaths struct {
	paths    []string // sorted
	patterns []PathPattern

	withSubcommands map[string]bool // the commands above those that are named
}

// PathPattern is the pattern of a `like` on a path.
type PathPattern struct {
	types.Pattern
	// Tails are the paths to try below a folder. Of each group, the first that matches there is checked.
	Tails [][]string
}

// newPathPattern leaves out a tail that would match under any folder, as with "*.pem": it is as safe after a move as before.
func newPathPattern(pattern types.Pattern) PathPattern {
	const elsewhere = "/\x00/"
	p := PathPattern{Pattern: pattern}
	for rest, more := sampleOf(pattern), true; more; _, rest, more = strings.Cut(rest, "/") {
		group := slices.DeleteFunc([]string{rest, wildcardSample + "/" + rest}, func(tail string) bool {
			return tail == "" || !isCleanPath("/"+tail) || p.Match(types.String(elsewhere+tail))
		})
		p.Tails = append(p.Tails, group)
	}
	return p
}

func (n *namedPaths) addEntity(s *schema, uid types.EntityUID) {
	if t := s.types[uid.Type]; t != nil && t.kind == contract.Path {
		n.addPath(string(uid.ID))
	}
	if t := s.types[uid.Type]; t != nil && t.kind == contract.Shell {
		n.addCommand(string(uid.ID))
	}
}

func (n *namedPaths) addPath(text string) {
	if isCleanPath(text) {
		n.paths = append(n.paths, text)
	}
}

func (n *namedPaths) addPolicy(s *schema, test ast.IsNode) {
	if !s.hasPaths {
		return
	}
	readsPath := attributesOf(test)["path"]
	walk(test, func(node ast.IsNode) bool {
		if uid, ok := literal[types.EntityUID](node); ok {
			n.addEntity(s, uid)
		} else if text, ok := literal[types.String](node); ok && readsPath {
			n.addPath(string(text))
		} else if like, ok := node.(ast.NodeTypeLike); ok && attributesOf(like.Arg)["path"] {
			n.patterns = append(n.patterns, newPathPattern(like.Value))
		}
		return true
	})
}

func (n *namedPaths) sort() {
	slices.Sort(n.paths)
	n.paths = slices.Compact(n.paths)
}

// below returns the named paths under a folder.
func (n *namedPaths) below(folder string) []string {
	prefix := strings.TrimSuffix(folder, "/") + "/"
	var found []string
	for i, _ := slices.BinarySearch(n.paths, prefix); i < len(n.paths) && strings.HasPrefix(n.paths[i], prefix); i++ {
		found = append(found, n.paths[i])
	}
	for _, pattern := range n.patterns {
		found = append(found, pattern.below(prefix)...)
	}
	return found
}

// below returns paths under prefix that match because they are there.
func (p PathPattern) below(prefix string) []string {
	var found []string
	for _, group := range p.Tails {
		for _, tail := range group {
			if p.Match(types.String(prefix + tail)) {
				found = append(found, prefix+tail)
				break
			}
		}
	}
	return found
}

// wildcardSample is what a wildcard stands for in a sample. It reads well in an explanation.
const wildcardSample = "*"

// patternParts returns a pattern in Cedar's JSON form: "Wildcard" and {"Literal": text}.
func patternParts(pattern types.Pattern) []canon.Value {
	text, _ := pattern.MarshalJSON() // a parsed pattern always encodes
	parts, _ := canon.Parse(string(text))
	return parts.Items
}

func sampleOf(pattern types.Pattern) string {
	var sample strings.Builder
	for _, part := range patternParts(pattern) {
		if literal, ok := part.Get("Literal"); ok {
			sample.WriteString(literal.Text)
		} else {
			sample.WriteString(wildcardSample)
		}
	}
	return sample.String()
}

// pathsBelow returns, for each target that is a subtree, the paths in it that a policy or a
// condition names.
func (c *Call) pathsBelow() []Resource {
	var resources []Resource
	done := map[contract.Target]bool{}
	for _, target := range c.targets {
		if !target.Resource.Subtree || done[target] {
			continue
		}
		done[target] = true
		paths := c.tool.set.named.below(target.ID)
		for condition := range c.conditions {
			paths = append(paths, condition.named.below(target.ID)...)
		}
		slices.Sort(paths)
		for _, id := range slices.Compact(paths) {
			uid := targetUID(contract.Target{Resource: target.Resource, ID: id})
			resources = append(resources, Resource{UID: uid, Role: target.Resource.As})
		}
	}
	return resources
}
