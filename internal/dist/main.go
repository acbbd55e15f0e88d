// Command dist builds the release archives. Run it at the top of the repository:
//
//	go run ./internal/dist FOLDER OS/ARCH...
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: dist FOLDER OS/ARCH...")
	}
	if err := release(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func release(folder string, platforms []string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		name, archive, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(folder, name))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o644)
}

// build returns an archive of one folder, with the binary, the manual and the shipped bundles.
func build(platform string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "remit-dist-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	goos, goarch, _ := strings.Cut(platform, "/")
	content, binary, pack, suffix := filepath.Join(stage, "remit"), "remit", packTar, ".tar.gz"
	if goos == "windows" {
		binary, pack, suffix = "remit.exe", packZip, ".zip"
	}
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(content, binary), "./cmd/remit")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := errors.Join(compile.Run(), copyManual(content)); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(filepath.Join(content, binary))
	if err != nil {
		return "", nil, err
	}
	archive, err = pack(os.DirFS(stage))
	return strings.Join([]string{"remit", strings.Trim(info.Main.Version, "()"), goos, goarch}, "_") + suffix, archive, err
}

func copyManual(to string) error {
	readme, err := os.ReadFile("README.md")
	errs := []error{err, os.WriteFile(filepath.Join(to, "README.md"), readme, 0o644), os.CopyFS(filepath.Join(to, "docs"), os.DirFS("docs"))}
	settings, err := filepath.Glob("policies/*/remit.yaml")
	for _, file := range settings {
		errs = append(errs, os.CopyFS(filepath.Join(to, filepath.Dir(file)), os.DirFS(filepath.Dir(file))))
	}
	return errors.Join(append(errs, err)...)
}

func packTar(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressed)
	err := errors.Join(writer.AddFS(files), writer.Close(), compressed.Close())
	return archive.Bytes(), err
}

func packZip(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	err := errors.Join(writer.AddFS(files), writer.Close())
	return archive.Bytes(), err
}
