// Package image packs remit binaries as a container image, in OCI's layout. It needs no container engine and no base image.
package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // The digest package finds its hash by this import.
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// tag names the image inside the archive. A registry's tag is chosen when the image is copied there.
const tag = "latest"

var schemaVersion = specs.Versioned{SchemaVersion: 2}

// Pack returns a tar archive of one image, with a platform for each binary. The same binaries give the same bytes.
func Pack(binaries ...string) ([]byte, error) {
	var layout layout
	var manifests []oci.Descriptor
	for _, binary := range binaries {
		manifest, err := layout.addPlatform(binary)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", binary, err)
		}
		manifests = append(manifests, manifest)
	}
	image := layout.addBlob(oci.MediaTypeImageIndex, indexOf(manifests...))
	image.Annotations = map[string]string{oci.AnnotationRefName: tag}
	layout.addFile(oci.ImageIndexFile, indexOf(image))
	layout.addFile(oci.ImageLayoutFile, encode(oci.ImageLayout{Version: oci.ImageLayoutVersion}))
	return archive(layout.files)
}

// layout collects the files of the archive.
type layout struct {
	files []file
}

func (l *layout) addFile(name string, content []byte) {
	l.files = append(l.files, file{name: name, mode: 0o644, content: content})
}

func (l *layout) addBlob(mediaType string, content []byte) oci.Descriptor {
	sum := digest.FromBytes(content)
	l.addFile(path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), content)
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(content))}
}

// addPlatform adds a binary's layer and configuration, and returns the manifest that names them.
func (l *layout) addPlatform(binary string) (none oci.Descriptor, err error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return none, err
	}
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return none, err
	}
	platform, err := platformOf(info)
	if err != nil {
		return none, err
	}
	layer, err := archive(rootFiles(program))
	if err != nil {
		return none, err
	}
	compressed, err := compress(layer)
	if err != nil {
		return none, err
	}
	config := oci.Image{
		Platform: platform,
		Config:   runConfig(info.Main.Version),
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	}
	manifest := l.addBlob(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: schemaVersion,
		MediaType: oci.MediaTypeImageManifest,
		Config:    l.addBlob(oci.MediaTypeImageConfig, encode(config)),
		Layers:    []oci.Descriptor{l.addBlob(oci.MediaTypeImageLayerGzip, compressed)},
	}))
	manifest.Platform = &platform
	return manifest, nil
}

func platformOf(info *buildinfo.BuildInfo) (oci.Platform, error) {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return oci.Platform{}, errors.New("the image has no C library, so it needs a binary built with GOOS=linux and CGO_ENABLED=0")
	}
	return oci.Platform{OS: "linux", Architecture: settings["GOARCH"]}, nil
}

func indexOf(manifests ...oci.Descriptor) []byte {
	return encode(oci.Index{Versioned: schemaVersion, MediaType: oci.MediaTypeImageIndex, Manifests: manifests})
}

// encode is for OCI's own types, which always have a JSON form.
func encode(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

// file is an entry of a tar archive. A name that ends in a slash is a folder.
type file struct {
	name    string
	mode    int64
	owner   int
	content []byte
}

// archive leaves out all times, so that its bytes depend on the files alone.
func archive(files []file) ([]byte, error) {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: f.mode, Uid: f.owner, Gid: f.owner, Size: int64(len(f.content))}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return packed.Bytes(), err
}

func compress(content []byte) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}
