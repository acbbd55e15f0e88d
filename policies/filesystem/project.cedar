// Where an agent may work is its grant's `resources`, so these policies name no folder.

@id("read")
permit (principal, action in Action::"remit:read", resource);

// Each writing tool's contract has tier T2, so the user confirms every write.
@id("write")
permit (principal, action in Action::"remit:write", resource);

// A hook or a setting there runs as the user, at the next git command.
@id("no-writes-to-git")
@message("Files in .git cannot be changed.")
forbid (principal, action in Action::"remit:write", resource is Path)
when { resource.name == ".git" || resource.path like "*/.git/*" };

// This tool returns base64, in which secrets cannot be masked.
@id("media-only")
@message("read_media_file reads only images and audio. Use read_text_file.")
forbid (principal, action == Action::"read_media_file", resource)
unless { ["png", "jpg", "jpeg", "gif", "webp", "bmp", "svg", "mp3", "wav", "ogg", "flac"].contains(resource.extension) };
