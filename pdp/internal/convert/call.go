package convert

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

// fewResources keeps notices and taint small, however many resources a call has.
const fewResources = 5

// FirstResources returns the first few resources of a call.
func FirstResources(resources []*record.Resource) []*record.Resource {
	return resources[:min(len(resources), fewResources)]
}

// Resources converts stored resources for the API.
func Resources(records []*record.Resource) []*remitv1.Resource {
	return Each(records, func(r *record.Resource) *remitv1.Resource {
		return &remitv1.Resource{Type: r.Type, Id: r.Id, Role: r.Role, Text: r.Text}
	})
}

// LoggedResources converts stored resources for the audit log.
func LoggedResources(records []*record.Resource) []audit.Resource {
	return Each(records, func(r *record.Resource) audit.Resource {
		return audit.Resource{Type: r.Type, ID: r.Id, Role: r.Role, Text: r.Text}
	})
}

// CallStatus describes a call that is in the given state. It leaves out the result, which is for its agent alone.
func CallStatus(tenant string, call *record.Call, state record.CallState) *remitv1.CallStatus {
	status := &remitv1.CallStatus{
		DecisionId:  call.DecisionId,
		Tenant:      tenant,
		RunId:       call.RunId,
		Delegator:   User(call.User),
		Tool:        call.Tool,
		Resources:   Resources(call.Resources),
		State:       remitv1.CallState(state),
		Outcome:     remitv1.Outcome(call.Outcome),
		Cost:        Costs(call.Cost).Map(),
		Charged:     Costs(call.Charged).Map(),
		Enforcer:    call.Enforcer,
		CommittedAt: Timestamp(call.CommittedAt),
		ActBefore:   Timestamp(call.ActBefore),
		EndedAt:     Timestamp(call.EndedAt),
		EffectRef:   call.EffectRef,
		ErrorCode:   call.ErrorCode,
		Tainted:     call.ResultTainted,
		Reconciled:  call.Reconciled,
	}
	if len(call.GrantIds) > 0 {
		status.GrantId = Last(call.GrantIds)
		status.Principal = Agent(Last(call.Agents))
	}
	return status
}

// DescribeCall fills in what an audit entry says of a stored call, and returns the entry.
func DescribeCall(entry audit.Entry, call *record.Call) *audit.Entry {
	entry.DecisionID = call.DecisionId
	entry.RunID = call.RunId
	entry.User = call.User
	entry.Agents = call.Agents
	entry.Tool = call.Tool
	entry.Cost = Costs(call.Cost)
	entry.Used = Costs(call.Charged)
	entry.Outcome = remitv1.Outcome(call.Outcome)
	entry.EffectRef = call.EffectRef
	entry.ErrorCode = call.ErrorCode
	entry.Tainted = call.ResultTainted
	entry.ApprovalID = call.ApprovalId
	entry.Tier = HighestTier(call.Tiers)
	if digest := call.Apart.GetResourcesDigest(); digest != "" {
		entry.Omitted = map[string]string{"resources": digest}
	} else {
		entry.Resources = LoggedResources(call.Resources)
	}
	return &entry
}

// CallNotice starts a notice about a call.
func CallNotice(call *record.Call, kind remitv1.NoticeKind, message string) *remitv1.Notice {
	return &remitv1.Notice{
		Kind:          kind,
		Message:       message,
		DecisionId:    call.DecisionId,
		RunId:         call.RunId,
		Delegator:     User(call.User),
		Agent:         Agent(Last(call.Agents)),
		Tool:          call.Tool,
		Resources:     Resources(FirstResources(call.Resources)),
		ResourceCount: resourceCount(call),
	}
}

// TaintSource names a call as what tainted its run.
func TaintSource(call *record.Call) *record.TaintSource {
	return &record.TaintSource{
		Tool:          call.Tool,
		Resources:     FirstResources(call.Resources),
		ResourceCount: resourceCount(call),
		DecisionId:    call.DecisionId,
	}
}

// resourceCount is 0 for a call that was stored with its resources apart and uncounted.
func resourceCount(call *record.Call) int32 {
	if call.Apart.GetResources() != nil {
		return call.Apart.ResourceCount
	}
	return int32(len(call.Resources))
}

// Taint converts the stored sources of a run's taint.
func Taint(sources []*record.TaintSource) []*remitv1.TaintSource {
	return Each(sources, func(source *record.TaintSource) *remitv1.TaintSource {
		return &remitv1.TaintSource{
			Tool:          source.Tool,
			Resources:     Resources(source.Resources),
			ResourceCount: source.ResourceCount,
			DecisionId:    source.DecisionId,
			Time:          Timestamp(source.Time),
		}
	})
}

// Tool describes a tool to an agent.
func Tool(c *contract.Contract) *remitv1.Tool {
	return &remitv1.Tool{
		Name:             c.Name,
		Title:            c.Title,
		Description:      c.Description,
		InputSchemaJson:  c.InputSchema,
		OutputSchemaJson: c.OutputSchema,
		AnnotationsJson:  c.Annotations,
		Version:          c.Version,
		Class:            Class(uint32(c.Class)),
		Tier:             Tier(uint32(c.Tier)),
		ContractDigest:   c.Digest,
		ContractJson:     c.Definition,
		CheckOutput:      c.HasOutputRules(),
	}
}
