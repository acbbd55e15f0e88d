package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"unicode"
)

// The neutral tools, which every host's own are turned into.
const (
	shellTool = "shell"
	readTool  = "read"
	writeTool = "write"
	fetchTool = "fetch"
	otherTool = "other"
)

// arguments are those of all five neutral tools. Each uses a few.
type arguments struct {
	Command string `json:"command,omitempty"`
	Folder  string `json:"cwd,omitempty"`

	Paths   []string `json:"paths,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Content string   `json:"content,omitempty"`
	Edits   []edit   `json:"edits,omitempty"`
	Patch   string   `json:"patch,omitempty"`

	URLs    []string `json:"urls,omitempty"`
	Service string   `json:"service,omitempty"`
	Query   string   `json:"query,omitempty"`

	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

type edit struct {
	Old string `json:"old"`
	New string `json:"new"`
	// Everywhere says that each occurrence is replaced. Without it, an approver would be shown one change of many.
	Everywhere bool `json:"everywhere,omitempty"`
}

// translation turns one call of a host's tool into a neutral one.
type translation struct {
	*input
	host         *Host
	folder, home string
}

// translate returns the neutral tool also with an error, so that the refusal is logged under it.
func translate(host *Host, p *payload, home string) (tool string, args arguments, err error) {
	t := translation{input: inputOf(p.ToolInput), host: host, folder: path.Clean(p.Folder), home: home}
	switch host {
	case ClaudeCode:
		tool, args = t.claudeCode(p.ToolName)
	case Codex:
		tool, args = t.codex(p.ToolName)
	case Gemini:
		tool, args = t.gemini(p.ToolName)
	}
	switch {
	case tool == otherTool:
		return otherTool, otherArguments(p.ToolName, p.ToolInput), nil
	case p.Remote:
		return tool, args, errors.New("the call would run on another machine, whose files this hook cannot see")
	case !path.IsAbs(p.Folder):
		return tool, args, errors.New("the agent's program did not give the call's folder as an absolute path")
	}
	return tool, args, t.err
}

func otherArguments(name string, input json.RawMessage) arguments {
	if len(input) > 0 && input[0] != '{' {
		input = json.RawMessage(`{"value":` + string(input) + `}`)
	}
	return arguments{Name: name, Input: input}
}

func (t translation) claudeCode(name string) (string, arguments) {
	switch name {
	case "Bash":
		return t.shell("")
	case "Monitor":
		return t.monitor()
	case "Read":
		return readTool, arguments{Paths: t.paths(t.required("file_path"))}
	case "LSP":
		return readTool, arguments{Paths: t.paths(t.required("filePath"))}
	case "Glob":
		return t.listing(t.optional("path"))
	case "Grep":
		return t.search(t.optional("path"), strings.FieldsFunc(t.optional("glob"), isFilterSeparator))
	case "Write":
		return t.write()
	case "Edit":
		return t.edit()
	case "NotebookEdit":
		return writeTool, arguments{Paths: t.paths(t.required("notebook_path")), Content: t.optional("new_source")}
	case "WebFetch":
		return fetchTool, arguments{URLs: []string{t.required("url")}}
	case "WebSearch":
		return t.webSearch()
	}
	return otherTool, arguments{}
}

func (t translation) codex(name string) (string, arguments) {
	switch name {
	case "Bash":
		if patch, ok := patchInShellLine(t.optional("command")); ok {
			return t.patch(patch)
		}
		return t.shell("")
	case "apply_patch":
		return t.patch(t.required("command"))
	case "view_image":
		return readTool, arguments{Paths: t.paths(t.required("path"))}
	case "webrun":
		return t.browse()
	}
	return otherTool, arguments{}
}

func (t translation) gemini(name string) (string, arguments) {
	switch name {
	case "run_shell_command":
		return t.shell(t.optional("dir_path"))
	case "read_file":
		return readTool, arguments{Paths: t.paths(t.required("file_path"))}
	case "read_many_files":
		var patterns []string
		t.decode("include", "a list of strings", &patterns)
		return readTool, arguments{Paths: t.filtered(t.folder, patterns)}
	case "list_directory":
		return readTool, arguments{Paths: t.paths(t.required("dir_path"))}
	case "glob":
		return t.listing(t.optional("dir_path"))
	case "grep_search":
		return t.search(t.optional("dir_path"), []string{t.optional("include_pattern")})
	case "write_file":
		return t.write()
	case "replace":
		t.refuseGuessedFile()
		return t.edit()
	case "web_fetch":
		return t.fetchFromPrompt()
	case "google_web_search":
		return t.webSearch()
	}
	return otherTool, arguments{}
}

func (t translation) shell(folder string) (string, arguments) {
	return shellTool, arguments{Command: t.required("command"), Folder: path.Clean(within(t.folder, folder))}
}

// monitor is Claude Code's tool that follows a command's output, or else a WebSocket.
func (t translation) monitor() (string, arguments) {
	if t.optional("command") != "" {
		return t.shell("")
	}
	url := inputOf(t.fields["ws"]).optional("url")
	rest, isSocket := strings.CutPrefix(url, "ws")
	if !isSocket {
		t.fail("the call needs a command, or a ws.url that starts with ws:// or wss://")
	}
	return fetchTool, arguments{URLs: []string{"http" + rest}}
}

// listing finds files by their names. Its pattern may lead out of the folder.
func (t translation) listing(folder string) (string, arguments) {
	pattern := t.required("pattern")
	var paths []string
	for _, root := range t.paths(folder) {
		paths = append(paths, t.paths(within(root, fixedPart(pattern)))...)
	}
	return readTool, arguments{Paths: distinct(paths), Pattern: pattern}
}

// search reads what is in a folder's files, or in those that the filters match.
func (t translation) search(folder string, filters []string) (string, arguments) {
	paths := t.paths(folder)
	for _, root := range paths {
		paths = append(paths, t.filtered(root, filters)...)
	}
	return readTool, arguments{Paths: distinct(paths), Pattern: t.optional("pattern")}
}

func isFilterSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func (t translation) write() (string, arguments) {
	return writeTool, arguments{Paths: t.paths(t.required("file_path")), Content: t.optional("content")}
}

func (t translation) edit() (string, arguments) {
	change := edit{Old: t.optional("old_string"), New: t.optional("new_string")}
	for name, once := range map[string]string{"replace_all": "false", "allow_multiple": "false", "expected_replacements": "1"} {
		given := string(t.fields[name])
		change.Everywhere = change.Everywhere || given != "" && given != "null" && given != once
	}
	return writeTool, arguments{Paths: t.paths(t.required("file_path")), Edits: []edit{change}}
}

func (t translation) patch(patch string) (string, arguments) {
	names := filesOfPatch(patch)
	if len(names) == 0 {
		t.fail("the patch names no file")
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, t.paths(name)...)
	}
	return writeTool, arguments{Paths: distinct(paths), Patch: patch}
}

func (t translation) webSearch() (string, arguments) {
	return fetchTool, arguments{Service: "search", Query: t.required("query")}
}

// browse is Codex's tool for the web. Each argument is a list of steps, which name a page by its URL or by an earlier result.
func (t translation) browse() (string, arguments) {
	var urls []string
	for _, raw := range t.fields {
		var steps []json.RawMessage
		_ = json.Unmarshal(raw, &steps) // An argument that is no list is an option.
		for _, step := range steps {
			if page := inputOf(step).optional("ref_id"); strings.Contains(page, "://") {
				urls = append(urls, page)
			}
		}
	}
	query, _ := json.Marshal(t.fields) // It has just been decoded.
	return fetchTool, arguments{URLs: distinct(urls), Service: "search", Query: string(query)}
}

// fetchFromPrompt finds the URLs as Gemini CLI does: every word that holds "://". JavaScript splits words at U+FEFF too.
func (t translation) fetchFromPrompt() (string, arguments) {
	prompt := t.optional("prompt")
	words := strings.FieldsFunc(prompt, func(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) })
	var urls []string
	for _, word := range words {
		if strings.Contains(word, "://") {
			urls = append(urls, word)
		}
	}
	if url := t.optional("url"); url != "" {
		urls = append(urls, url)
	}
	if len(urls) == 0 {
		t.fail("the call names no URL")
	}
	return fetchTool, arguments{URLs: distinct(urls), Query: prompt}
}

// within puts a relative name in a folder. Unlike path.Join it keeps "..", which may follow a link.
func within(folder, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return folder + "/" + cmp.Or(name, ".")
}
