package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// MaxListMembers bounds a list that a policy reads: building a Cedar set can be quadratic.
const MaxListMembers = 1000

// valueError is a problem with part of a JSON value. It never quotes the value.
type valueError struct {
	path    canon.Pointer
	problem string
	hint    string
}

func badValue(format string, args ...any) *valueError {
	return &valueError{problem: fmt.Sprintf(format, args...)}
}

func (e *valueError) under(step string) *valueError {
	e.path = slices.Insert(e.path, 0, step)
	return e
}

func (e *valueError) describe(whole string) string {
	if len(e.path) > 0 {
		whole += " " + diag.Printable(diag.Shorten(e.path.String(), 200))
	}
	return whole + " " + e.problem
}

func convertArguments(arguments canon.Value, shape *contract.Shape, r *reads) (types.Value, error) {
	value, problem := convert(arguments, shape, r)
	if problem != nil {
		return nil, errors.New(problem.describe("the argument"))
	}
	return value, nil
}

// convert turns what is read of an argument into Cedar's values, exactly or not at all. The shape
// alone chooses the type, so no argument can pass for an entity or an extension value.
func convert(v canon.Value, shape *contract.Shape, r *reads) (types.Value, *valueError) {
	switch {
	case r.onlyTested():
		return types.True, nil
	case shape.Kind == contract.String && v.Kind == canon.String:
		return types.String(v.Text), nil
	case shape.Kind == contract.Bool && v.Kind == canon.Bool:
		return types.Boolean(v.Text == "true"), nil
	case shape.Kind == contract.Long && v.Kind == canon.Number:
		return parseLong(v.Text)
	case shape.Kind == contract.Decimal && v.Kind == canon.Number:
		return parseDecimal(v.Text)
	case shape.Kind == contract.Set && v.Kind == canon.Array:
		return convertList(v, shape.Element)
	case shape.Kind == contract.Record && v.Kind == canon.Object:
		return convertObject(v, shape, r)
	}
	return nil, badValue("has a type that a policy cannot read")
}

func parseLong(text string) (types.Value, *valueError) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, badValue("must be a whole number that fits in 64 bits")
	}
	return types.Long(number), nil
}

func parseDecimal(text string) (types.Value, *valueError) {
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	number, err := types.ParseDecimal(text)
	if err != nil {
		return nil, badValue("must have at most 4 decimal places and lie within ±922337203685477, for a policy to read it exactly")
	}
	return number, nil
}

func convertList(v canon.Value, element *contract.Shape) (types.Value, *valueError) {
	if len(v.Items) > MaxListMembers {
		return nil, badValue("has more than %d members, the most that a policy can read", MaxListMembers)
	}
	return buildSet(v, func(item canon.Value) (types.Value, *valueError) { return convert(item, element, readsWhole) })
}

func buildSet(v canon.Value, read func(canon.Value) (types.Value, *valueError)) (types.Value, *valueError) {
	members := make([]types.Value, len(v.Items))
	for i, item := range v.Items {
		member, problem := read(item)
		if problem != nil {
			return nil, problem.under(strconv.Itoa(i))
		}
		members[i] = member
	}
	return types.NewSet(members...), nil
}

func convertObject(v canon.Value, shape *contract.Shape, r *reads) (types.Value, *valueError) {
	record := types.RecordMap{}
	problem := eachRead(v, shape, r, func(key string, member canon.Value, shape *contract.Shape, r *reads) (problem *valueError) {
		record[types.String(key)], problem = convert(member, shape, r)
		return problem
	})
	if problem != nil {
		return nil, problem
	}
	return types.NewRecord(record), nil
}

// memberVisitor is given a member of an object, with its shape and what is read of it.
type memberVisitor func(key string, member canon.Value, shape *contract.Shape, r *reads) *valueError

// eachRead visits the members of an object that are present and read.
func eachRead(v canon.Value, shape *contract.Shape, r *reads, visit memberVisitor) *valueError {
	for i, key := range v.Keys {
		read := r.field(key)
		if read == nil || v.Items[i].Kind == canon.Null {
			continue
		}
		member := fieldShape(shape, key)
		if member == nil {
			return badValue("has a member that its schema does not declare, and a policy reads it")
		}
		if problem := visit(key, v.Items[i], member, read); problem != nil {
			return problem.under(key)
		}
	}
	return nil
}

// checkArguments returns convertArguments' error without building the records.
func checkArguments(arguments canon.Value, shape *contract.Shape, r *reads) error {
	if problem := checkMember("", arguments, shape, r); problem != nil {
		return errors.New(problem.describe("the argument"))
	}
	return nil
}

func checkMember(_ string, v canon.Value, shape *contract.Shape, r *reads) *valueError {
	if !r.onlyTested() && shape.Kind == contract.Record && v.Kind == canon.Object {
		return eachRead(v, shape, r, checkMember)
	}
	_, problem := convert(v, shape, r)
	return problem
}
