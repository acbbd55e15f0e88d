//go:build unix

package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const callers = 64

// contender is one server under one kind of load.
type contender struct {
	name    string
	prepare func(n int)               // readies n requests, untimed; may be nil
	do      func(caller, i int) error // sends request i and checks the answer
	server  *process                  // nil if its CPU time is not known
	heapURL string                    // its Prometheus metrics, if its heap is to be watched

	size int // requests in a turn
	turns
}

// turns holds what was measured, with an element for each turn.
type turns struct {
	scores    []float64 // requests a second, or for one caller the inverse of the median latency
	rates     []float64
	latencies []time.Duration
	cpu       []time.Duration
	heaps     []float64
	residents []float64 // private memory, in MiB
}

// takeTurns gives each contender that is not nil a turn in every round, in a shuffled order.
func (p *plan) takeTurns(callers int, contenders ...*contender) {
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c *contender) bool { return c == nil })
	for _, c := range contenders {
		c.size = callers
		for took := time.Duration(0); took < p.turn/2; {
			took = p.play(c, callers)
			c.size = max(callers, min(8*c.size, int(float64(c.size)*float64(p.turn)/float64(took))))
		}
		c.turns = turns{}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range p.rounds {
		for _, i := range random.Perm(len(contenders)) {
			p.play(contenders[i], callers)
		}
	}
	for _, c := range contenders {
		p.servers = append(p.servers, c.summary(callers))
	}
}

// summary is the contender's line in the table of servers.
func (c *contender) summary(callers int) string {
	cpu, private := "–", "–"
	if c.server != nil {
		cpu = median(c.cpu).Round(100 * time.Nanosecond).String()
		private = fmt.Sprintf("%.0f MiB", mean(c.residents))
	}
	latency := median(c.latencies).Round(time.Microsecond)
	return fmt.Sprintf("| %s | %d | %.0f | %v | %s | %s", c.name, callers, median(c.rates), latency, cpu, private)
}

// play runs one turn. The server is frozen outside it, so that work which it puts off falls into its
// own next turn and not into a peer's.
func (p *plan) play(c *contender, callers int) time.Duration {
	c.server.thaw()
	defer c.server.freeze()
	if c.prepare != nil {
		c.prepare(c.size)
	}
	latencies := make([]time.Duration, c.size)
	cpuBefore := c.server.cpuTime()
	began := time.Now()
	p.spread(callers, c.size, func(caller, i int) error {
		sent := time.Now()
		err := c.do(caller, i)
		latencies[i] = time.Since(sent)
		return err
	})
	took := time.Since(began)
	rate := float64(c.size) / took.Seconds()
	latency := median(latencies)
	c.rates = append(c.rates, rate)
	c.latencies = append(c.latencies, latency)
	c.cpu = append(c.cpu, (c.server.cpuTime()-cpuBefore)/time.Duration(c.size))
	score := rate
	if callers == 1 {
		score = 1 / latency.Seconds()
	}
	c.scores = append(c.scores, score)
	c.residents = append(c.residents, c.server.privateMiB())
	if c.heapURL != "" {
		c.heaps = append(c.heaps, heapAndStacks(c.heapURL))
	}
	return took
}

// spread has the callers share n requests. A wrong answer ends the run.
func (p *plan) spread(callers, n int, do func(caller, i int) error) {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for failure.Load() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				if err := do(caller, i); err != nil {
					failure.Store(&err)
				}
			}
		})
	}
	group.Wait()
	if failure.Load() != nil {
		p.Fatal(*failure.Load())
	}
}

func paired(a, b []float64) []float64 {
	ratios := make([]float64, len(a))
	for i := range a {
		ratios[i] = a[i] / b[i]
	}
	return ratios
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
