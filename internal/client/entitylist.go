package client

import (
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/remit-pdp/remit/internal/canon"
	"github.com/remit-pdp/remit/internal/diag"
	"github.com/remit-pdp/remit/internal/yamlfile"
)

// EntityList is entities that someone wrote, ready for PutEntities. It remembers where each came from.
type EntityList struct {
	JSON   string // Cedar's format, one entity a line
	at     diag.Position
	places []diag.Position // by line of JSON
}

// ParseEntityList reads a list in Cedar's entity format, or one entity. A uid or a parent may be
// written Type::"id", and empty attrs and parents may be left out.
func ParseEntityList(node yamlfile.Node) EntityList {
	list := EntityList{at: node.At()}
	if node.IsNull() {
		node.Errorf("expected a list of entities, found nothing")
		return list
	}
	var lines []string
	for _, member := range node.OneOrList() {
		lines = append(lines, entityValue(member).JSON())
		list.places = append(list.places, member.At())
	}
	list.JSON = "[" + strings.Join(lines, ",\n") + "]"
	return list
}

func entityValue(node yamlfile.Node) canon.Value {
	if !node.IsMap() {
		node.Errorf("expected an entity, with uid, attrs and parents")
		return canon.Value{}
	}
	parents := canon.Value{Kind: canon.Array}
	for _, parent := range node.Child("parents").List() {
		parents.Items = append(parents.Items, uidValue(parent))
	}
	entity := node.Value().With("parents", parents)
	if uid := node.Child("uid"); uid.IsScalar() {
		entity = entity.With("uid", uidValue(uid))
	}
	if !node.Child("attrs").Present() {
		entity = entity.With("attrs", canon.Value{Kind: canon.Object})
	}
	return entity
}

func uidValue(node yamlfile.Node) canon.Value {
	if !node.IsScalar() {
		return node.Value()
	}
	uid, err := ParseEntity(node.String(), "")
	if err != nil {
		node.Errorf("%v", err)
	}
	return canon.Value{Kind: canon.Object}.
		With("type", canon.Value{Kind: canon.String, Text: uid.GetType()}).
		With("id", canon.Value{Kind: canon.String, Text: uid.GetId()})
}

var problemLine = regexp.MustCompile(`^(?:entities_json: )?entities_json:([0-9]+)(?::[0-9]+)?: (.*)`)

// Locate turns PutEntities' complaints about the list into a diag.List with the places that people
// wrote. It returns any other error as it is.
func (l EntityList) Locate(err error) error {
	message := status.Convert(err).Message()
	if status.Code(err) != codes.InvalidArgument || !strings.HasPrefix(message, "entities_json") {
		return err
	}
	var problems diag.List
	for _, line := range strings.Split(message, "\n") {
		if match := problemLine.FindStringSubmatch(line); match != nil {
			problems.Errorf(l.place(match[1]), "%s", match[2])
		} else if hint, ok := strings.CutPrefix(line, "hint: "); ok && len(problems) > 0 {
			problems[len(problems)-1].Hint = hint
		} else if !strings.HasPrefix(line, " ") { // An excerpt would quote JSON that nobody wrote.
			problems.Errorf(l.at, "%s", strings.TrimPrefix(line, "entities_json: "))
		}
	}
	return problems
}

func (l EntityList) place(line string) diag.Position {
	if n, _ := strconv.Atoi(line); n >= 1 && n <= len(l.places) {
		return l.places[n-1]
	}
	return l.at
}
