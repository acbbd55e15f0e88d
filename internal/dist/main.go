// Command dist builds what a release ships. Run it at the top of the repository:
//
//	go run ./internal/dist archives FOLDER OS/ARCH...
//	go run ./internal/dist image FILE ARCH...
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/remit-pdp/remit/internal/dist/image"
)

func main() {
	log.SetFlags(0)
	commands := map[string]func(string, []string) error{"archives": writeArchives, "image": writeImage}
	if len(os.Args) < 4 || commands[os.Args[1]] == nil {
		log.Fatal("usage: dist archives FOLDER OS/ARCH...\n       dist image FILE ARCH...")
	}
	if err := commands[os.Args[1]](os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func writeImage(file string, architectures []string) error {
	stage, err := os.MkdirTemp("", "remit-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	var binaries []string
	for _, architecture := range architectures {
		binary := filepath.Join(stage, architecture)
		if err := compile(binary, "linux", architecture); err != nil {
			return fmt.Errorf("%s: %w", architecture, err)
		}
		binaries = append(binaries, binary)
	}
	packed, err := image.Pack(binaries...)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file, packed, 0o644); err != nil {
		return err
	}
	fmt.Println(file)
	return nil
}

// compile builds a static remit.
func compile(binary, goos, goarch string) error {
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/remit")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	command.Stderr = os.Stderr
	return command.Run()
}
