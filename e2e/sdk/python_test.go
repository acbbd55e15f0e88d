package sdk

import (
	"os/exec"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/pythontest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestPythonPassesItsOwnTests(t *testing.T) {
	t.Parallel()
	dir := pythontest.Project(t, "sdk/python")
	suite := exec.CommandContext(t.Context(), "make", "-C", dir, "test", "REMIT_BIN="+remittest.Binary(t))
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
