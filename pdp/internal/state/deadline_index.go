package state

import (
	"iter"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// The index of deadlines finds the few approval requests that matter now among a month of closed ones, the most urgent
// first. A key is the section, a time and the request's serial. The index only narrows a search: a request's state is
// always read from the request itself.
const (
	unansweredSection = deadlinePrefix + "a" // each request that is not closed, by the time to answer by
	reusedSection     = deadlinePrefix + "r" // each request that has allowed later calls, by the time that this ends
)

// deadlines are the times under which the index has a request; 0 for a section that does not have it.
type deadlines struct{ answerBy, reusedUntil int64 }

func deadlinesOf(request *record.Approval) deadlines {
	if request.Closed {
		return deadlines{reusedUntil: request.ReusedUntil}
	}
	return deadlines{request.AnswerBy, request.ReusedUntil}
}

func (d deadlines) keys(approvalID string) (keys [][]byte) {
	if d.answerBy != 0 {
		keys = append(keys, append(withNumber(join(unansweredSection), d.answerBy), ident.SerialOf(approvalID)...))
	}
	if d.reusedUntil != 0 {
		keys = append(keys, append(withNumber(join(reusedSection), d.reusedUntil), ident.SerialOf(approvalID)...))
	}
	return keys
}

func (w *Writer) moveDeadlines(approvalID string, from, to deadlines) {
	if from == to {
		return
	}
	for _, key := range from.keys(approvalID) {
		w.delete(w.Tenant, key)
	}
	for _, key := range to.keys(approvalID) {
		w.put(w.Tenant, key, nil)
	}
}

// Unanswered yields the requests that may be pending, the nearest deadline first.
func (a Approvals) Unanswered(after string) iter.Seq2[string, *Approval] {
	return a.byDeadline(unansweredSection, after)
}

// Reused yields the requests whose approval may allow later calls now, the one that ends soonest first.
func (a Approvals) Reused(after string) iter.Seq2[string, *Approval] {
	return a.byDeadline(reusedSection, after)
}

func (a Approvals) byDeadline(section, after string) iter.Seq2[string, *Approval] {
	from := listing{space: a.s.Tenant, prefix: section, after: max(after, string(withNumber(nil, a.s.Now)))}
	return func(yield func(string, *Approval) bool) {
		for position := range a.s.list(from) {
			request := a.bySerial(position[min(len(position), numberBytes):])
			if request != nil && !yield(position, request) {
				return
			}
		}
	}
}
