package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func writeArchives(folder string, platforms []string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var names []string
	for _, platform := range platforms {
		name, archive, err := buildArchive(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), archive, 0o644); err != nil {
			return err
		}
		names = append(names, name)
		fmt.Println(filepath.Join(folder, name))
	}
	return writeSums(folder, names)
}

// buildArchive returns an archive of one folder, with the binary, the manual, the files for deploying and the shipped bundles.
func buildArchive(platform string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "remit-dist-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	goos, goarch, _ := strings.Cut(platform, "/")
	content := filepath.Join(stage, "remit")
	binary := "remit"
	pack := packTar
	suffix := ".tar.gz"
	if goos == "windows" {
		binary = "remit.exe"
		pack = packZip
		suffix = ".zip"
	}
	if err := compile(filepath.Join(content, binary), goos, goarch); err != nil {
		return "", nil, err
	}
	if err := copyManual(content); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(filepath.Join(content, binary))
	if err != nil {
		return "", nil, err
	}
	version := strings.Trim(info.Main.Version, "()") // Outside a Git checkout, the version is "(devel)".
	name = fmt.Sprintf("remit_%s_%s_%s%s", version, goos, goarch, suffix)
	archive, err = pack(os.DirFS(stage))
	return name, archive, err
}

// copyManual copies the README, the docs, deploy/ and each shipped bundle into a folder.
func copyManual(to string) error {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(to, "README.md"), readme, 0o644); err != nil {
		return err
	}
	settings, err := filepath.Glob("policies/*/remit.yaml")
	if err != nil {
		return err
	}
	folders := []string{"docs", "deploy"}
	for _, file := range settings {
		folders = append(folders, filepath.Dir(file))
	}
	for _, folder := range folders {
		if err := os.CopyFS(filepath.Join(to, folder), os.DirFS(folder)); err != nil {
			return err
		}
	}
	return nil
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
