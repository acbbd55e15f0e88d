package scaffold

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/client/mcpwire"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const (
	maxListBytes  = 16 << 20
	maxPages      = 10_000
	lastWordBytes = 600
)

// ListServer starts an MCP server, asks for its tools, and stops it. It calls none of them.
func ListServer(ctx context.Context, command []string, version string) (*ToolList, error) {
	return ListCommand(ctx, Command{Words: command}, version)
}

// Command says how to start an MCP server.
type Command struct {
	Words []string
	Dir   string   // empty for the current folder
	Env   []string // NAME=VALUE, beside this process's variables
}

// ListCommand is ListServer for a server that has a folder or variables of its own.
func ListCommand(ctx context.Context, how Command, version string) (*ToolList, error) {
	command := how.Words
	var printed tail
	var server *exec.Cmd
	start := func() mcp.Transport {
		printed.kept.Store(nil)
		server = exec.Command(command[0], command[1:]...)
		server.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "REMIT_") })
		server.Env = append(server.Env, how.Env...)
		server.Dir = how.Dir
		server.Stderr = &printed
		return &mcpwire.Process{Command: server, Stray: func(line []byte) { _, _ = printed.Write(line) }}
	}
	from := &origin{command: command}
	text, err := listOver(ctx, start, version, from)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if state := server.ProcessState; state != nil && state.ExitCode() > 0 {
			err = fmt.Errorf("it ended with %s", state)
		}
		return nil, fmt.Errorf("%s did not list its tools: %w%s", command[0], err, printed.lastWords())
	}
	return from.readTools(text)
}

// readUsable leaves out each tool that cannot be read or is listed twice, since nobody can mend a
// server's list as they can a file.
func readUsable(text []byte) (*ToolList, error) {
	var tools []json.RawMessage
	if err := json.Unmarshal(text, &tools); err != nil {
		return nil, err
	}
	names := make([]string, len(tools))
	listed := map[string]int{}
	for i, tool := range tools {
		var named struct{ Name string }
		_ = json.Unmarshal(tool, &named) // ReadTools reports a tool that has no name.
		names[i] = named.Name
		listed[named.Name]++
	}
	var usable [][]byte
	var leftOut []string
	for i, tool := range tools {
		alone, err := ReadTools("tools/list", slices.Concat([]byte("["), tool, []byte("]")))
		if problems, ok := errors.AsType[diag.List](err); ok {
			leftOut = append(leftOut, fmt.Sprintf("%q: %s", diag.Shorten(names[i], 128), diag.Printable(problems[0].Message)))
		} else if len(alone.tools) == 0 || alone.tools[0].isFunction {
			leftOut = append(leftOut, fmt.Sprintf("%q: it is not in MCP's format, which has an inputSchema", diag.Shorten(names[i], 128)))
		} else if listed[names[i]] > 1 {
			leftOut = append(leftOut, fmt.Sprintf("%q: it is listed with different definitions", diag.Shorten(names[i], 128)))
		} else {
			usable = append(usable, tool)
		}
	}
	list, err := ReadTools("tools/list", slices.Concat([]byte("["), bytes.Join(usable, []byte(",\n")), []byte("]")))
	list.LeftOut = slices.Compact(leftOut)
	return list, err
}

// listOver returns the tools of every page as one JSON list, a tool a line.
func listOver(ctx context.Context, start func() mcp.Transport, version string, from *origin) ([]byte, error) {
	var wire *recorder
	var dialer mcpwire.Dialer
	session, err := dialer.Dial(ctx, func() (mcpwire.Attempt, error) {
		wire = &recorder{transport: start()}
		// Like the gateway, it has no capabilities: some servers offer more tools to a client that has them.
		options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
		client := mcp.NewClient(&mcp.Implementation{Name: "remit", Version: version}, options)
		_, isCommand := wire.transport.(*mcpwire.Process)
		return mcpwire.Attempt{Client: client, Transport: wire, IsCommand: isCommand, CleanUp: wire.stop}, nil
	})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	from.declared = declaredBy(session.InitializeResult().Capabilities)
	ctx = context.WithValue(ctx, revisionKey{}, session.InitializeResult().ProtocolVersion)
	var tools [][]byte
	size, cursor := 0, ""
	asked := map[string]bool{}
	listed := map[string]bool{}
	for range maxPages {
		asked[cursor] = true
		page, err := wire.listPage(ctx, session, cursor)
		meantTheEnd := cursor == mcpwire.EmptyCursor && mcpwire.Refusal(err) != nil
		if err != nil && !meantTheEnd {
			return nil, err
		}
		for _, tool := range page.Tools {
			if !listed[string(tool)] {
				listed[string(tool)] = true
				tools = append(tools, tool)
			}
			size += len(tool)
		}
		if size > maxListBytes {
			return nil, fmt.Errorf("its list is over the limit of %d MiB", maxListBytes>>20)
		}
		cursor = page.NextCursor
		if asked[cursor] {
			return slices.Concat([]byte("["), bytes.Join(tools, []byte(",\n")), []byte("]")), nil
		}
	}
	return nil, fmt.Errorf("its list has more than %d pages", maxPages)
}

// recorder keeps the text of the last result, since the SDK's types round numbers and drop keys.
type recorder struct {
	mcp.Connection
	transport mcp.Transport
	last      atomic.Pointer[json.RawMessage]
}

func (r *recorder) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	r.Connection, err = r.transport.Connect(ctx)
	return r, err
}

func (r *recorder) stop() {
	if r.Connection != nil {
		_ = r.Close() // How a server exits when it is told to is of no interest.
	}
}

func (r *recorder) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := r.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		r.last.Store(&response.Result)
	}
	return message, err
}

type toolPage struct {
	Tools      []json.RawMessage `json:"tools"`
	NextCursor string            `json:"nextCursor"`
}

func (r *recorder) listPage(ctx context.Context, session *mcp.ClientSession, cursor string) (page toolPage, err error) {
	r.last.Store(nil)
	if _, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor}); err != nil {
		return page, err
	}
	if result := r.last.Load(); result != nil {
		err = json.Unmarshal(*result, &page)
		return page, err
	}
	return page, errors.New("it gave no list")
}

// tail keeps the end of what is written to it.
type tail struct{ kept atomic.Pointer[[]byte] }

func (t *tail) Write(data []byte) (int, error) {
	all := slices.Concat(t.bytes(), data)
	all = all[max(len(all)-lastWordBytes, 0):]
	t.kept.Store(&all)
	return len(data), nil
}

func (t *tail) bytes() []byte {
	if kept := t.kept.Load(); kept != nil {
		return *kept
	}
	return nil
}

func (t *tail) lastWords() string {
	words := strings.Join(strings.Fields(string(t.bytes())), " ")
	if words == "" {
		return ""
	}
	return "; it printed: " + diag.Printable(words)
}
