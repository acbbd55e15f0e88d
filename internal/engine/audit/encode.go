package audit

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/remit-pdp/remit/internal/value/amount"
)

// MaxEntryBytes is past what the largest request can cause, and within what the store can hold.
const MaxEntryBytes = 48 << 20

// otherMembersBytes is generous for the members that Prepare leaves. If they need more, the buffer grows.
const otherMembersBytes = 16 << 10

var errTooLarge = errors.New("the audit entry is larger than 48 MiB")

// body is the members of an entry that do not depend on its place in a log, each led by a comma.
type body []byte

// bodies has spare buffers of up to chunkBytes.
var bodies = sync.Pool{New: func() any { return new(body) }}

// newBody returns an empty buffer, which the caller releases. A prepared entry fits in it, so it is copied only once.
func newBody(e *Entry) *body {
	b := bodies.Get().(*body)
	*b = (*b)[:0]
	if e.prepared != nil {
		*b = slices.Grow(*b, e.prepared.size()+len(e.Detail)+otherMembersBytes)
	}
	return b
}

// encode returns a body that ends in a newline, and that the caller releases.
func encode(e *Entry) (*body, error) {
	b := newBody(e)
	if err := b.members(e); err != nil {
		return nil, err
	}
	b.add("\n")
	return b, nil
}

func (b *body) members(e *Entry) error {
	start := len(*b)
	known := e.preparedSoFar()
	b.front(e)
	b.call(e, &known)
	b.decision(e, &known)
	b.result(e, &known)
	b.omitted(e.Omitted)
	if len(*b)-start > MaxEntryBytes {
		return errTooLarge
	}
	return nil
}

func (b *body) isReusable() bool { return cap(*b) <= chunkBytes }

func (b *body) release() {
	if b.isReusable() {
		bodies.Put(b)
	}
}

// keep returns bytes that outlive release. It copies only a small buffer, since a large one is never used again.
func (b *body) keep() []byte {
	if b.isReusable() {
		return bytes.Clone(*b)
	}
	return *b
}

// front writes the members that readFront relies on, in the order that it expects.
func (b *body) front(e *Entry) {
	b.add(`,"time":"`)
	*b = e.Time.UTC().AppendFormat(*b, time.RFC3339Nano)
	b.add(`","kind":`)
	b.quote(string(e.Kind))
	b.number(`,"tier":`, int64(e.Tier))
	b.text(`,"decision_id":`, e.DecisionID)
	b.text(`,"run_id":`, e.RunID)
}

func (b *body) call(e *Entry, known *prepared) {
	b.text(`,"actor":`, e.Actor)
	b.text(`,"actor_user":`, e.ActorUser)
	b.text(`,"trace_id":`, e.TraceID)
	b.text(`,"user":`, e.User)
	b.texts(`,"agents":`, e.Agents)
	b.grants(e.Grants)
	b.text(`,"tool":`, e.Tool)
	b.text(`,"bundle_digest":`, e.BundleDigest)
	b.text(`,"contract_digest":`, e.ContractDigest)
	b.json(`,"arguments":`, e.Arguments, known.arguments)
	b.flag(`,"masked":true`, e.Masked)
	b.resources(`,"resources":`, e.Resources, known.resources)
	b.json(`,"derived":`, e.Derived, known.derived)
	b.costs(`,"cost":`, e.Cost)
	b.costs(`,"extra_cost":`, e.ExtraCost)
	b.text(`,"idempotency_key":`, e.IdempotencyKey)
	b.text(`,"purpose":`, e.Purpose)
}

func (b *body) decision(e *Entry, known *prepared) {
	b.text(`,"verdict":`, verdicts.word(e.Verdict))
	b.text(`,"reason":`, reasons.word(e.Reason))
	b.text(`,"detail":`, e.Detail)
	b.texts(`,"policies":`, e.Policies)
	b.parts(e.Parts)
	b.texts(`,"limits":`, e.Limits)
	b.texts(`,"shadow":`, e.Shadow)
	b.text(`,"shadow_verdict":`, verdicts.word(e.ShadowVerdict))
	b.flag(`,"tainted":true`, e.Tainted)
	b.flag(`,"replayed":true`, e.Replayed)
	b.number(`,"entities_version":`, e.EntitiesVersion)
	b.json(`,"facts":`, e.Facts, known.facts)
	b.json(`,"site":`, e.Site, known.site)
	b.text(`,"approval_id":`, e.ApprovalID)
	b.approvers(e.Approvers)
	b.flag(`,"reused":true`, e.Reused)
	b.flag(`,"client_asks":true`, e.ClientAsks)
	b.flag(`,"handed_to_client":true`, e.HandedToClient)
}

