package console

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

func TestAWebhookFailsAndThenRecovers(t *testing.T) {
	t.Parallel()
	type attempt struct {
		header   http.Header
		body     []byte
		accepted bool
	}
	attempts := make(chan attempt, 100)
	var recovered atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := attempt{r.Header, must(io.ReadAll(r.Body)), recovered.Load()}
		if !got.accepted {
			w.WriteHeader(http.StatusInternalServerError)
		}
		attempts <- got
	}))
	t.Cleanup(receiver.Close)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	config := deskConfig(t, "")
	config.Env = []string{"ANALYSTS_WEBHOOK=" + receiver.URL, "ANALYSTS_SECRET=" + secret}
	d := startDesk(t, config)
	olga := d.tabWith(d.keyOf("olga", "acme"))

	call := callOf(d.run(), "send_report", `{"to":"the board"}`)
	id := d.ask(call)
	failed := receive(t, "the first attempt", attempts)
	olga.open(d.url(""))
	equal(t, olga.has("#waiting a[href$='"+id+"']"), true)

	recovered.Store(true)
	delivered := failed
	for !delivered.accepted {
		delivered = receive(t, "another attempt", attempts)
	}
	equal(t, delivered.header.Get("webhook-id"), failed.header.Get("webhook-id"))
	ok(t, must(standardwebhooks.NewWebhook(secret)).Verify(delivered.body, delivered.header))
	var notice struct{ Data map[string]any }
	ok(t, json.Unmarshal(delivered.body, &notice))
	link, _ := notice.Data["approval_url"].(string)
	equal(t, link, d.url("approvals/"+id))

	olga.open(link)
	holds(t, olga.text("#arguments"), "the board")
	olga.follow(approve)
	d.perform(call, remitv1.Outcome_OUTCOME_SUCCEEDED)
	lacks(t, d.Output(), secret, receiver.URL)
}

func TestAnUndoLinkLeadsToItsEffectAndNowhereElse(t *testing.T) {
	t.Parallel()
	visits := make(chan *http.Request, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/favicon.ico" {
			visits <- r
		}
		_, _ = io.WriteString(w, "Deleted.")
	}))
	t.Cleanup(service.Close)
	// By another name than the console's, since browsers share cookies among a host's ports.
	origin := strings.Replace(service.URL, "127.0.0.1", "localhost", 1)
	config := deskConfig(t, "")
	editFile(t, config.Policies, "tools/writing.yaml", "https://desk.acme.example/comments/", origin+"/comments/")
	editFile(t, config.Policies, "remit.yaml", "window: 1h, max: 3,", "window: 1h, max: 30,")
	d := startDesk(t, config)
	dana := d.tabWith(d.keyOf("dana", "acme"))
	const newest = "#notices li:first-child .undo"
	comment := func(effectRef string) {
		id := d.perform(callOf(d.run(), "add_ticket_comment", `{"ticket_id":"T-1","text":"Done."}`), 0)
		report := &remitv1.ReportRequest{DecisionId: id, AttemptId: "attempt", Outcome: remitv1.Outcome_OUTCOME_SUCCEEDED, EffectRef: effectRef}
		must(d.api.Decisions.Report(t.Context(), report))
		dana.open(d.url(""))
	}

	for effectRef, inPath := range map[string]string{
		"c-17": "c-17", "a b?all=1#x": "a%20b%3Fall%3D1%23x", "%2e%2e": "%252e%252e", `"><b>é`: "%22%3E%3Cb%3E%C3%A9",
	} {
		comment(effectRef)
		equal(t, len(visits), 0)
		dana.follow(newest + " a")
		equal(t, dana.text("body"), "Deleted.")
		visit := receive(t, "the undo", visits)
		equal(t, visit.RequestURI, "/comments/"+inPath+"/delete")
		equal(t, visit.Referer()+visit.Header.Get("Cookie"), "")
	}
	for _, effectRef := range []string{"", ".", "..", "../../users/1"} {
		comment(effectRef)
		holds(t, dana.text(newest), "Undo: "+origin)
		equal(t, dana.has(newest+" a"), false)
	}
	dana.inspect("notices")
}
