package hook

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func translated(host *Host, folder, name, input string) string {
	tool, args, err := translate(host, &payload{ToolName: name, ToolInput: json.RawMessage(input), Folder: folder}, "/home/ada")
	if err != nil {
		return tool + " refused: " + err.Error()
	}
	return tool + " " + string(must(json.Marshal(args)))
}

func TestEachToolBecomesANeutralOne(t *testing.T) {
	for _, c := range []struct {
		host              *Host
		name, input, want string
	}{
		{ClaudeCode, "Bash", `{"command":"ls","run_in_background":true}`, `shell {"command":"ls","cwd":"/p"}`},
		{ClaudeCode, "Bash", `{"command":"rm x","Command":"ls","COMMAND":"ls"}`, `shell {"command":"rm x","cwd":"/p"}`},
		{ClaudeCode, "Bash", `{"command":["ls"]}`, `shell refused: the argument command must be a string`},
		{ClaudeCode, "Bash", `{}`, `shell refused: the argument command is required`},
		{ClaudeCode, "Bash", `"ls"`, `shell refused: the tool's input is not an object`},
		{ClaudeCode, "Monitor", `{"command":"tail -f log"}`, `shell {"command":"tail -f log","cwd":"/p"}`},
		{ClaudeCode, "Monitor", `{"ws":{"url":"wss://example.com/x"}}`, `fetch {"urls":["https://example.com/x"]}`},
		{ClaudeCode, "Read", `{"file_path":"/p/a/../b"}`, `read {"paths":["/p/b"]}`},
		{ClaudeCode, "Read", `{"file_path":"~/x"}`, `read {"paths":["/home/ada/x","/p/~/x"]}`},
		{ClaudeCode, "Read", `{"file_path":"/p/.env\u00a0"}`, `read refused: a path cannot start or end with white space`},
		{ClaudeCode, "LSP", `{"filePath":"a.go"}`, `read {"paths":["/p/a.go"]}`},
		{ClaudeCode, "Glob", `{"pattern":"src/**/*.go"}`, `read {"paths":["/p/src"],"pattern":"src/**/*.go"}`},
		{ClaudeCode, "Glob", `{"pattern":"/etc/*","path":"/p"}`, `read {"paths":["/etc"],"pattern":"/etc/*"}`},
		{ClaudeCode, "Glob", `{"pattern":"*/../../*"}`, `read {"paths":["/"],"pattern":"*/../../*"}`},
		{ClaudeCode, "Glob", `{"pattern":"{a,/etc}/*"}`, `read {"paths":["/"],"pattern":"{a,/etc}/*"}`},
		{ClaudeCode, "Grep", `{"pattern":"x"}`, `read {"paths":["/p"],"pattern":"x"}`},
		{ClaudeCode, "Grep", `{"pattern":"x","glob":"**/.env* !a,*.pem"}`, `read {"paths":["/p","/p/.env","/p/.pem"],"pattern":"x"}`},
		{ClaudeCode, "Write", `{"file_path":"/p/a","content":"x"}`, `write {"paths":["/p/a"],"content":"x"}`},
		{ClaudeCode, "Edit", `{"file_path":"/p/a","replace_all":true}`,
			`write {"paths":["/p/a"],"edits":[{"old":"","new":"","everywhere":true}]}`},
		{Gemini, "replace", `{"file_path":"/p/a","allow_multiple":true}`,
			`write {"paths":["/p/a"],"edits":[{"old":"","new":"","everywhere":true}]}`},
		{ClaudeCode, "Edit", `{"file_path":"/p/a","old_string":"x","replace_all":false}`,
			`write {"paths":["/p/a"],"edits":[{"old":"x","new":""}]}`},
		{ClaudeCode, "NotebookEdit", `{"notebook_path":"/p/a","new_source":"x"}`, `write {"paths":["/p/a"],"content":"x"}`},
		{ClaudeCode, "WebFetch", `{"url":"https://example.com"}`, `fetch {"urls":["https://example.com"]}`},
		{ClaudeCode, "WebSearch", `{"query":"q"}`, `fetch {"service":"search","query":"q"}`},
		{ClaudeCode, "Brand New", `{"n":10000000000000000001}`, `other {"name":"Brand New","input":{"n":10000000000000000001}}`},

		{Codex, "Bash", `{"command":"ls"}`, `shell {"command":"ls","cwd":"/p"}`},
		{Codex, "view_image", `{"path":"../a.png"}`, `read {"paths":["/a.png"]}`},
		{Codex, "apply_patch", `{"command":"*** Delete File: a"}`, `write {"paths":["/p/a"],"patch":"*** Delete File: a"}`},
		{Codex, "apply_patch", `{"command":"hello"}`, `write refused: the patch names no file`},
		{Codex, "webrun", `{"open":[{"ref_id":"https://a.com"},{"ref_id":"turn0"}],"n":1}`, `fetch {"urls":["https://a.com"],"service":"search"`},
		{Codex, "Read", `"text"`, `other {"name":"Read","input":{"value":"text"}}`},

		{Gemini, "run_shell_command", `{"command":"ls","dir_path":"../q"}`, `shell {"command":"ls","cwd":"/q"}`},
		{Gemini, "read_file", `{"file_path":"@/.env"}`, `read {"paths":["/p/.env","/p/@/.env"]}`},
		{Gemini, "read_file", `{"file_path":"%252e%252e/x"}`, `read {"paths":["/p/%252e%252e/x","/p/%2e%2e/x","/x"]}`},
		{Gemini, "read_file", `{"file_path":"100%"}`, `read {"paths":["/p/100%"]}`},
		{Gemini, "read_many_files", `{"include":["a","docs/*.md"]}`, `read {"paths":["/p/a","/p/docs","/p/docs/.md"]}`},
		{Gemini, "list_directory", `{"dir_path":"."}`, `read {"paths":["/p"]}`},
		{Gemini, "glob", `{"pattern":"*.go","dir_path":"src"}`, `read {"paths":["/p/src"],"pattern":"*.go"}`},
		{Gemini, "grep_search", `{"pattern":"x","include_pattern":".env"}`, `read {"paths":["/p","/p/.env"],"pattern":"x"}`},
		{Gemini, "write_file", `{"file_path":"a","content":"x"}`, `write {"paths":["/p/a"],"content":"x"}`},
		{Gemini, "replace", `{"file_path":"a","new_string":"y"}`, `write {"paths":["/p/a"],"edits":[{"old":"","new":"y"}]}`},
		{Gemini, "replace", `{"file_path":"a","old_string":"x"}`, `write refused: there is no such file`},
		{Gemini, "web_fetch", `{"prompt":"see http://a.com\ufeffhttp://b.com"}`, `fetch {"urls":["http://a.com","http://b.com"],`},
		{Gemini, "web_fetch", `{"url":"http://a.com"}`, `fetch {"urls":["http://a.com"]}`},
		{Gemini, "web_fetch", `{"prompt":"a.com"}`, `fetch refused: the call names no URL`},
		{Gemini, "google_web_search", `{"query":"q"}`, `fetch {"service":"search","query":"q"}`},
	} {
		if got := translated(c.host, "/p", c.name, c.input); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s, %s %s\n got %s\nwant %s", c.host.Title, c.name, c.input, got, c.want)
		}
	}
}

