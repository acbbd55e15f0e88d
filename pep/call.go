package pep

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Call is one tool call. Only Tool, Arguments and Purpose may come from what the model wrote.
type Call struct {
	Agent     string          `json:"agent"`               // the ID of the Agent that you authenticated. Required.
	GrantID   string          `json:"grant_id"`            // the grant that it calls under. Required.
	Tool      string          `json:"tool"`                // Required.
	Arguments json.RawMessage `json:"arguments,omitempty"` // a JSON object, as the agent sent it; empty means {}

	IdempotencyKey string            `json:"idempotency_key,omitempty"` // names one effect, so that a repeat is a DuplicateError
	ExtraCost      map[string]string `json:"extra_cost,omitempty"`      // decimal amounts by unit, on top of the contract's cost
	ContractDigest string            `json:"contract_digest,omitempty"` // the contract that you expect; empty means the current one
	ExpectedTenant string            `json:"expected_tenant,omitempty"` // if set, the grant must belong to it
	Facts          json.RawMessage   `json:"facts,omitempty"`           // entities of the types whose source is `caller`
	Tainted        bool              `json:"tainted,omitempty"`         // the agent has seen untrusted content
	Purpose        string            `json:"purpose,omitempty"`         // the agent's account of why, for approvers

	// Site is what you know of the machine on which the call runs, for a tool that takes paths or a shell line.
	Site *remitv1.Site `json:"site,omitempty"`
	// ClientAsks promises that, if Permit.Decision.AskUser is set, your client will ask the user and run the call only on
	// a yes. It counts only for a tool in the bundle's approvals.in_client.
	ClientAsks bool `json:"client_asks,omitempty"`

	// Audience asks for a Permit.Receipt that this upstream will accept. Permit.Arguments are then the
	// ones that it covers, with derived values where the contract puts them.
	Audience string `json:"audience,omitempty"`
	// OmitDefaults is for a tool that applies the defaults of its schema itself. Permit.Arguments then have a
	// default only if the decision read it, or if KeepDefaults names it.
	OmitDefaults bool `json:"omit_defaults,omitempty"`
	// KeepDefaults are JSON Pointers into the contract's inputSchema, such as /properties/limit/default.
	KeepDefaults []string `json:"keep_defaults,omitempty"`
	// InsertDerived puts each derived value into Permit.Arguments, where the contract's `into` says, in place of the agent's.
	InsertDerived bool `json:"insert_derived,omitempty"`
	// ApprovalWait is how long to wait for people before returning an ApprovalRequiredError.
	ApprovalWait time.Duration `json:"approval_wait,omitempty"`
}

func (c Call) message() *remitv1.Call {
	return &remitv1.Call{
		Principal:      agentRef(c.Agent),
		GrantId:        c.GrantID,
		Tool:           c.Tool,
		ArgumentsJson:  string(c.Arguments),
		IdempotencyKey: c.IdempotencyKey,
		ExtraCost:      c.ExtraCost,
		ContractDigest: c.ContractDigest,
		ExpectedTenant: c.ExpectedTenant,
		FactsJson:      string(c.Facts),
		Tainted:        c.Tainted,
		Purpose:        validText(c.Purpose),
		Site:           c.Site,
		ClientAsks:     c.ClientAsks,
	}
}

func agentRef(id string) *remitv1.EntityRef { return &remitv1.EntityRef{Type: "Agent", Id: id} }

// validText is for free text, since protobuf refuses to send a string that is not UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// Effect does what a call asks. It must act on the permit's arguments, and never on the call's.
type Effect func(ctx context.Context, permit Permit) (Result, error)

// Permit allows an effect to act once, now.
type Permit struct {
	Arguments json.RawMessage   // canonical, with defaults filled in unless Call.OmitDefaults is set
	Derived   json.RawMessage   // the contract's derived values; {} if it has none
	Receipt   string            // a JWT for this one call; empty unless Call.Audience asked for it
	Decision  *remitv1.Decision // the rest: its ID, the run, the resources, the cost
}

// Outcome is what became of an effect.
type Outcome = remitv1.Outcome

// The outcomes.
const (
	Succeeded    = remitv1.Outcome_OUTCOME_SUCCEEDED
	Failed       = remitv1.Outcome_OUTCOME_FAILED        // charged like a success
	NotAttempted = remitv1.Outcome_OUTCOME_NOT_ATTEMPTED // certainly never started: everything is given back
	Unknown      = remitv1.Outcome_OUTCOME_UNKNOWN       // stays charged until an operator settles it
)

// Result is an effect's account of itself. All of it is optional, and it counts also beside an error.
type Result struct {
	// Outcome is Succeeded if it is left out and there is no error. After an error it is Failed, or
	// Unknown if the error is a timeout or a cancellation.
	Outcome   Outcome
	Used      map[string]string    // what was really used, by unit; a unit left out is charged its whole cost
	EffectRef string               // such as a transaction ID; at most 1,000 bytes
	ErrorCode string               // a short code for a failure; at most 200 bytes
	Changed   []*remitv1.EntityRef // what the effect changed, for the log
	Tainted   bool                 // the result is untrusted content, which taints the run
	Value     json.RawMessage      // kept by Remit, up to 1 MiB, for DuplicateError.First

	// DecisionID is set by Do: the call's name in the audit log.
	DecisionID string
	// ReportErr is set by Do if Remit did not record all of the above. The effect has run even so.
	ReportErr error
}
