package scenario

import (
	"math"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/amount"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/ident"
	"github.com/remit-pdp/remit/internal/yamlfile"
)

func parseTenant(node yamlfile.Node) string {
	name := node.String()
	if err := ident.CheckTenant(name); err != nil && node.IsScalar() {
		node.Errorf("%v", err)
	}
	return name
}

// parseEntity reads Type::"id", {type, id}, or a bare ID if a type is implied. Absent is nil.
func parseEntity(node yamlfile.Node, impliedType string) *remitv1.EntityRef {
	if node.IsMap() && impliedType == "" && node.Child("path_env").Present() {
		return parsePathVariable(node)
	}
	if node.IsMap() {
		fields := node.Fields("type", "id")
		return &remitv1.EntityRef{Type: fields.Need("type").String(), Id: fields.Need("id").String()}
	}
	entity, err := client.ParseEntity(node.String(), impliedType)
	if err != nil && node.IsScalar() {
		node.Errorf("%v", err)
	}
	return entity
}

func parseEntities(node yamlfile.Node) []*remitv1.EntityRef {
	var entities []*remitv1.EntityRef
	for _, member := range node.OneOrList() {
		entities = append(entities, parseEntity(member, ""))
	}
	return entities
}

func parseAmounts(node yamlfile.Node) map[string]string {
	amounts := map[string]string{}
	for _, pair := range node.Pairs() {
		unit := pair.Key.String()
		if err := amount.CheckUnit(unit); err != nil {
			pair.Key.Errorf("%v", err)
		}
		amounts[unit] = pair.Value.Amount().String()
	}
	return amounts
}

func parseHops(node yamlfile.Node) int32 {
	hops := node.Int()
	if hops < 0 || hops > math.MaxInt32 {
		node.Errorf("%d is not a number of hops", hops)
		return 0
	}
	return int32(hops)
}

func parseTimestamp(node yamlfile.Node) *timestamppb.Timestamp {
	if !node.Present() {
		return nil
	}
	return timestamppb.New(node.Time())
}

func parseDuration(node yamlfile.Node) *durationpb.Duration {
	if !node.Present() {
		return nil
	}
	return durationpb.New(node.Duration())
}
