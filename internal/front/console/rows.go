package console

import (
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const (
	maxRowArguments = 3
	maxRowValue     = 80 // characters
	// rowLeadIn is how much is shown of a long value before the place where it differs from its neighbours'.
	rowLeadIn = 20
	// maxRowResources is how many resources a row names if it has no more. Otherwise it names one less.
	maxRowResources = 3
)

// requestRow is a request in a list, with enough of its arguments to tell it from the others there.
type requestRow struct {
	*remitv1.Approval
	Arguments     []rowArgument
	MoreArguments int
}

type rowArgument struct {
	Key, Value string
}

func requestRows(requests []*remitv1.Approval) []requestRow {
	all := phrase.Each(requests, func(request *remitv1.Approval) []rowArgument { return argumentsOf(parseJSON(request.ArgumentsJson)) })
	rows := make([]requestRow, len(requests))
	for i, request := range requests {
		var others [][]rowArgument
		for j, other := range requests {
			if j != i && other.Tool == request.Tool {
				others = append(others, all[j])
			}
		}
		telling := tellingArguments(all[i], others)
		rows[i] = requestRow{request, telling, len(all[i]) - len(telling)}
	}
	return rows
}

// argumentsOf is sorted by key.
func argumentsOf(object canon.Value) []rowArgument {
	arguments := make([]rowArgument, len(object.Keys))
	for i, key := range object.Keys {
		arguments[i] = rowArgument{Key: key, Value: object.Items[i].JSON()}
	}
	slices.SortFunc(arguments, compareKeys)
	return arguments
}

func compareKeys(a, b rowArgument) int { return strings.Compare(a.Key, b.Key) }

// tellingArguments picks and shortens a call's arguments, preferring those in which other calls of its tool differ.
func tellingArguments(own []rowArgument, others [][]rowArgument) []rowArgument {
	var differing, same []rowArgument
	for _, argument := range own {
		differs, from := differsFrom(argument, others)
		if !differs && len(same) < maxRowArguments {
			same = append(same, excerpt(argument, 0))
		} else if differs {
			differing = append(differing, excerpt(argument, from))
		}
		if len(differing) == maxRowArguments {
			break
		}
	}
	return slices.Concat(differing, same)[:min(len(own), maxRowArguments)]
}

// differsFrom also returns the byte at which the argument parts from the other value that is most like it.
func differsFrom(argument rowArgument, others [][]rowArgument) (differs bool, from int) {
	for _, other := range others {
		value := ""
		if i, found := slices.BinarySearchFunc(other, argument, compareKeys); found {
			value = other[i].Value
		}
		if value == argument.Value {
			continue
		}
		differs = true
		common := 0
		for common < min(len(value), len(argument.Value)) && value[common] == argument.Value[common] {
			common++
		}
		from = max(from, common)
	}
	return differs, from
}

// excerpt shortens an argument so that the byte at from is still in it.
func excerpt(argument rowArgument, from int) rowArgument {
	value := argument.Value
	if len(value) > maxRowValue && from > maxRowValue-rowLeadIn {
		value = "…" + strings.ToValidUTF8(value[from-rowLeadIn:], "")
	}
	return rowArgument{Key: diag.Shorten(argument.Key, maxRowValue), Value: diag.Shorten(value, maxRowValue)}
}

// fewResources is the start of a call's resources.
type fewResources struct {
	Named     []*remitv1.Resource
	More      int
	Uncounted bool // there may be more than More
}

// firstResources is a message that has only the first few of a call's resources.
type firstResources interface {
	GetResources() []*remitv1.Resource
	GetResourceCount() int32
}

// resourcesIn takes all of a call's resources, or a firstResources.
func resourcesIn(source any) fewResources {
	resources, _ := source.([]*remitv1.Resource)
	count := len(resources)
	uncounted := false
	if first, ok := source.(firstResources); ok {
		resources = first.GetResources()
		count = max(len(resources), int(first.GetResourceCount()))
		uncounted = first.GetResourceCount() == 0
	}
	switch {
	case count == 0 || count == 1 && resources[0].Type == "Tool":
		return fewResources{}
	case count <= maxRowResources:
		return fewResources{Named: resources}
	}
	named := resources[:min(len(resources), maxRowResources-1)]
	return fewResources{named, count - len(named), uncounted}
}

// undoText is how to undo a call, with a gap where the reference to its effect is not known.
func undoText(undo string) string { return strings.ReplaceAll(undo, contract.EffectRef, "…") }

func lacksEffectRef(undo string) bool { return strings.Contains(undo, contract.EffectRef) }
