package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pep"
	"github.com/remit-pdp/remit/pep/peptest"
)

// world is one case under way.
type world struct {
	t      *testing.T
	server *peptest.Server
	driver *driver
	grants remitv1.GrantServiceClient

	root     string          // the grant whose calls and budgets are checked in the end
	carried  object          // the latest grant, reservation and approval_id, which later commands use
	attempts map[string]bool // the attempt IDs of earlier steps
}

func newWorld(t *testing.T, server *peptest.Server, d *driver) *world {
	w := &world{t: t, server: server, driver: d, grants: remitv1.NewGrantServiceClient(server.Admin), attempts: map[string]bool{}}
	issued, err := w.grants.IssueGrant(t.Context(), &remitv1.IssueGrantRequest{Spec: &remitv1.GrantSpec{
		Tenant:    "acme",
		Delegator: &remitv1.EntityRef{Type: "User", Id: "dana"},
		Subject:   &remitv1.EntityRef{Type: "Agent", Id: "clerk"},
		Tools:     []string{"customer", "model", "note", "page", "pay", "transfer"},
		Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: "acme"}},
		Budgets:   map[string]string{"usd": "100", "tokens": "1000"},
		Ttl:       durationpb.New(48 * time.Hour),
		MaxHops:   1,
	}})
	must(t, err)
	w.root = issued.Grant.Id
	w.carried = object{"grant": w.root}
	return w
}

func (w *world) play(c testCase) {
	for i, s := range c.Steps {
		w.take(fmt.Sprint("step ", i+1), s)
	}
	w.checkCalls(c)
	w.checkGrant(c)
}

func (w *world) take(label string, s step) {
	must(w.t, w.driver.start())
	events := w.events()
	if s.First != "" {
		events[s.First]()
	}
	p := &proxy{t: w.t, grpcURL: "http://" + w.server.ClientConfig.Server, httpURL: w.server.HTTP, events: events, faults: s.Faults}
	p.start()
	command := w.command(s, p.URL)
	var effects []object
	answer, err := w.driver.ask(command, func(given object) {
		effects = append(effects, given)
		if part(command, "effect")["then"] == "hang" {
			events["cancel"]()
		}
	})
	requests := p.finish()
	if err != nil {
		w.driver.stop()
		w.t.Fatalf("%s: %v", label, err)
	}
	expect(w.t, label, answer, merged(object{"result": "ok", "report_failed": false}, s.Want))
	w.checkEffects(label, s, effects)
	w.checkShown(label, s, answer)
	w.checkRequests(label, s, part(command, "call"), requests)
	w.carry(command, answer)
}

// events may be called from the proxy's goroutines.
func (w *world) events() map[string]func() {
	process, root := w.driver.process.Process, w.root
	return map[string]func(){
		"cancel":  func() { _ = process.Signal(os.Interrupt) },
		"revoke":  func() { w.server.Revoke(root) },
		"approve": func() { w.answerRequests(w.server.Approve) },
		"reject":  func() { w.answerRequests(w.server.Reject) },
	}
}

func (w *world) answerRequests(answer func(approvalID, user string)) {
	request := &remitv1.ListApprovalsRequest{Tenant: "acme", State: remitv1.ApprovalState_APPROVAL_STATE_PENDING}
	listed, err := remitv1.NewApprovalServiceClient(w.server.Admin).ListApprovals(w.t.Context(), request)
	if err != nil || len(listed.Approvals) == 0 {
		w.t.Errorf("no request waits for an answer: %v", err)
	}
	for _, approval := range listed.GetApprovals() {
		answer(approval.Id, "dana")
	}
}

// command fills in what a step leaves out.
func (w *world) command(s step, url string) object {
	// Only a fault that never ends makes the client give up, so that a slow machine changes no result.
	retryFor := patience
	if slices.ContainsFunc(s.Faults, func(f fault) bool { return f.Always }) {
		retryFor = 100 * time.Millisecond
	}
	client := object{
		"url":          url,
		"token":        w.server.ClientConfig.Token,
		"timeout_ms":   patience.Milliseconds(),
		"retry_for_ms": retryFor.Milliseconds(),
	}
	call := object{"agent": "clerk", "grant": w.carried["grant"], "tool": "pay", "arguments": `{"order": "o1", "amount": 20}`}
	if part(s.Send, "call")["tool"] != nil {
		call["arguments"] = "{}"
	}
	command := merged(merged(object{"op": "do", "effect": object{}}, w.carried), s.Send)
	command["client"] = merged(client, part(s.Send, "client"))
	command["call"] = merged(call, part(s.Send, "call"))
	return command
}

func (w *world) carry(command, answer object) {
	for _, key := range []string{"grant", "reservation", "approval_id"} {
		if answer[key] != nil {
			w.carried[key] = answer[key]
		}
	}
	if command["op"] == "open_run" {
		w.root = fmt.Sprint(w.carried["grant"])
	}
}

