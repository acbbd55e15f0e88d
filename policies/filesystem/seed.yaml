# PROJECT=~/code/app remit serve --policies policies/filesystem --seed policies/filesystem/seed.yaml
given:
  grants:
    project:
      tenant: local
      delegator: User::"me"
      subject: Agent::"assistant"
      standing: true # each start of `remit mcp --grant project` is a run of its own
      ttl: 365d
      resources:
        - {path_env: PROJECT}
      tools:
        - read_file
        - read_text_file
        - read_media_file
        - read_multiple_files
        - list_directory
        - list_directory_with_sizes
        - list_allowed_directories
        - directory_tree
        - search_files
        - get_file_info
        - write_file
        - edit_file
        - create_directory
        - move_file
