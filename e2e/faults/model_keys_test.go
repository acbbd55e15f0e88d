//go:build unix

package faults

import "testing"

// The load seldom makes these histories, so the model is held to them here. Each has a budget of 6 and calls that cost 4.
func TestModelHoldsAKeyOnce(t *testing.T) {
	type request struct {
		kind   string
		call   int
		answer string
		lost   int
	}
	for _, test := range []struct {
		name     string
		keys     [3]int
		requests []request
		broken   bool
	}{
		{
			name:     "two holds with one key",
			keys:     [3]int{1, 1},
			requests: []request{{"reserve", 0, allow, 0}, {"reserve", 1, allow, 0}, {"commit", 0, allow, 0}},
		},
		{
			name:     "two holds with two keys",
			keys:     [3]int{1, 2},
			requests: []request{{"reserve", 0, allow, 0}, {"reserve", 1, allow, 0}},
			broken:   true,
		},
		{
			name:     "two holds without a key",
			requests: []request{{"reserve", 0, allow, 0}, {"reserve", 1, allow, 0}},
			broken:   true,
		},
		{
			name:     "a lost try takes the hold over, and the next try ends it",
			keys:     [3]int{1, 1},
			requests: []request{{"reserve", 0, allow, 0}, {"reserve", 1, "halted", 1}, {"commit", 2, allow, 0}},
		},
		{
			name:     "a refused try takes nothing over",
			keys:     [3]int{1, 1},
			requests: []request{{"reserve", 0, allow, 0}, {"reserve", 1, "halted", 0}, {"commit", 2, allow, 0}},
			broken:   true,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := &run{Budgets: [3]int{6}}
			happen := func(o op) {
				o.First = int64(2 * len(r.Ops))
				o.Last = o.First
				o.End = o.First + 1
				r.Ops = append(r.Ops, o)
			}
			for i, key := range test.keys {
				r.Calls = append(r.Calls, &call{Index: i, Cost: 4, Key: key})
				happen(op{Kind: "authorize", Call: r.Calls[i], Answer: allow})
			}
			for _, sent := range test.requests {
				happen(op{Kind: sent.kind, Call: r.Calls[sent.call], Answer: sent.answer, Lost: sent.lost})
			}
			found := &findings{}
			(&history{runs: []*run{r}}).checkModel(found)
			if broken := len(found.of(budgets)) > 0; broken != test.broken {
				t.Errorf("the model found %v", found.broken)
			}
		})
	}
}
