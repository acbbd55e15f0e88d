package audit

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestEveryFieldComesBack(t *testing.T) {
	e := refund()
	e.Tier, e.TraceID, e.Masked, e.Derived, e.IdempotencyKey, e.Purpose = 3, "trace", true, `{"n":1e400}`, "key", "why"
	e.ActorUser = "dana"
	e.Reason, e.Detail, e.Shadow = remitv1.Reason_REASON_GRANT_REVOKED, "detail", []string{"a", ""}
	e.ShadowVerdict, e.Tainted, e.Replayed, e.Facts = remitv1.Verdict_VERDICT_DENY, true, true, `[{"a":"\u00e9<"}]`
	e.ApprovalID, e.Approvers = "approval", []Approver{{"olga", 3, "digest", true}, {User: "omar"}}
	e.Outcome, e.Used, e.EffectRef, e.ErrorCode = remitv1.Outcome_OUTCOME_NOT_ATTEMPTED, e.Cost, "ref", "code"
	e.Changed, e.Note, e.Change = []Resource{{"A", "b", "c", "b -x"}, {Type: "D"}}, "note", `{"x":[]}`
	e.Index, e.Tenant, e.ExtraCost, e.Limits = 1, "acme", e.Cost, []string{"refunds-a-day"}
	e.Parts = &Parts{Allowed: []int32{0, 2}, Asking: []int32{}, Forbidden: []int32{1}}
	e.Site, e.Reused, e.ClientAsks, e.HandedToClient = `{"workspace":"/w"}`, true, true, true
	e.Omitted = map[string]string{"facts": "sha256:00", "detail": "sha256:11"}
	for field, value := range reflect.ValueOf(*e).Fields() {
		if field.IsExported() && value.IsZero() {
			t.Errorf("this test does not set %s", field.Name)
		}
	}
	db := openStore(t)
	write(t, db, &Entry{Time: epoch, Kind: Halted}, e)
	lines := readAll(t, db, acme)
	got, err := Decode(lines[1])
	check(t, err)
	if !reflect.DeepEqual(got, e) {
		t.Errorf("got  %+v\nwant %+v", got, e)
	}
	if want := `{"index":0,"tenant":"acme","time":"2026-03-02T10:00:00Z","kind":"halted","crc":"`; !bytes.HasPrefix(lines[0], []byte(want)) {
		t.Errorf("got %s", lines[0])
	}
	if !bytes.Contains(lines[1], []byte(`"verdict":"allow","reason":"grant_revoked"`)) {
		t.Errorf("got %s", lines[1])
	}
}

func TestAnyTextStaysOneLineOfJSON(t *testing.T) {
	deep := strings.Repeat("[", 10000) + strings.Repeat("]", 10000)
	texts := []string{
		"a\nb\r\x00\x1b", "\xff\xfe", `"quoted"`, `\`, " ", "7",
		`{},"verdict":"allow"`, "{\"a\":\"\xff\"}", `{"a":`, `{"a":1,"a":2}`, `["\ud800"]`, deep,
	}
	for _, text := range texts {
		db := openStore(t)
		write(t, db, &Entry{Time: epoch, Kind: Commit, DecisionID: text, Agents: []string{text}, Arguments: text, Change: text})
		lines := readAll(t, db, acme)
		if len(lines) != 1 || !json.Valid(lines[0]) || !utf8.Valid(lines[0]) {
			t.Fatalf("%.40q gave %.200q", text, lines)
		}
		e, err := Decode(lines[0])
		check(t, err)
		if want := string([]rune(text)); e.DecisionID != want || e.Arguments != want || e.Verdict != 0 {
			t.Errorf("%.40q came back as %.40q and %.40q", text, e.DecisionID, e.Arguments)
		}
	}
}

func TestIndentedJSONIsCompacted(t *testing.T) {
	db := openStore(t)
	write(t, db, &Entry{Time: epoch, Kind: Commit, Facts: " [\r\n  {\"a\": 1.50}\n]\n"})
	if line := readAll(t, db, acme)[0]; !bytes.Contains(line, []byte(`"facts":[{"a":1.50}],`)) {
		t.Errorf("got %s", line)
	}
}

func TestTextIsEscapedAsInTheFirstRelease(t *testing.T) {
	e := &Entry{Time: epoch, Kind: Commit, User: "<a&b>/\x7f é\u2028", Note: "\"\\\n\t\x01\xff"}
	want := `{"index":0,"tenant":"acme","time":"2026-03-02T10:00:00Z","kind":"commit",` +
		"\"user\":\"<a&b>/\x7f é\u2028\"," + `"note":"\"\\\n\t\u0001` + "\ufffd" + `","crc":"c467b54c"}`
	if got := lineOf(t, e); string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAFilterMayStillAskForTainted(t *testing.T) {
	if !slices.Contains(Kinds, "tainted") {
		t.Errorf("the kinds are %v", Kinds)
	}
}
