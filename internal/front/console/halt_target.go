package console

import (
	"encoding/base64"
	"net/http"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// haltTarget reads a halt form. Only its checkbox means every tenant, so that a field left empty cannot.
func (v *visit) haltTarget() (target *remitv1.HaltTarget, err error) {
	kind := v.posted("kind")
	name := v.posted("name")
	everywhere := v.posted("everywhere") != ""
	target = &remitv1.HaltTarget{}
	if !everywhere {
		target.Tenant = v.posted("tenant")
	}
	_, isGrantID := ident.Parse(ident.Grant, name)
	switch {
	case kind == "run" && isGrantID:
		return &remitv1.HaltTarget{GrantId: name}, nil
	case target.Tenant == "" && !everywhere:
		return nil, refusal(http.StatusBadRequest, "Choose the tenant in which to halt.")
	case kind == "all":
		target.Everything = everywhere
	case name == "": // The target would be the whole tenant.
		return nil, errNoHaltName
	case kind == "tool":
		target.Tool = name
	case kind == "agent":
		target.Agent, err = entityID(name, "Agent")
	case kind == "user":
		target.User, err = entityID(name, "User")
	case kind == "run":
		return v.labelledRun(target.Tenant, name)
	default:
		return nil, errNoHaltName
	}
	return target, err
}

var errNoHaltName = refusal(http.StatusBadRequest, "Name the tool, agent, user or run to halt.")

// entityID reads a name as the command line does: bare, or with its type.
func entityID(name, onlyType string) (string, error) {
	entity, err := client.ParseEntity(name, onlyType)
	if err != nil || entity.Type != onlyType || entity.Id == "" {
		const text = `“%s” does not name that kind of thing, so nothing was halted. Write its name alone, or as %s::"name".`
		return "", refusal(http.StatusBadRequest, text, diag.Shorten(name, 60), onlyType)
	}
	return entity.Id, nil
}

// labelledRun never picks between grants, since the wrong one would go on running.
func (v *visit) labelledRun(tenant, label string) (*remitv1.HaltTarget, error) {
	if tenant == "" {
		return nil, refusal(http.StatusBadRequest, "A label names a run within one tenant. Choose that, or give the run's ID.")
	}
	request := &remitv1.ListGrantsRequest{Tenant: tenant, Label: label}
	live, err := client.Collect(client.Pages(v.ctx, v.grants.ListGrants, request, (*remitv1.ListGrantsResponse).GetGrants), 2)
	label = diag.Shorten(label, 60)
	switch {
	case err != nil:
		return nil, err
	case len(live) == 0:
		return nil, refusal(http.StatusNotFound, "No live run or grant in %s has the ID or label “%s”, so nothing was halted.", tenant, label)
	case len(live) > 1:
		return nil, refusal(http.StatusConflict, "Several live grants have the label “%s”, so nothing was halted. Give the ID of one.", label)
	}
	return &remitv1.HaltTarget{GrantId: live[0].Id}, nil
}

// haltKey carries a target through a form, which would not keep every character of a name.
func haltKey(target *remitv1.HaltTarget) (string, error) {
	data, err := proto.Marshal(target)
	return base64.RawURLEncoding.EncodeToString(data), err
}

func parseHaltKey(key string) (*remitv1.HaltTarget, error) {
	target := &remitv1.HaltTarget{}
	data, err := base64.RawURLEncoding.DecodeString(key)
	if err != nil || proto.Unmarshal(data, target) != nil {
		return nil, refusal(http.StatusBadRequest, "The form does not name a halt.")
	}
	return target, nil
}
