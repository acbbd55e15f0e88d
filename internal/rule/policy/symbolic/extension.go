package symbolic

import (
	"math/big"
	"net/netip"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

const (
	minuteMillis = int64(time.Minute / time.Millisecond)
	hourMillis   = 60 * minuteMillis
	dayMillis    = 24 * hourMillis
)

func (e *evaluation) extensionCall(n ast.NodeTypeExtensionCall) value {
	args := make([]value, len(n.Args))
	for i, arg := range n.Args {
		args[i] = e.value(arg)
		if args[i] == nil {
			return nil
		}
	}
	var result value
	switch first := args[0].(type) {
	case address:
		result = e.addressMethod(n.Name, first, args[1:])
	case scalar:
		if first.kind == stringKind {
			return e.construct(n.Name, first.term)
		}
		if len(args) == 1 {
			result = e.conversion(n.Name, first)
		} else if second, ok := args[1].(scalar); ok {
			result = e.binaryMethod(n.Name, first, second)
		}
	}
	if result == nil {
		e.cannotExpress("the function " + string(n.Name) + " in policy " + e.policy.ID)
	}
	return result
}

func (e *evaluation) construct(name types.Path, argument term) value {
	text, isLiteral := argument.Literal()
	if !isLiteral {
		e.cannotExpress(string(name) + "() of a text that is not a literal, in policy " + e.policy.ID)
		return nil
	}
	made, err := eval.Eval(ast.NodeTypeExtensionCall{Name: name, Args: []ast.IsNode{ast.NodeValue{Value: types.String(text)}}}, eval.Env{})
	if err != nil {
		e.failIf(e.True)
		return nil
	}
	return e.constant(made)
}

func (e *evaluation) conversion(name types.Path, of scalar) value {
	units := map[types.Path]int64{
		"toDays": dayMillis, "toHours": hourMillis, "toMinutes": minuteMillis, "toSeconds": 1000, "toMilliseconds": 1,
	}
	switch {
	case of.kind == datetimeKind && name == "toDate":
		return e.checked(datetimeKind, e.RoundDown(of.term, dayMillis))
	case of.kind == datetimeKind && name == "toTime":
		return scalar{durationKind, e.Subtract(of.term, e.RoundDown(of.term, dayMillis))}
	case of.kind == durationKind && units[name] > 0: // It rounds towards zero.
		zero, unit := e.Number(0), big.NewInt(units[name])
		ofNegative := e.Subtract(zero, e.Divide(e.Subtract(zero, of.term), unit))
		return scalar{longKind, e.If(e.AtMost(zero, of.term), e.Divide(of.term, unit), ofNegative)}
	}
	return nil
}

func (e *evaluation) binaryMethod(name types.Path, a, b scalar) value {
	areDecimals := a.kind == decimalKind && b.kind == decimalKind
	switch {
	case areDecimals && name == "lessThan":
		return boolean(e.Less(a.term, b.term))
	case areDecimals && name == "lessThanOrEqual":
		return boolean(e.AtMost(a.term, b.term))
	case areDecimals && name == "greaterThan":
		return boolean(e.Less(b.term, a.term))
	case areDecimals && name == "greaterThanOrEqual":
		return boolean(e.AtMost(b.term, a.term))
	case a.kind == datetimeKind && b.kind == durationKind && name == "offset":
		return e.checked(datetimeKind, e.Add(a.term, b.term))
	case a.kind == datetimeKind && b.kind == datetimeKind && name == "durationSince":
		return e.checked(durationKind, e.Subtract(a.term, b.term))
	}
	return nil
}

func (e *evaluation) addressMethod(name types.Path, a address, args []value) value {
	isInEither := func(v4, v6 string) value {
		return boolean(e.Or(e.isInRange(a, e.addressOf(netip.MustParsePrefix(v4))), e.isInRange(a, e.addressOf(netip.MustParsePrefix(v6)))))
	}
	switch name {
	case "isIpv4":
		return boolean(e.Not(a.isV6))
	case "isIpv6":
		return boolean(a.isV6)
	case "isLoopback":
		return isInEither("127.0.0.0/8", "::1/128")
	case "isMulticast":
		return isInEither("224.0.0.0/4", "ff00::/8")
	}
	if len(args) == 1 && name == "isInRange" {
		if outer, ok := args[0].(address); ok {
			return boolean(e.isInRange(a, outer))
		}
	}
	return nil
}

// isInRange tries each length that the range's prefix can have, of which all but one fall away if the range is a literal.
func (q *Question) isInRange(a, outer address) term {
	var tests []term
	for _, bits := range []int{32, 128} {
		for length := range bits + 1 {
			applies := q.And(q.Equal(outer.isV6, q.Truth(bits == 128)), q.Equal(outer.prefix, q.Number(int64(length))))
			if applies == q.False {
				continue
			}
			size := powerOfTwo(bits - length)
			first := q.Multiply(q.BigNumber(size), q.Divide(outer.number, size))
			tests = append(tests, q.And(applies, q.AtMost(first, a.number), q.Less(a.number, q.Add(first, q.BigNumber(size)))))
		}
	}
	return q.And(q.Equal(a.isV6, outer.isV6), q.AtMost(outer.prefix, a.prefix), q.Or(tests...))
}
