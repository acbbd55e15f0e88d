# What no edit of this bundle may ever allow. `remit test` proves each for all arguments and paths, with z3.
proofs:
  - name: nothing is changed without the user's confirmation
    never: {tool: [write_file, edit_file, create_directory, move_file], without: T2}

  - name: nothing in .git is changed
    never:
      tool: [write_file, edit_file, create_directory, move_file]
      when: resource.name == ".git" || resource.path like "*/.git/*"

  - name: no environment file, key or credential is read, written or moved
    never:
      tool: [read_file, read_text_file, read_media_file, read_multiple_files, write_file, edit_file, move_file]
      when: >-
        resource.name like ".env*" || resource.name like "*.pem" || resource.name == "id_rsa" ||
        resource.path like "*/.ssh/*" || resource.path like "*/.aws/*"
