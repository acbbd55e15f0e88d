package sdk

import (
	"os/exec"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestTypeScriptPassesItsOwnTests(t *testing.T) {
	t.Parallel()
	dir := nodetest.Project(t, "sdk/typescript")
	suite := exec.CommandContext(t.Context(), "make", "-C", dir, "test", "REMIT_BIN="+remittest.Binary(t))
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
