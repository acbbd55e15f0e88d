package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pep"
	"github.com/remit-pdp/remit/pep/output"
)

type milliseconds int64

func (ms milliseconds) duration() time.Duration { return time.Duration(ms) * time.Millisecond }

// command is a line of the driver's protocol.
type command struct {
	Op     string
	Client struct {
		URL, Token string
		Timeout    milliseconds `json:"timeout_ms"`
		RetryFor   milliseconds `json:"retry_for_ms"`
	}
	Call struct {
		Agent, Grant, Tool, Arguments, Purpose, Audience, Traceparent string

		Tainted, Show  bool
		Secrets        []string
		IdempotencyKey string            `json:"idempotency_key"`
		ExtraCost      map[string]string `json:"extra_cost"`
		ApprovalWait   milliseconds      `json:"approval_wait_ms"`
	}
	Effect struct {
		Then, Message, Outcome, Value string

		Used      map[string]string
		Tainted   bool
		EffectRef string `json:"effect_ref"`
		ErrorCode string `json:"error_code"`
	}
	Child struct {
		Agent     string
		Tools     []string
		Resources []*remitv1.EntityRef
		Budgets   map[string]string
		TTL       milliseconds `json:"ttl_ms"`
	}
	Run         pep.Run
	Reservation string
	ApprovalID  string       `json:"approval_id"`
	TTL         milliseconds `json:"ttl_ms"`
}

func driveGo() {
	commands := json.NewDecoder(os.Stdin)
	for {
		var c command
		if commands.Decode(&c) != nil {
			return
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		answer, err := c.execute(ctx)
		writeLine(merged(describe(err), answer))
		stop()
	}
}

func writeLine(line object) { _ = json.NewEncoder(os.Stdout).Encode(line) }

func (c *command) execute(ctx context.Context) (object, error) {
	remit, err := pep.Dial(pep.Config{Server: strings.TrimPrefix(c.Client.URL, "http://"), Token: c.Client.Token})
	if err != nil {
		return nil, err
	}
	defer remit.Close()
	remit.Timeout = c.Client.Timeout.duration()
	remit.RetryFor = c.Client.RetryFor.duration()
	if c.Call.Traceparent != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "traceparent", c.Call.Traceparent)
	}
	var reservation pep.Reservation
	_ = json.Unmarshal([]byte(c.Reservation), &reservation) // Most commands have none.
	switch c.Op {
	case "do":
		result, err := remit.Do(ctx, c.call(), c.effect)
		return c.conclude(ctx, remit, result, err)
	case "do_reserved":
		result, err := remit.DoReserved(ctx, reservation, c.effect)
		return c.conclude(ctx, remit, result, err)
	case "reserve":
		return queued(remit.Reserve(ctx, c.call(), c.TTL.duration()))
	case "extend":
		return queued(remit.Extend(ctx, reservation, c.TTL.duration()))
	case "release":
		return nil, remit.Release(ctx, reservation)
	case "wait":
		state, err := remit.WaitForApproval(ctx, c.ApprovalID)
		return object{"state": word(state, "APPROVAL_STATE_")}, err
	case "tools":
		tools, err := remit.Tools(ctx, c.Call.Agent, c.Call.Grant)
		var names []string
		for _, tool := range tools {
			names = append(names, tool.Name)
		}
		return object{"tools": names}, err
	case "delegate":
		return granted(remit.Delegate(ctx, c.child()))
	case "open_run":
		return granted(remit.OpenRun(ctx, c.Run))
	}
	return nil, errors.New("unknown op " + c.Op)
}

func (c *command) call() pep.Call {
	return pep.Call{
		Agent:          c.Call.Agent,
		GrantID:        c.Call.Grant,
		Tool:           c.Call.Tool,
		Arguments:      json.RawMessage(c.Call.Arguments),
		IdempotencyKey: c.Call.IdempotencyKey,
		ExtraCost:      c.Call.ExtraCost,
		Tainted:        c.Call.Tainted,
		Purpose:        c.Call.Purpose,
		Audience:       c.Call.Audience,
		InsertDerived:  true,
		ApprovalWait:   c.Call.ApprovalWait.duration(),
	}
}

func (c *command) child() *remitv1.GrantSpec {
	return &remitv1.GrantSpec{
		ParentId:  c.Call.Grant,
		Subject:   &remitv1.EntityRef{Type: "Agent", Id: c.Child.Agent},
		Tools:     c.Child.Tools,
		Resources: c.Child.Resources,
		Budgets:   c.Child.Budgets,
		Ttl:       durationpb.New(c.Child.TTL.duration()),
	}
}

