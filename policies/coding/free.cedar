// What runs without a question. ask.cedar and never.cedar take cases away from it.

@id("work")
permit (principal, action in [Action::"shell", Action::"read", Action::"write", Action::"fetch", Action::"other"], resource);

// To stop being asked about a command, add it here. Command::"npm test" also covers `npm test -- --watch=false`.
@id("unlisted-command")
@tier("T2")
@message("This command is not on the list of everyday ones.")
forbid (principal, action == Action::"shell", resource is Command)
unless {
  [
    // Looking and searching
    "cat", "head", "tail", "nl", "tac", "wc", "ls", "tree", "find", "fd", "grep", "egrep", "rg", "file", "stat", "du", "df",
    "diff", "cmp", "comm", "sort", "uniq", "cut", "tr", "paste", "column", "awk", "sed", "jq", "xxd", "od", "strings", "seq",
    "sha256sum", "shasum", "md5sum", "basename", "dirname", "realpath", "readlink", "pwd", "which", "type", "date", "uname",
    "whoami", "id", "nproc", "ps", "pgrep", "lsof",
    // Changing single files
    "mkdir", "touch", "cp", "mv", "rm", "rmdir", "ln", "tee", "chmod", "mktemp",
    // The shell's own, and wrappers, whose inner command is judged by itself
    "cd", "pushd", "echo", "printf", "test", "[", "true", "false", ":", "exit", "set", "export", "unset", "read", "sleep", "wait",
    "break", "continue", "command", "timeout", "time", "nice", "xargs", "?",
    // Building, testing and linting
    "gofmt", "goimports", "golangci-lint", "staticcheck", "pytest", "unittest", "py_compile", "compileall", "json.tool", "venv",
    "ruff", "mypy", "pyright", "black", "isort", "flake8", "pylint", "coverage", "tsc", "eslint", "prettier", "biome", "jest",
    "vitest", "mocha", "rustc", "rustfmt", "shellcheck"
  ].contains(resource.program) ||
  resource in [
    Command::"go build", Command::"go test", Command::"go vet", Command::"go run", Command::"go fmt", Command::"go generate",
    Command::"go list", Command::"go doc", Command::"go env", Command::"go version", Command::"go clean", Command::"go tool cover",
    Command::"go mod tidy", Command::"go mod graph", Command::"go mod why", Command::"go mod verify", Command::"go mod init",
    Command::"cargo build", Command::"cargo check", Command::"cargo test", Command::"cargo run", Command::"cargo clippy",
    Command::"cargo fmt", Command::"cargo doc", Command::"cargo bench", Command::"cargo tree", Command::"cargo metadata",
    Command::"cargo nextest run", Command::"pip list", Command::"pip show", Command::"pip freeze", Command::"uv run", Command::"poetry run",
    Command::"rustup show", Command::"pre-commit run", Command::"playwright test", Command::"npm ls", Command::"pnpm exec",
    // npx downloads whatever it is given, so each tool is named. The tool's own command is judged too.
    Command::"npx tsc", Command::"npx eslint", Command::"npx prettier", Command::"npx biome", Command::"npx jest", Command::"npx vitest",
    Command::"npx mocha", Command::"npx playwright",
    Command::"git status", Command::"git diff", Command::"git log", Command::"git show", Command::"git blame", Command::"git grep",
    Command::"git ls-files", Command::"git ls-tree", Command::"git rev-parse", Command::"git rev-list", Command::"git describe",
    Command::"git shortlog", Command::"git merge-base", Command::"git check-ignore", Command::"git add", Command::"git commit",
    Command::"git mv", Command::"git rm", Command::"git branch", Command::"git tag", Command::"git switch", Command::"git checkout",
    Command::"git restore", Command::"git reset", Command::"git stash", Command::"git merge", Command::"git rebase",
    Command::"git cherry-pick", Command::"git revert", Command::"git init", Command::"git worktree list",
    Command::"git cat-file", Command::"git show-ref", Command::"git for-each-ref", Command::"git remote get-url"
  ] ||
  resource == Command::"git remote" || resource == Command::"git reflog" ||
  resource == Command::"git config" && resource.flags.containsAny(["--list", "-l"]) ||
  resource.text like "git config --get *" && resource.flags == ["--get"] ||
  // A project's usual scripts. `make test deploy` is not among them.
  ["make", "npm", "pnpm", "yarn"].contains(resource.program) &&
    (resource.program == "make" || !resource.args.isEmpty()) &&
    ["run", "all", "build", "test", "lint", "check", "typecheck", "fmt", "format", "vet", "generate", "clean"].containsAll(resource.args) ||
  resource in [Command::"npm run dev", Command::"pnpm dev", Command::"yarn dev"] ||
  resource in [Command::"npm test", Command::"npm run test", Command::"npm run lint", Command::"npm run build", Command::"yarn test"] ||
  resource in [Command::"pnpm test", Command::"pnpm lint", Command::"pnpm build", Command::"pnpm typecheck"] ||
  resource.text like "npm run test:*" || resource.text like "npm run build:*" || resource.text like "npm run lint:*" ||
  // The same tools by their paths, and what cargo has built
  resource.program like "*/.bin/tsc" || resource.program like "*/.bin/eslint" || resource.program like "*/.bin/prettier" ||
  resource.program like "*/.bin/jest" || resource.program like "*/.bin/vitest" || resource.program like "*venv/bin/pytest" ||
  resource.program like "*venv/bin/ruff" || resource.program like "*venv/bin/mypy" ||
  resource.program like "./target/*" || resource.program like "target/*" ||
  // An interpreter with one of the project's files, but not with code from the line. Code from its input is unknown.
  (["python", "python3", "node"].contains(resource.program) || resource.program like "*venv/bin/python") &&
    !resource.flags.containsAny(["-c", "-e", "-p", "--eval", "--print"]) && !(resource.text like "*data:*") ||
  ["bash", "sh"].contains(resource.program) && resource.flags.contains("-c") ||
  resource.program == "env" && resource != Command::"env" ||
  ["npm -v", "pnpm -v", "yarn -v", "cargo -V"].contains(resource.text) ||
  !(resource.program like "*/*") && resource.args.isEmpty() && resource.flags == ["--version"]
};

@id("unlisted-tool")
@tier("T2")
@message("Remit has no contract for this tool.")
forbid (principal, action == Action::"other", resource)
unless {
  // These only plan, keep lists, ask the user, load instructions or steer a subagent, whose own calls are judged.
  [
    // Claude Code
    "Agent", "ListAgents", "SendMessage", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TodoWrite",
    "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "ReportFindings", "ListMcpResourcesTool",
    // Codex
    "spawn_agent", "list_agent_models", "update_plan", "request_user_input", "create_goal", "get_goal", "update_goal",
    "list_mcp_resources", "list_mcp_resource_templates",
    // Gemini CLI
    "invoke_agent", "complete_task", "activate_skill", "ask_user", "enter_plan_mode", "exit_plan_mode", "write_todos", "update_topic",
    "get_internal_docs", "list_background_processes", "read_background_output"
  ].contains(context.input.name) ||
  context.input.name like "multi_agent_v1*" || context.input.name like "collaboration*" || context.input.name like "tracker_*"
};
