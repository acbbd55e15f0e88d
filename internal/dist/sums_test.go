package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSumsCoverTheArchivesAndTheSDKs(t *testing.T) {
	folder := t.TempDir()
	shipped := []string{"remit_v2_linux_amd64.tar.gz", "remit_sdk-0.1.0-py3-none-any.whl", "remit-sdk-0.1.0.tgz"}
	for _, name := range append([]string{"remit_v1_linux_amd64.tar.gz"}, shipped...) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("abc"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := writeSums(folder, []string{shipped[0]}); err != nil {
		t.Fatal(err)
	}
	want := ""
	for _, name := range shipped {
		want += "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  " + name + "\n"
	}
	got, err := os.ReadFile(filepath.Join(folder, "SHA256SUMS"))
	if err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}
