package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// writeSums writes SHA256SUMS for the named archives in a folder, and for the SDKs' packages that were built there before.
func writeSums(folder string, archives []string) error {
	files := os.DirFS(folder)
	names := archives
	for _, pattern := range []string{"remit_sdk-*.whl", "remit-sdk-*.tgz"} {
		packages, err := fs.Glob(files, pattern)
		if err != nil {
			return err
		}
		names = append(names, packages...)
	}
	var sums []byte
	for _, name := range names {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o644)
}