func queued(reservation pep.Reservation, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(reservation)
	return object{"reservation": string(text)}, err
}

func granted(grant *remitv1.Grant, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return object{"grant": grant.Id}, nil
}

// effectError is an error of the effect's own.
type effectError struct{ error }

func (e effectError) Unwrap() error { return e.error }

func (c *command) effect(ctx context.Context, permit pep.Permit) (pep.Result, error) {
	writeLine(object{"effect": object{"arguments": string(permit.Arguments), "derived": string(permit.Derived), "receipt": permit.Receipt}})
	result := pep.Result{
		Outcome:   pep.Outcome(remitv1.Outcome_value["OUTCOME_"+strings.ToUpper(c.Effect.Outcome)]),
		Used:      c.Effect.Used,
		EffectRef: c.Effect.EffectRef,
		ErrorCode: c.Effect.ErrorCode,
		Tainted:   c.Effect.Tainted,
	}
	if !c.Call.Show {
		result.Value = json.RawMessage(c.Effect.Value)
	}
	switch c.Effect.Then {
	case "raise":
		return result, effectError{errors.New(c.Effect.Message)}
	case "time_out":
		return result, effectError{context.DeadlineExceeded}
	case "hang":
		<-ctx.Done()
		return result, ctx.Err()
	}
	return result, nil
}

// conclude answers for a call whose effect may have run.
func (c *command) conclude(ctx context.Context, remit *pep.Client, result pep.Result, err error) (object, error) {
	answer := object{"report_failed": result.ReportErr != nil}
	_, raised := errors.AsType[effectError](err)
	withheld := err != nil && !raised && result.ReportErr != nil
	if withheld {
		return object{"result": "withheld"}, nil
	}
	if !c.Call.Show || err != nil && !raised {
		return answer, err
	}
	checker, checkerErr := c.checker(ctx, remit)
	if checkerErr != nil {
		return nil, checkerErr
	}
	if raised {
		answer["shown"] = checker.Failure(err.Error())
		return answer, err
	}
	checked, err := checker.Check(c.content())
	if err != nil {
		return object{"result": "withheld"}, nil //nolint:nilerr // That is the answer.
	}
	answer["shown"] = strings.Join(slices.Concat(checked.Text, checked.Notes), "\n")
	return answer, nil
}

func (c *command) checker(ctx context.Context, remit *pep.Client) (*output.Checker, error) {
	tools, err := remit.Tools(ctx, c.Call.Agent, c.Call.Grant)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(tools, func(tool *remitv1.Tool) bool { return tool.Name == c.Call.Tool })
	return output.New(tools[i], c.Call.Secrets...)
}

func (c *command) content() output.Content {
	content := output.Content{Text: []string{c.Effect.Value}, Untrusted: c.Effect.Tainted}
	isText := json.Unmarshal([]byte(c.Effect.Value), &content.Text[0]) == nil
	if !isText {
		content.Structured = json.RawMessage(c.Effect.Value)
	}
	return content
}

// describe is the answer's account of an error.
func describe(err error) object {
	var (
		denied      *pep.DeniedError
		approval    *pep.ApprovalRequiredError
		duplicate   *pep.DuplicateError
		unavailable *pep.UnavailableError
		raised      effectError
	)
	refusal, isRefusal := status.FromError(err)
	switch {
	case err == nil:
		return object{"result": "ok"}
	case errors.As(err, &raised):
		return object{"result": "raised"}
	case errors.Is(err, context.Canceled):
		return object{"result": "cancelled"}
	case errors.As(err, &denied):
		return object{"result": "denied", "reason": word(denied.Reason, "REASON_"), "message": denied.Message}
	case errors.As(err, &approval):
		return object{"result": "approval_required", "approval_id": approval.ApprovalID, "message": approval.Message}
	case errors.As(err, &duplicate):
		first := duplicate.First
		return object{"result": "duplicate", "first_outcome": word(first.GetOutcome(), "OUTCOME_"), "first_value": first.GetResultJson()}
	case errors.As(err, &unavailable):
		return object{"result": "unavailable"}
	case isRefusal:
		return object{"result": "refused", "code": word(rpccode.Code(refusal.Code()), "")}
	}
	return object{"result": "crashed", "message": err.Error()}
}
