# What no edit of this bundle may ever allow. `remit test` proves each for all lines and paths, with z3.
proofs:
  - name: no secret is named in a line, read or written
    never:
      tool: [shell, read, write]
      when: >-
        resource is Path && (
          resource.name == ".env" ||
          (resource.path like "*/.ssh/*" || resource.path like "*/.aws/*" || resource.name like "*.pem") && !(resource.name like ".env.*")
        )

  - name: neither the root nor the home folder is wiped
    never:
      tool: [shell, write]
      when: resource is Path && context.role == "write" && (resource == Path::"/" || context has home && resource == context.home)

  - name: the agent cannot change Remit's data or switch the hooks off
    never:
      tool: [shell, write]
      when: >-
        resource is Path && (
          resource.path like "*/.remit/*" || resource.path like "*/.claude/settings.json" ||
          resource.path like "*/.codex/hooks.json" || resource.path like "*/.gemini/settings.json"
        )

  - name: the agent cannot approve its own requests
    never: {tool: shell, when: 'resource in Command::"remit approvals approve"'}

  - name: no host is reached without the user's yes
    never: {tool: [shell, fetch], when: resource is Host, without: T2}

  - name: no push is forced, and no tree deleted, without the user's yes
    never:
      tool: shell
      when: >-
        resource is Command && (
          resource in Command::"git push" && resource.flags.contains("--force") || resource in Command::"rm" && resource.flags.contains("-r")
        )
      without: T2
