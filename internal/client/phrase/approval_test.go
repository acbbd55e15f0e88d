package phrase

import (
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestRequestsOfOneToolDifferInBrief(t *testing.T) {
	for want, resources := range map[string][]*remitv1.Resource{
		"git push --force, /work/log": {{Type: "Command", Id: "git push", Text: "git push --force"}, {Type: "Path", Id: "/work/log"}},
		`{"name":"deploy"}`:           {{Type: "Tool", Id: "run"}},
	} {
		request := &remitv1.Approval{Tool: "run", ArgumentsJson: `{"name":"deploy"}`, Resources: resources}
		if got := InBrief(request); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
