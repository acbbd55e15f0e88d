package image

import (
	"encoding/pem"
	"fmt"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the ID of both the user and the group. The chart's securityContext repeats it.
const user = 65532

func runConfig(version string) oci.ImageConfig {
	return oci.ImageConfig{
		User:       fmt.Sprintf("%d:%d", user, user),
		Entrypoint: []string{"/usr/local/bin/remit"},
		Cmd:        []string{"serve"},
		Env: []string{
			"PATH=/usr/local/bin",
			"HOME=/data",
			"REMIT_POLICIES=/policies",
			"REMIT_DATA=/data",
			"REMIT_GRPC=:7411",
			"REMIT_HTTP=:7412",
		},
		WorkingDir:   "/",
		Volumes:      map[string]struct{}{"/data": {}},
		ExposedPorts: map[string]struct{}{"7411/tcp": {}, "7412/tcp": {}},
		Labels:       map[string]string{oci.AnnotationTitle: "Remit", oci.AnnotationVersion: version},
	}
}

// rootFiles is all that the image holds. It needs no zone files, since the binary has the time zones in it.
func rootFiles(program []byte) []file {
	return []file{
		{name: "data/", mode: 0o700, owner: user},
		{name: "etc/", mode: 0o755},
		{name: "etc/group", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:\nremit:x:%d:\n", user)},
		{name: "etc/passwd", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:0::/:\nremit:x:%d:%d::/data:\n", user, user)},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: rootCertificates()},
		{name: "policies/", mode: 0o755},
		{name: "tmp/", mode: 0o1777},
		{name: "usr/", mode: 0o755},
		{name: "usr/local/", mode: 0o755},
		{name: "usr/local/bin/", mode: 0o755},
		{name: "usr/local/bin/remit", mode: 0o755, content: program},
	}
}

// rootCertificates are Mozilla's, at the version in go.mod. A root that Mozilla trusts only under a condition is left out,
// since a PEM file cannot state the condition.
func rootCertificates() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
