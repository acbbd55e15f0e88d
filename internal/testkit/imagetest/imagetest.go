// Package imagetest makes the container image from the test's binary, and unpacks it as a container engine would.
package imagetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/remit-pdp/remit/internal/dist/image"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// Image is an unpacked image.
type Image struct {
	oci.ImageConfig
	Root   string         // the folder that holds its files, which all belong to whoever runs the test
	Owners map[string]int // by name, the user that the layer gives each file
}

// Unpack follows the archive from its index to its layer, and checks every digest on the way.
func Unpack(t *testing.T) Image {
	t.Helper()
	packed, err := image.Pack(remittest.Binary(t))
	check(t, err)
	files := map[string][]byte{}
	eachFile(t, packed, func(header *tar.Header, content []byte) { files[header.Name] = content })
	blob := func(wanted oci.Descriptor) []byte {
		content := files[path.Join(oci.ImageBlobsDir, "sha256", wanted.Digest.Encoded())]
		if digest.FromBytes(content) != wanted.Digest || int64(len(content)) != wanted.Size {
			t.Fatalf("the archive has no blob for %+v", wanted)
		}
		return content
	}
	var tags, platforms oci.Index
	var manifest oci.Manifest
	var config oci.Image
	check(t, json.Unmarshal(files[oci.ImageIndexFile], &tags))
	check(t, json.Unmarshal(blob(tags.Manifests[0]), &platforms))
	check(t, json.Unmarshal(blob(platforms.Manifests[0]), &manifest))
	check(t, json.Unmarshal(blob(manifest.Config), &config))
	if listed := platforms.Manifests[0].Platform; listed.Architecture != runtime.GOARCH || config.Architecture != runtime.GOARCH {
		t.Fatalf("the image is listed for %+v, and configured for %+v", listed, config.Platform)
	}
	reader, err := gzip.NewReader(bytes.NewReader(blob(manifest.Layers[0])))
	check(t, err)
	layer, err := io.ReadAll(reader)
	check(t, err)
	if digest.FromBytes(layer) != config.RootFS.DiffIDs[0] {
		t.Fatal("the layer is not the one that the configuration names")
	}
	return extract(t, layer, config.Config)
}

func extract(t *testing.T, layer []byte, config oci.ImageConfig) Image {
	unpacked := Image{ImageConfig: config, Root: t.TempDir(), Owners: map[string]int{}}
	eachFile(t, layer, func(header *tar.Header, content []byte) {
		unpacked.Owners[header.Name] = header.Uid
		name := filepath.Join(unpacked.Root, header.Name)
		if header.Typeflag == tar.TypeDir {
			check(t, os.Mkdir(name, header.FileInfo().Mode()))
		} else {
			check(t, os.WriteFile(name, content, header.FileInfo().Mode()))
		}
	})
	return unpacked
}

func eachFile(t *testing.T, archive []byte, visit func(*tar.Header, []byte)) {
	reader := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		content, err := io.ReadAll(reader)
		check(t, err)
		visit(header, content)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
