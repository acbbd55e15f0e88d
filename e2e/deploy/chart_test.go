//go:build linux

package deploy

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var chart = remittest.Path("deploy/helm/remit")

// helm runs in the folder of the docs' examples, and always takes their values.yaml first.
func helm(t *testing.T, command string, flags ...string) *exec.Cmd {
	run := tool(t, "helm", append([]string{command, "remit", chart, "--namespace", "remit", "-f", "values.yaml"}, flags...)...)
	run.Dir = examples(t)
	return run
}

func render(t *testing.T, flags ...string) (objects []object) {
	t.Helper()
	documents := yaml.NewDecoder(strings.NewReader(succeed(t, helm(t, "template", flags...))))
	for {
		var o object
		err := documents.Decode(&o.whole)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(0, err)
		must(0, json.Unmarshal(must(json.Marshal(o.whole)), &o))
		objects = append(objects, o)
	}
}

// everyOption sets the values that the docs' examples leave alone.
var everyOption = []string{"-f", "postgres.yaml", "-f", "replicas.yaml", "-f", "sign-in.yaml", "-f", "with-gateway.yaml",
	"-f", remittest.Path("e2e/deploy/testdata/every-option.yaml")}

func TestChartPassesHelmsLint(t *testing.T) {
	needTools(t)
	succeed(t, tool(t, "helm", "lint", "--strict", chart, "-f", filepath.Join(examples(t), "values.yaml")))
}

func TestChartHasAVolumeOrADisruptionBudget(t *testing.T) {
	needTools(t)
	for flags, want := range map[string]string{
		"":                                  "ConfigMap Deployment PersistentVolumeClaim Service",
		"--set volume.existingClaim=mine":   "ConfigMap Deployment Service",
		"-f postgres.yaml":                  "ConfigMap Deployment Service",
		"-f postgres.yaml -f replicas.yaml": "ConfigMap Deployment PodDisruptionBudget Service",
	} {
		var kinds []string
		for _, o := range render(t, strings.Fields(flags)...) {
			kinds = append(kinds, o.Kind)
		}
		slices.Sort(kinds)
		if got := strings.Join(kinds, " "); got != want {
			t.Errorf("with %q the chart has %s, want %s", flags, got, want)
		}
	}
}

func TestChartRefusesValuesThatCannotWork(t *testing.T) {
	needTools(t)
	for setting, want := range map[string]string{
		"replicas=2":                                        "needs postgres.secretName",
		"replica=2":                                         "'replica' not allowed",
		"postgres.url=postgres://db/remit":                  "'url' not allowed",
		"image.repository=":                                 "set image.repository",
		"image.tag=":                                        "set image.tag or image.digest",
		"tls.secretName=":                                   "set either tls.secretName",
		"tls.insecure=true":                                 "set either tls.secretName",
		"tls.insecure=true,tls.secretName=":                 "tls.privateCA needs",
		"publicURL=remit.example.com":                       "/publicURL",
		"resources.limits.memory=1G":                        "/resources/limits/memory",
		`policies.\.\./x=y`:                                 "../x",
		"gateway.tls.secretName=":                           "set either gateway.tls.secretName",
		"gateway.key.secretName=":                           "set gateway.key.secretName",
		"gateway.oidcIssuer=":                               "set gateway.oidcIssuer",
		"gateway.disruptionBudget.maxUnavailable=sometimes": "/gateway/disruptionBudget/maxUnavailable",
	} {
		output, err := helm(t, "template", "-f", "with-gateway.yaml", "--set", setting).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("--set %s gave %v, want %q:\n%.500s", setting, err, want, output)
		}
	}
}
