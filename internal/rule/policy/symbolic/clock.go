package symbolic

import (
	"math/big"
	"time"

	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// UsualNow is the time of an example that does not rely on one. It is a Monday morning, at which scenarios start too.
var UsualNow = time.Date(2026, time.March, 2, 10, 0, 0, 0, time.UTC)

// now is any time at all, but examples prefer one that a scenario can have, close to the usual.
func (q *Question) now() term {
	const name = "now"
	now := q.Apply(name, logic.Int)
	if _, isKnown := q.usual[name]; isKnown {
		return now
	}
	usual := UsualNow.UnixMilli()
	q.usual[name] = logic.Value{Int: big.NewInt(usual)}
	q.law(q.Between(-1<<63, now, 1<<63-1))
	q.prefer(
		q.Between(366*dayMillis, now, time.Date(2199, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()),
		q.Between(usual-366*dayMillis, now, usual+3660*dayMillis),
		q.Between(usual, now, usual+7*dayMillis),
		q.Equal(now, q.RoundDown(now, minuteMillis)),
		q.Equal(now, q.RoundDown(now, hourMillis)),
		q.Equal(now, q.Number(usual)),
	)
	return now
}

// localTime follows from the time only in UTC. In another zone it is open, and examples assume the offset of UsualNow.
func (s *side) localTime() record {
	zone := s.set.Timezone()
	part := func(name string) term { return s.Apply("local "+name+" in "+zone.String(), logic.Int) }
	weekday, hour, minute, rest := part("weekday"), part("hour"), part("minute"), part("rest")
	s.law(s.And(s.Between(1, weekday, 7), s.Between(0, hour, 23), s.Between(0, minute, 59), s.Between(0, rest, minuteMillis-1)))

	const firstMonday = 4 * dayMillis // 5 January 1970
	_, offsetSeconds := UsualNow.In(zone).Zone()
	sum := s.Add(s.Number(firstMonday-dayMillis-int64(offsetSeconds)*1000), rest)
	units := []int64{7 * dayMillis, dayMillis, hourMillis, minuteMillis}
	for i, count := range []term{part("week"), weekday, hour, minute} {
		sum = s.Add(sum, s.Multiply(s.Number(units[i]), count))
	}
	agrees := s.Equal(s.now(), sum)
	if zone.String() == "UTC" {
		s.fact(agrees)
	} else {
		s.assume(agrees)
	}
	return s.recordOf(map[string]value{
		"weekday": scalar{longKind, weekday},
		"hour":    scalar{longKind, hour},
		"minute":  scalar{longKind, minute},
	})
}