func merged(defaults, given object) object {
	all := maps.Clone(defaults)
	maps.Copy(all, given)
	return all
}

func part(whole object, key string) object {
	found, _ := whole[key].(object)
	return found
}

func (w *world) checkEffects(label string, s step, effects []object) {
	if len(effects) != s.Effects {
		w.t.Errorf("%s: the effect ran %d times, want %d", label, len(effects), s.Effects)
	}
	for _, given := range effects {
		expect(w.t, label+": the effect", given, s.Given)
		if s.Receipt != "" {
			verifier, err := pep.NewVerifier(pep.VerifierConfig{Server: w.server.HTTP, Audience: "bank"})
			must(w.t, err)
			_, err = verifier.Verify(w.t.Context(), fmt.Sprint(given["receipt"]), s.Receipt, fmt.Append(nil, given["arguments"]))
			must(w.t, err)
		}
	}
}

func (w *world) checkShown(label string, s step, answer object) {
	shown, _ := answer["shown"].(string)
	for _, text := range s.Shows {
		if !strings.Contains(shown, text) {
			w.t.Errorf("%s: the model is not shown %q in %q", label, text, shown)
		}
	}
	for _, text := range s.Hides {
		if strings.Contains(fmt.Sprint(answer), text) {
			w.t.Errorf("%s: %q is not hidden in %v", label, text, answer)
		}
	}
}

// checkRequests also holds each step to the rules that no case may break.
func (w *world) checkRequests(label string, s step, call object, requests []request) {
	counts := map[string]int{}
	attempts := map[string]bool{}
	secrets, _ := call["secrets"].([]any)
	traceparent, _ := call["traceparent"].(string)
	for _, r := range requests {
		counts[r.rpc]++
		if id := attemptOf(r); id != "" {
			attempts[id] = true
		}
		if traceparent != "" && !strings.Contains(r.header.Get("Traceparent"), strings.Split(traceparent, "-")[1]) {
			w.t.Errorf("%s: %s is not in the caller's trace", label, r.rpc)
		}
		for _, secret := range secrets {
			if bytes.Contains(r.body, fmt.Append(nil, secret)) {
				w.t.Errorf("%s: a secret reached the server in %s", label, r.rpc)
			}
		}
	}
	for rpc, want := range s.Requests {
		if counts[rpc] != want {
			w.t.Errorf("%s: %s was sent %d times, want %d", label, rpc, counts[rpc], want)
		}
	}
	if len(attempts) > 1 {
		w.t.Errorf("%s: one call used %d attempt IDs", label, len(attempts))
	}
	for id := range attempts {
		if w.attempts[id] || len(id) < 20 {
			w.t.Errorf("%s: the attempt ID %q is short, or was used before", label, id)
		}
		w.attempts[id] = true
	}
}

func attemptOf(r request) string {
	commit, report := &remitv1.CommitRequest{}, &remitv1.ReportRequest{}
	switch r.rpc {
	case "Commit":
		_ = r.wire.decode(r.body, commit) // The server refuses what cannot be read.
	case "Report":
		_ = r.wire.decode(r.body, report)
	}
	return commit.AttemptId + report.AttemptId
}

func (w *world) checkCalls(c testCase) {
	var got []string
	calls := w.server.Calls(w.root)
	for _, call := range calls {
		if call.State == remitv1.CallState_CALL_STATE_SETTLED {
			got = append(got, word(call.Outcome, "OUTCOME_"))
		} else {
			got = append(got, word(call.State, "CALL_STATE_"))
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(c.Calls))) {
		w.t.Fatalf("the server recorded %v, want %v", got, c.Calls)
	}
	if c.LastCall != nil {
		text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(calls[len(calls)-1])
		must(w.t, err)
		var last object
		must(w.t, json.Unmarshal(text, &last))
		expect(w.t, "the recorded call", last, c.LastCall)
	}
}

func (w *world) checkGrant(c testCase) {
	read, err := w.grants.GetGrant(w.t.Context(), &remitv1.GetGrantRequest{GrantId: w.root})
	must(w.t, err)
	for _, balance := range read.Grant.Balances {
		unit := balance.Unit
		nothing := object{unit: "0"}
		got := object{"spent": balance.Spent, "held": balance.Held}
		expect(w.t, "the budget in "+unit, got, object{"spent": merged(nothing, c.Spent)[unit], "held": merged(nothing, c.Held)[unit]})
	}
	children, err := w.grants.ListGrants(w.t.Context(), &remitv1.ListGrantsRequest{Tenant: "acme", ParentId: w.root})
	must(w.t, err)
	got := object{"tainted": len(read.Grant.Taint) > 0, "children": len(children.Grants)}
	expect(w.t, "the run", got, object{"tainted": c.Tainted, "children": c.Children})
}