func (b *body) result(e *Entry, known *prepared) {
	b.text(`,"outcome":`, outcomes.word(e.Outcome))
	b.costs(`,"used":`, e.Used)
	b.text(`,"effect_ref":`, e.EffectRef)
	b.text(`,"error_code":`, e.ErrorCode)
	b.resources(`,"changed":`, e.Changed, known.changed)
	b.text(`,"note":`, e.Note)
	b.json(`,"change":`, e.Change, known.change)
}

func (b *body) add(literal string) { *b = append(*b, literal...) }

func (b *body) quote(text string) {
	*b, _ = jsontext.AppendQuote(*b, text) // The error only says that bytes which are not UTF-8 were replaced.
}

func (b *body) text(key, text string) {
	if text != "" {
		b.add(key)
		b.quote(text)
	}
}

func (b *body) number(key string, n int64) {
	if n != 0 {
		b.add(key)
		*b = strconv.AppendInt(*b, n, 10)
	}
}

func (b *body) flag(member string, set bool) {
	if set {
		b.add(member)
	}
}

// verbatim removes white space from JSON and changes nothing else.
var verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

// json writes a member that holds JSON. If Prepare has encoded its value already, that is only copied.
func (b *body) json(key, text string, encoded []byte) {
	if text == "" {
		return
	}
	b.add(key)
	if encoded != nil {
		*b = append(*b, encoded...)
		return
	}
	start := len(*b)
	formatted, err := jsontext.AppendFormat(*b, text, verbatim)
	if err == nil && strings.IndexByte("{[", formatted[start]) >= 0 && isShallow(text) {
		*b = formatted
		return
	}
	b.quote(text)
}

// isShallow reports whether valid JSON is shallow enough to be read inside an entry that is inside a proof.
func isShallow(text string) bool {
	return len(text) < 1000 || jsontext.Value("[[[["+text+"]]]]").IsValid(verbatim)
}

// item starts the i-th item of a list or an object, and end closes one of n items.
func (b *body) item(i int, key string, opening byte) {
	if i == 0 {
		b.add(key)
		*b = append(*b, opening)
	} else {
		*b = append(*b, ',')
	}
}

func (b *body) end(n int, closing byte) {
	if n > 0 {
		*b = append(*b, closing)
	}
}

func (b *body) texts(key string, texts []string) {
	for i, text := range texts {
		b.item(i, key, '[')
		b.quote(text)
	}
	b.end(len(texts), ']')
}

func (b *body) costs(key string, costs amount.Costs) {
	for i, cost := range costs {
		b.item(i, key, '{')
		b.quote(cost.Unit)
		b.text(":", cost.Amount.String())
	}
	b.end(len(costs), '}')
}

func (b *body) grants(grants []Grant) {
	for i, grant := range grants {
		b.item(i, `,"grants":`, '[')
		b.add(`{"id":`)
		b.quote(grant.ID)
		b.number(`,"revision":`, grant.Revision)
		b.add("}")
	}
	b.end(len(grants), ']')
}

func (b *body) parts(parts *Parts) {
	if parts == nil {
		return
	}
	b.places(`,"parts":{"allowed":[`, parts.Allowed)
	b.places(`],"asking":[`, parts.Asking)
	b.places(`],"forbidden":[`, parts.Forbidden)
	b.add("]}")
}

func (b *body) places(opening string, places []int32) {
	b.add(opening)
	for i, place := range places {
		if i > 0 {
			b.add(",")
		}
		*b = strconv.AppendInt(*b, int64(place), 10)
	}
}

func (b *body) omitted(digests map[string]string) {
	if len(digests) == 0 {
		return
	}
	for i, name := range slices.Sorted(maps.Keys(digests)) {
		b.item(i, `,"omitted":`, '{')
		b.quote(name)
		b.add(":")
		b.quote(digests[name])
	}
	b.add("}")
}

// resources writes a list of resources. If Prepare has encoded it already, that is only copied.
func (b *body) resources(key string, resources []Resource, encoded []byte) {
	if len(resources) > 0 && encoded != nil {
		b.add(key)
		*b = append(*b, encoded...)
		return
	}
	for i, resource := range resources {
		b.item(i, key, '[')
		b.add(`{"type":`)
		b.quote(resource.Type)
		b.add(`,"id":`)
		b.quote(resource.ID)
		b.text(`,"role":`, resource.Role)
		b.text(`,"text":`, resource.Text)
		b.add("}")
	}
	b.end(len(resources), ']')
}

func (b *body) approvers(approvers []Approver) {
	for i, approver := range approvers {
		b.item(i, `,"approvers":`, '[')
		b.add(`{"user":`)
		b.quote(approver.User)
		b.number(`,"tier":`, int64(approver.Tier))
		b.text(`,"shown":`, approver.Shown)
		b.flag(`,"in_client":true`, approver.InClient)
		b.add("}")
	}
	b.end(len(approvers), ']')
}
