//go:build unix

package bench

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// asking is a contender whose requests are drawn and encoded before each turn. Ask says whether one was allowed.
func (s shape) asking(name string, encode func(question) []byte, ask func(caller int, request []byte) (bool, error)) *contender {
	dealer := s.dealer()
	var questions []question
	var requests [][]byte
	prepare := func(n int) {
		questions = dealer.mixed(n)
		requests = make([][]byte, n)
		for i, q := range questions {
			requests[i] = encode(q)
		}
	}
	return &contender{name: name, prepare: prepare, do: func(caller, i int) error {
		allowed, err := ask(caller, requests[i])
		if err != nil {
			return err
		}
		return questions[i].check(name, allowed)
	}}
}

// changing has the fleet's writes go on during a contender's turns.
func (f *fleet) changing(c *contender) *contender {
	prepare := func(n int) {
		f.startTurn()
		c.prepare(n)
	}
	return &contender{name: c.name, server: f.server, prepare: prepare, do: func(caller, i int) error {
		f.changeBefore(i)
		return c.do(caller, i)
	}}
}

func (f *fleet) authorizeRequest(q question) *remitv1.AuthorizeRequest {
	return &remitv1.AuthorizeRequest{Call: q.call(f.grants[q.run])}
}

func (f *fleet) authorizing(name string) *contender {
	request := func(q question) []byte { return encode(f.authorizeRequest(q)) }
	return f.changing(f.asking(name, request, func(caller int, request []byte) (bool, error) {
		id, err := f.decide(caller, remitv1.DecisionService_Authorize_FullMethodName, request)
		return id != nil, err
	}))
}

// authorizingOverHTTP calls as the SDKs do.
func (f *fleet) authorizingOverHTTP(name string) *contender {
	address := strings.TrimPrefix(f.HTTP, "http://")
	var lines []line
	request := func(q question) []byte {
		body := must(protojson.Marshal(f.authorizeRequest(q)))
		return post(address, remitv1.DecisionService_Authorize_FullMethodName, "Authorization: Bearer "+f.enforcer+"\r\n", body)
	}
	c := f.asking(name, request, func(caller int, request []byte) (bool, error) {
		var status int
		var body []byte
		whileAuditIsLate(func() bool {
			status, body = lines[caller].exchange(request)
			return status != http.StatusOK && bytes.Contains(body, []byte(auditIsLate))
		})
		if status != http.StatusOK {
			return false, fmt.Errorf("%s answered %s", name, body)
		}
		f.entries.Add(1)
		return bytes.Contains(body, []byte(`"VERDICT_ALLOW"`)), nil
	})
	return f.changing(f.reconnecting(c, address, &lines))
}

// committing does not time the Authorize before each Commit. Key gives a call's idempotency key, and may be nil.
func (f *fleet) committing(name string, key func() string) *contender {
	dealer := f.dealer()
	var questions []question
	var commits [][]byte
	prepare := func(n int) {
		questions = dealer.ofFirstRole(n)
		commits = make([][]byte, n)
		f.spread(callers, n, func(caller, i int) error {
			request := f.authorizeRequest(questions[i])
			if key != nil {
				request.Call.IdempotencyKey = key()
			}
			id, err := f.decide(caller, remitv1.DecisionService_Authorize_FullMethodName, encode(request))
			commits[i] = encode(&remitv1.CommitRequest{DecisionId: string(id), Call: request.Call, AttemptId: rand.Text()})
			f.spent.Add(int64(questions[i].amount))
			return err
		})
	}
	return f.changing(&contender{name: name, prepare: prepare, do: func(caller, i int) error {
		id, err := f.decide(caller+1, remitv1.DecisionService_Commit_FullMethodName, commits[i])
		if err != nil {
			return err
		}
		return questions[i].check(name, id != nil)
	}})
}

// calling makes whole calls, each with a random idempotency key.
func (f *fleet) calling(name string) *contender {
	dealer := f.dealer()
	var questions []question
	prepare := func(n int) { questions = dealer.ofFirstRole(n) }
	return f.changing(&contender{name: name, prepare: prepare, do: func(_, i int) error {
		return f.wholeCall(questions[i], f.grants[questions[i].run])
	}})
}

// wholeCall makes Authorize, Commit and Report.
func (r *remit) wholeCall(q question, grant string) error {
	call := q.call(grant)
	call.IdempotencyKey = rand.Text()
	id, err := r.allow(remitv1.DecisionService_Authorize_FullMethodName, encode(&remitv1.AuthorizeRequest{Call: call}))
	if err != nil {
		return err
	}
	commit := &remitv1.CommitRequest{DecisionId: id, Call: call, AttemptId: rand.Text()}
	id, err = r.allow(remitv1.DecisionService_Commit_FullMethodName, encode(commit))
	if err != nil {
		return err
	}
	r.spent.Add(int64(q.amount))
	report := &remitv1.ReportRequest{DecisionId: id, AttemptId: commit.AttemptId, Outcome: remitv1.Outcome_OUTCOME_SUCCEEDED}
	return r.reportSuccess(encode(report))
}
