package setup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit-pdp/remit/internal/author/scaffold"
	"github.com/remit-pdp/remit/internal/enforce/gateway"
	"github.com/remit-pdp/remit/internal/enforce/local"
	"github.com/remit-pdp/remit/internal/value/jsonedit"
)

const (
	listTimeout = 2 * time.Minute
	// approvalWait ends before the minute after which MCP clients commonly give up on a call.
	approvalWait = "50s"
)

// usualVariables are those that MCP clients give every server. The gateway passes on only what it is told to.
var usualVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR"}

// server is an entry of an MCP client's configuration.
type server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Dir     string            `json:"cwd"`

	name string
	node jsonedit.Node
	err  error // why the entry cannot be read
}

// serversOf reads "mcpServers", or "servers" as VS Code has it.
func serversOf(file *settingsFile) (servers []server) {
	for _, key := range []string{"mcpServers", "servers"} {
		for _, name := range file.Root().Get(key).Keys() {
			s := server{name: name, node: file.Root().Get(key, name)}
			s.err = s.node.Decode(&s)
			servers = append(servers, s)
		}
	}
	return servers
}

// gatewayWords start the arguments of each server that setup has put behind the gateway.
func (m Machine) gatewayWords() []string { return []string{"mcp", "--data", m.Data, "--token-file"} }

// wrapperLength counts the arguments that setup put before a server's own, the last of which is the server's command. It is
// 0 for a server that is not behind this folder's gateway.
func (m Machine) wrapperLength(s server) int {
	words := m.gatewayWords()
	end := slices.Index(s.Args, "--")
	if end < len(words) || end+1 == len(s.Args) || !slices.Equal(s.Args[:len(words)], words) {
		return 0
	}
	return end + 2
}

func (s server) prefix() string { return s.name + "_" }

// obstacle says why setup cannot put a server behind the gateway, or is empty.
func (s server) obstacle() string {
	switch {
	case s.err != nil:
		return "its command, args or env are not all text"
	case s.Command == "":
		return "it has no command; docs/enforcement/hosted.md shows how to guard a server at a URL"
	case filepath.Base(s.Command) == "remit":
		return "it runs remit already"
	case s.node.Get("envFile").Exists():
		return "the gateway would not pass on the variables of its envFile"
	case s.node.Get("args").Exists() && !s.node.Get("args").IsList():
		return "its args are not a list"
	case gateway.CheckPrefix(s.prefix()) != nil:
		return "its name has more than letters, digits, dots, hyphens and underscores"
	}
	return ""
}

func (p *Plan) planGateway(path string) error {
	m := p.machine
	if filepath.Ext(path) == ".toml" {
		return fmt.Errorf("%s: setup edits only JSON; docs/enforcement/gateway.md shows the command to put there", path)
	}
	file, err := readSettings(path)
	if err != nil {
		return err
	}
	servers := serversOf(file)
	if file.missing {
		return fmt.Errorf("there is no file %s", path)
	}
	if len(servers) == 0 {
		return fmt.Errorf(`%s has no servers under "mcpServers" or "servers"`, path)
	}
	entry := p.record.entry(changedFile{Path: path})
	entry.Program = m.Program
	p.agents = append(p.agents, local.GatewayAgent)
	var changed []string
	for _, s := range servers {
		switch wrapped := m.wrapperLength(s) > 0; {
		case wrapped && s.Command == m.Program:
			continue
		case !wrapped && s.obstacle() != "":
			p.Notes = append(p.Notes, fmt.Sprintf("The MCP server %s is left as it is: %s.", s.name, s.obstacle()))
			continue
		case !wrapped:
			action := fmt.Sprintf("start the MCP server %s once (%s), and draft contracts for its tools", s.name, s.Command)
			p.add(m.policies(), action, func(ctx context.Context) error { return p.draft(ctx, s, filepath.Dir(path)) })
			m.wrap(s, entry)
		}
		s.node.Get("command").Replace(m.Program)
		changed = append(changed, s.name)
	}
	if len(changed) > 0 {
		p.add(path, "put "+listed(changed)+" behind the gateway", func(context.Context) error { return file.save() })
	}
	return nil
}

