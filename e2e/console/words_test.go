package console

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// apiWords matches each field of the API whose name is not an ordinary word, a path of fields, an error's code or cause, and a
// time that no script would turn into the reader's zone.
var apiWords = sync.OnceValue(func() *regexp.Regexp {
	words := []string{`[A-Z]{2,}(_[A-Z0-9]+)+`, `rpc error`, `(target|reuse|spec|submission)\.[a-z]+`, `\d{4}-\d\d-\d\dT\d\d:\S+`}
	protoregistry.GlobalFiles.RangeFilesByPackage("remit.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			fields := file.Messages().Get(i).Fields()
			for j := range fields.Len() {
				if name := string(fields.Get(j).Name()); strings.Contains(name, "_") {
					words = append(words, name)
				}
			}
		}
		return true
	})
	return regexp.MustCompile(`(?i:\b(invalid|not_found|failedprecondition):)|\b(` + strings.Join(words, "|") + `)\b`)
})

var told = regexp.MustCompile(`(?s)<p class="message[^>]*>.*?</p>`)

// speaksPlainly checks what a page tells its reader in answer to a form or an address.
func speaksPlainly(t *testing.T, page reply) {
	t.Helper()
	for _, message := range told.FindAllString(page.body, -1) {
		words := reply{body: message}.words()
		if found := apiWords().FindString(words); found != "" {
			t.Errorf("%q is a word of the API, in: %s", found, words)
		}
		if strings.Contains(words, "UTC") && !strings.Contains(message, "<time ") {
			t.Errorf("a time stays in UTC, in: %s", words)
		}
	}
}

func refusalsArePlain(t *testing.T, o team) {
	grant := o.run()
	acting := "calls/" + o.perform(costing("3", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
	early := o.olga.form(acting, "Reconcile").submit("outcome", "not_attempted")
	holds(t, early.says(t, http.StatusConflict, "may still act").body, "Try again after</bdi> <time datetime=")

	o.halt(&remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Tool: "fetch_page"}})
	spoiled := []string{strings.Repeat("x", 5000), "\xff", grant.Id[:len(grant.Id)-4] + "aaaa", "-1"}
	fields := []string{
		"about", "shown", "submission", "digest", "note", "tell", "effect_ref", "used.usd", "used.?", "name", "tenant", "resume",
	}
	refusals := 0
	for _, change := range o.oneOfEachChange() {
		page := o.olga.get(change.page)
		if found := apiWords().FindString(page.words()); found != "" && !strings.HasPrefix(change.page, "calls/") {
			t.Errorf("%q is a word of the API, on %s", found, change.page)
		}
		for _, field := range fields {
			for _, value := range spoiled {
				// The long note keeps a form from succeeding where the field has no bearing on it.
				got := o.olga.formIn(page, change.page, change.button).submit(append(change.fields, "note", spoiled[0], field, value)...)
				speaksPlainly(t, got)
				if got.status >= http.StatusInternalServerError {
					t.Errorf("%s with a bad %s gives %d", change.button, field, got.status)
				}
				refusals += strings.Count(got.body, `role="alert"`)
			}
		}
		stranger := o.dana.formIn(page, change.page, change.button)
		speaksPlainly(t, stranger.submit(append(change.fields, "form_token", o.dana.formToken())...))
	}
	equal(t, refusals > 200, true)
	o.olga.post("emergency", "kind", "run", "name", spoiled[2]).says(t, http.StatusNotFound, "no run or grant with that ID")
	for _, page := range []string{"", "grants", "activity", "emergency"} {
		for _, query := range []string{"tenant=globex", "tenant=%21", "run=x", "page=%21", "halts-page=%21", "verdict=maybe", "q=%ff"} {
			speaksPlainly(t, o.olga.get(page+"?"+query))
		}
	}
}
