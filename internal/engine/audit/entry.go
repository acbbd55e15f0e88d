// Package audit keeps one append-only Merkle log for each tenant, and one for the system.
//
// An entry is one line of JSON that names its log and its index. It is stored and served as it was
// hashed, and leaves the log only through a pruning that is itself an entry.
package audit

import (
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/amount"
)

// Kind is what an entry records.
type Kind string

// The kinds of entry.
const (
	Authorize         Kind = "authorize"
	Reserve           Kind = "reserve"
	Commit            Kind = "commit"
	Release           Kind = "release"
	Expire            Kind = "expire"
	Report            Kind = "report"
	Unknown           Kind = "unknown"
	Reconcile         Kind = "reconcile"
	GetCall           Kind = "get_call"
	Explain           Kind = "explain"
	Evaluate          Kind = "evaluate"
	Search            Kind = "search"
	GrantIssued       Kind = "grant_issued"
	GrantRevised      Kind = "grant_revised"
	GrantRevoked      Kind = "grant_revoked"
	EntitiesPut       Kind = "entities_put"
	EntitiesDeleted   Kind = "entities_deleted"
	ApprovalRequested Kind = "approval_requested"
	Approved          Kind = "approved"
	Rejected          Kind = "rejected"
	ReuseWithdrawn    Kind = "reuse_withdrawn"
	Halted            Kind = "halted"
	Resumed           Kind = "resumed"
	AlreadyDone       Kind = "already_done"
	TaintCleared      Kind = "taint_cleared"
	KeyCreated        Kind = "key_created"
	KeyRevoked        Kind = "key_revoked"
	LinkCreated       Kind = "link_created"
	SignedIn          Kind = "signed_in"
	SignedOut         Kind = "signed_out"
	BundleActivated   Kind = "bundle_activated"
	SecretRotated     Kind = "secret_rotated"
	SecretPrepared    Kind = "secret_prepared"
	SecretRetired     Kind = "secret_retired"
	BackedUp          Kind = "backed_up"
	Restored          Kind = "restored"
	ClockReset        Kind = "clock_reset"
	Pruned            Kind = "pruned"
)

// Kinds lists what a filter may ask for. No entry is of the kind "tainted", but filters have always accepted the word.
var Kinds = []Kind{
	Authorize, Reserve, Commit, Release, Expire, Report, Unknown, Reconcile, GetCall, Explain, Evaluate, Search,
	GrantIssued, GrantRevised, GrantRevoked, EntitiesPut, EntitiesDeleted, ApprovalRequested, Approved, Rejected,
	Halted, Resumed, "tainted", TaintCleared, KeyCreated, KeyRevoked, BundleActivated, SecretRotated, Restored, Pruned,
	LinkCreated, SignedIn, SignedOut, SecretPrepared, SecretRetired, BackedUp, ClockReset, ReuseWithdrawn, AlreadyDone,
}

// Entry is one event. Empty fields are left out of its line.
//
// A field that holds JSON is written as JSON if it is a well-formed object or list, and else as a string.
type Entry struct {
	// Index and Tenant are set by Decode. Writing ignores them.
	Index  int64  `json:"index"`
	Tenant string `json:"tenant"`

	Time       time.Time `json:"time"`
	Kind       Kind      `json:"kind"`
	Tier       uint8     `json:"tier"` // the highest that applied, 0 to 4; decides retention
	DecisionID string    `json:"decision_id"`
	RunID      string    `json:"run_id"`
	Actor      string    `json:"actor"`      // the credential's name
	ActorUser  string    `json:"actor_user"` // its user, if they signed in with the identity provider
	TraceID    string    `json:"trace_id"`

	User           string       `json:"user"`
	Agents         []string     `json:"agents"` // IDs, the caller last
	Grants         []Grant      `json:"grants"`
	Tool           string       `json:"tool"`
	BundleDigest   string       `json:"bundle_digest"`
	ContractDigest string       `json:"contract_digest"`
	Arguments      string       `json:"-"` // JSON, already masked
	Masked         bool         `json:"masked"`
	Resources      []Resource   `json:"resources"`
	Derived        string       `json:"-"` // JSON
	Cost           amount.Costs `json:"-"`
	ExtraCost      amount.Costs `json:"-"` // the part of Cost that the caller gave
	IdempotencyKey string       `json:"idempotency_key"`
	Purpose        string       `json:"purpose"`

	Verdict         remitv1.Verdict `json:"-"`
	Reason          remitv1.Reason  `json:"-"`
	Detail          string          `json:"detail"`
	Policies        []string        `json:"policies"`
	Parts           *Parts          `json:"parts"`  // of a shell line
	Limits          []string        `json:"limits"` // those that had no room
	Shadow          []string        `json:"shadow"`
	ShadowVerdict   remitv1.Verdict `json:"-"`
	Tainted         bool            `json:"tainted"`
	Replayed        bool            `json:"replayed"`
	EntitiesVersion int64           `json:"entities_version"`
	Facts           string          `json:"-"` // JSON list: entities that came from the caller or a URL
	Site            string          `json:"-"` // JSON: what the enforcement point said of its machine
	ApprovalID      string          `json:"approval_id"`
	Approvers       []Approver      `json:"approvers"`
	Reused          bool            `json:"reused"`           // the approval was given for an earlier call
	ClientAsks      bool            `json:"client_asks"`      // the enforcement point offered its client's prompt
	HandedToClient  bool            `json:"handed_to_client"` // allowed only if the user agrees there, which Remit does not see

	Outcome   remitv1.Outcome `json:"-"`
	Used      amount.Costs    `json:"-"`
	EffectRef string          `json:"effect_ref"`
	ErrorCode string          `json:"error_code"`
	Changed   []Resource      `json:"changed"`

	Note   string `json:"note"`
	Change string `json:"-"` // JSON: what an administrative entry changed

	// Omitted maps the name of each member that OmitLarge left out to the digest of its JSON text.
	Omitted map[string]string `json:"omitted"`

	prepared *prepared // nil unless Prepare had something to do
}

// Grant is one link of a chain, at the revision that was in force.
type Grant struct {
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
}

// Resource is an entity that a call touched.
type Resource struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Role string `json:"role"`
	Text string `json:"text"` // of a command
}

// Parts is what the rules said of each part of a shell line. The numbers are places in Resources, from 0. A part that is in no
// list was not judged.
type Parts struct {
	Allowed   []int32 `json:"allowed"`
	Asking    []int32 `json:"asking"`
	Forbidden []int32 `json:"forbidden"`
}

// Approver is someone who answered a request, with the digest of what they were shown.
type Approver struct {
	User  string `json:"user"`
	Tier  uint8  `json:"tier"`
	Shown string `json:"shown"`
	// InClient says that they answered in the client's own prompt.
	InClient bool `json:"in_client"`
}