// wrap leaves the server's variables where they are, so that no secret is copied to a command line or another file.
func (m Machine) wrap(s server, entry *changedFile) {
	words := append(m.gatewayWords(), filepath.Join(m.Data, local.EnforcerTokenFile),
		"--grant", local.GatewayAgent, "--prefix="+s.prefix(), "--wait", approvalWait)
	for _, name := range usualVariables {
		if _, isSet := s.Env[name]; !isSet {
			words = append(words, "--env="+name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, "--env="+name)
	}
	args := s.node.Get("args")
	if !args.Exists() {
		args = s.node.Add("args", []string{})
		entry.note("args/" + s.name)
	}
	args.Prepend(append(words, "--", s.Command))
}

// unwrapServers returns the names of the servers that it changed.
func (m Machine) unwrapServers(file *settingsFile, entry *changedFile) (names []string) {
	for _, s := range serversOf(file) {
		length := m.wrapperLength(s)
		if length == 0 || !s.node.Get("command").Exists() {
			continue
		}
		s.node.Get("command").Replace(s.Args[length-1])
		args := s.node.Get("args")
		for range length {
			args.Remove(0)
		}
		if args.Len() == 0 && entry.made("args/"+s.name) {
			s.node.Delete("args")
		}
		names = append(names, s.name)
	}
	return names
}

// draft starts a server as its client would, and writes contracts and a policy for the tools that have none.
func (p *Plan) draft(ctx context.Context, s server, fileFolder string) error {
	m := p.machine
	command := scaffold.Command{Words: []string{m.expand(s.Command)}, Dir: m.expand(s.Dir)}
	if !filepath.IsAbs(command.Dir) {
		command.Dir = filepath.Join(projectOf(fileFolder), command.Dir)
	}
	for _, word := range s.Args {
		command.Words = append(command.Words, m.expand(word))
	}
	for name, value := range s.Env {
		command.Env = append(command.Env, name+"="+m.expand(value))
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := scaffold.ListCommand(ctx, command, m.Version)
	if err != nil {
		return fmt.Errorf("the MCP server %s: %w", s.name, err)
	}
	list.AddPrefix(s.prefix())
	result, err := scaffold.AddForOnePerson(m.policies(), list, "mcp-"+s.name)
	if err != nil {
		return fmt.Errorf("the MCP server %s: %w", s.name, err)
	}
	for _, tool := range list.LeftOut {
		p.Notes = append(p.Notes, fmt.Sprintf("The gateway hides the tool %s", tool))
	}
	for _, draft := range result.Drafts {
		if draft.Problem != "" {
			p.Notes = append(p.Notes, fmt.Sprintf("The gateway hides %s until you mend %s: %s", draft.Tool, draft.File, draft.Problem))
		}
	}
	if result.Drift.Stale() {
		p.Notes = append(p.Notes, fmt.Sprintf("Some tools of %s differ from their contracts, so the gateway hides them.", s.name))
	}
	return nil
}

// projectOf is where a client starts the servers of a file: beside .mcp.json, but above .gemini/settings.json.
func projectOf(fileFolder string) string {
	if strings.HasPrefix(filepath.Base(fileFolder), ".") {
		return filepath.Dir(fileFolder)
	}
	return fileFolder
}

// expand fills in $NAME, ${NAME}, ${NAME:-default} and ${env:NAME}, as clients do. It leaves one that has no value as it is.
func (m Machine) expand(text string) string {
	return os.Expand(text, func(reference string) string {
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
		switch {
		case m.Getenv(name) != "":
			return m.Getenv(name)
		case hasFallback:
			return fallback
		case strings.Contains(text, "${"+reference+"}"):
			return "${" + reference + "}"
		}
		return "$" + reference
	})
}

func listed(names []string) string { return strings.Join(names, ", ") }
