// Package differential makes the same calls to real MCP servers, directly and through the gateway, and compares
// what each server received and what its client got. `make differential` runs it, and needs Node, Git, and Python
// with venv. The bundle and the file of upstreams come from `remit init`, changed so that no tool needs an approval.
package differential

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var venvs = flag.String("venvs", "", "the folder that has a Python environment for each of mcp1.txt and mcp2.txt")

func TestMain(m *testing.M) { remittest.Main(m) }

// transcript has what each side saw, as JSON with sorted keys, under a name that says where it is from.
type transcript map[string]string

func TestServersWorkThroughTheGatewayAsTheyDoDirectly(t *testing.T) {
	if *venvs == "" {
		t.Skip("make differential installs the servers and runs this test")
	}
	project := must(filepath.EvalSymlinks(t.TempDir()))
	for _, s := range servers(t, project) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.dir = filepath.Join(project, s.name)
			direct := s.record(t, func(words []string) *exec.Cmd {
				command := exec.CommandContext(t.Context(), words[0], words[1:]...)
				command.Dir = s.dir
				command.Env = s.environment()
				return command
			})
			bundle := s.draftBundle(t)
			remit := remittest.Start(t, bundle)
			gated := s.record(t, func(words []string) *exec.Cmd {
				return remittest.Command(t, "mcp", "--data", remit.Data, "--grant", "task", "--config", s.config(t, bundle.Policies, words))
			})
			for name, text := range direct {
				// The gateway waits for a task on behalf of an agent that does not ask for one.
				direct[name] = strings.ReplaceAll(text, `"taskSupport":"required"`, `"taskSupport":"optional"`)
			}
			compare(t, direct, gated)
		})
	}
}

func compare(t *testing.T, direct, gated transcript) {
	both := maps.Clone(direct)
	maps.Copy(both, gated)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if direct[name] != gated[name] {
			t.Errorf("%s\ndirectly:    %.1500s\nthe gateway: %.1500s", name, direct[name], gated[name])
		}
	}
	t.Logf("compared %d definitions, requests and answers", len(both))
}

// draftBundle runs init, and then only lets every tool run without an approval.
func (s server) draftBundle(t *testing.T) remittest.Config {
	bundle := filepath.Join(t.TempDir(), "bundle")
	command := remittest.Command(t, append([]string{"init", bundle, "--from-mcp", "--"}, s.command...)...)
	command.Dir = s.dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("remit init: %v\n%s", err, output)
	}
	needsApproval := regexp.MustCompile(`(?m)^class: C[45]$`)
	for _, file := range must(filepath.Glob(filepath.Join(bundle, "tools", "*.yaml"))) {
		lowered := needsApproval.ReplaceAll(must(os.ReadFile(file)), []byte("$0\ntier: T1\ntier_reason: It changes only scratch files."))
		must(0, os.WriteFile(file, lowered, 0o600))
	}
	must(0, os.WriteFile(filepath.Join(bundle, "all.cedar"), []byte(`@id("all") permit (principal, action, resource);`), 0o600))
	return remittest.Config{Policies: bundle, Args: []string{"--seed", filepath.Join(bundle, "seed.yaml")}}
}

// config is the file of upstreams that init wrote, with the tapped command and the test's variables.
func (s server) config(t *testing.T, bundle string, words []string) (path string) {
	variables := map[string]string{}
	for _, variable := range s.environment() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	text := string(must(os.ReadFile(filepath.Join(bundle, "gateway.yaml"))))
	text = regexp.MustCompile(`command: \[.*`).ReplaceAllLiteralString(text, fmt.Sprintf("command: %s", must(json.Marshal(words))))
	text = regexp.MustCompile(`pass_env: .*`).ReplaceAllLiteralString(text, fmt.Sprintf("env: %s", must(json.Marshal(variables))))
	path = filepath.Join(t.TempDir(), "gateway.yaml")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// record makes the server's calls in a fresh folder, which has the same path each time.
func (s server) record(t *testing.T, start func(words []string) *exec.Cmd) transcript {
	s.reset(t)
	tap := filepath.Join(t.TempDir(), "received")
	// The server takes the shell's place, so that its output closes as soon as it ends.
	client := connect(t, start(append([]string{"bash", "-c", `exec "$@" < <(exec tee -a "$0" 2>/dev/null)`, tap}, s.command...)))
	defer client.close()
	seen := transcript{}
	for _, tool := range client.request("tools/list", `{}`).Result["tools"].([]any) {
		definition := tool.(map[string]any)
		seen[fmt.Sprint("the definition of ", definition["name"])] = s.spell(definition)
	}
	for i, call := range s.calls {
		tool, arguments, _ := strings.Cut(strings.ReplaceAll(call, "$DIR", s.dir), " ")
		tool, fails := strings.CutPrefix(tool, "!")
		answer := client.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
		if fails != (answer.Error != nil || answer.Result["isError"] == true) {
			t.Errorf("%s had the wrong outcome: %.500s", call, s.spell(answer))
		}
		if answer.Result["isError"] == false { // The protocol's default.
			delete(answer.Result, "isError")
		}
		seen[fmt.Sprintf("the answer to call %02d, %s", i, tool)] = s.spell([]any{answer.Result, answer.Error})
	}
	for i, params := range callsIn(tap) {
		seen[fmt.Sprintf("call %02d as the server received it", i)] = s.spell([]any{params["name"], params["arguments"]})
	}
	return seen
}

func callsIn(tap string) (calls []map[string]any) {
	for line := range bytes.Lines(must(os.ReadFile(tap))) {
		var request message
		must(0, newDecoder(bytes.NewReader(line)).Decode(&request))
		if request.Method == "tools/call" {
			calls = append(calls, request.Params)
		}
	}
	return calls
}

func (s server) spell(value any) string {
	text := string(must(json.Marshal(value)))
	if s.varies == "" {
		return text
	}
	return regexp.MustCompile(s.varies).ReplaceAllString(text, "…")
}

func (s server) reset(t *testing.T) {
	must(0, os.RemoveAll(s.dir))
	must(0, os.Mkdir(s.dir, 0o700))
	command := exec.CommandContext(t.Context(), "sh", "-ec", s.setup)
	command.Dir = s.dir
	command.Env = s.environment()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", s.setup, err, output)
	}
}

// environment fixes the dates, so that commits have the same IDs each time.
func (s server) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + s.dir,
		"MEMORY_FILE_PATH=" + filepath.Join(s.dir, "memory.jsonl"),
		"GIT_AUTHOR_DATE=1767225600 +0000",
		"GIT_COMMITTER_DATE=1767225600 +0000",
	}
}