func TestPathThatClimbsOutOfALinkIsJudgedBothWays(t *testing.T) {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	must(0, os.MkdirAll(root+"/elsewhere/deep", 0o700))
	must(0, os.Symlink(root+"/elsewhere/deep", root+"/link"))
	want := `read {"paths":["` + root + `/elsewhere/x","` + root + `/x"]}`
	if got := translated(Codex, root, "view_image", `{"path":"link/../x"}`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPatchNamesAllItsFiles(t *testing.T) {
	patch := "*** Begin Patch\r\n*** Add File: a b\r\n+*** Add File: content\n\t*** Delete File: /c\n" +
		"*** Update File: d\n*** Move to: e\n@@\n-*** Delete File: content\n*** End Patch"
	if got := filesOfPatch(patch); !slices.Equal(got, []string{"a b", "/c", "d", "e"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyALineThatIsNothingButAPatchCountsAsOne(t *testing.T) {
	for line, want := range map[string]bool{
		"apply_patch <<'EOF'\nbody\nEOF\n":              true,
		"apply_patch <<\"P\"\nbody\nP":                  true,
		"apply_patch <<EOF\n$(rm x)\nEOF":               false,
		"apply_patch <<'EOF'; rm x\nbody\nEOF":          false,
		"apply_patch <<'EOF'\nbody\nEOF\nrm x":          false,
		"apply_patch <<'EOF'\nbody\nEOF\nrm x\nEOF":     false,
		"cd /etc && apply_patch <<'EOF'\nbody\nEOF":     false,
		"apply_patch <<'EOF'":                           false,
		"apply_patch <<'EOF'\nbody\nEOF\x00\nrm x\nEOF": false,
	} {
		if patch, ok := patchInShellLine(line); ok != want || ok && patch != "body" {
			t.Errorf("%q gave %q, %v", line, patch, ok)
		}
	}
}

func TestHomeAndWhatHoldsItAreNeverAWorkspace(t *testing.T) {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	must(0, os.MkdirAll(root+"/disk/ada/shop", 0o700))
	must(0, os.Symlink(root+"/disk/ada", root+"/home"))
	for _, folder := range []string{"/", root, root + "/home", root + "/disk", root + "/disk/ada", root + "/gone", ".", ""} {
		if got := workspaceAt(folder, root+"/home"); got != noWorkspace {
			t.Errorf("%q gave the workspace %s", folder, got)
		}
	}
	if got := workspaceAt(root+"/disk/ada/shop/", root+"/home"); got != root+"/disk/ada/shop" {
		t.Errorf("a project gave the workspace %s", got)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
