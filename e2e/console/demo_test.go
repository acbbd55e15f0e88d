package console

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// playDemo does what make run does beside the server, and returns what it prints.
func (d *desk) playDemo() string {
	script := exec.CommandContext(d.t.Context(), "sh", remittest.Path("policies/billing/seed/demo.sh"), remittest.Binary(d.t))
	script.Env = append(os.Environ(), "REMIT_DATA="+d.Data)
	script.Stderr = d.t.Output()
	return string(must(script.Output()))
}

var linkIn = regexp.MustCompile(`http\S+`).FindString

func newcomer(t *testing.T, o office) {
	d := startDesk(t, remittest.Billing())
	greta := o.stranger()
	greta.open(linkIn(d.playDemo()))
	greta.follow(".gate button")
	greta.inspect("demo-inbox")
	greta.follow("#waiting a")
	holds(t, greta.text("main"), "240 usd", "Customer hooli", "Second charge of 3 March.", "billed twice")
	greta.inspect("demo-approval")
	greta.follow(approve)
	holds(t, greta.text("main"), "The agent may make this call once", "greta signed")
	for _, page := range []string{"grants", "activity", "emergency"} {
		greta.follow("nav a[href$=" + page + "]")
		greta.inspect("demo-" + page)
	}
}

func TestASecondMakeRunAddsNoGrantsAndSaysWhetherARequestWaits(t *testing.T) {
	d := startDesk(t, remittest.Billing())
	printed := d.playDemo()
	holds(t, printed, "A refund waits")
	greta := d.stranger()
	greta.useLink(linkIn(printed)).is(t, http.StatusSeeOther)
	id := regexp.MustCompile(`apr1_\w+`).FindString(greta.get("").body)
	greta.post("approvals/"+id, "answer", "approve", "digest", d.request(id).Digest).is(t, http.StatusSeeOther)
	equal(t, d.request(id).State, approved)

	printed = d.playDemo()
	lacks(t, printed, "A refund waits")
	greta.useLink(linkIn(printed)).is(t, http.StatusSeeOther)
	equal(t, strings.Count(greta.get("grants").is(t, http.StatusOK, "60 held").body, "</a> <bdi>month-end"), 1)
	greta.get("activity").is(t, http.StatusOK, "Unknown outcomes", "1 denied")
}
