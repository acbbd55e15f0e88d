//go:build linux

package deploy

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/imagetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var unit = remittest.Path("deploy/systemd/remit.service")

func TestSystemdFindsNothingWrongWithTheUnit(t *testing.T) {
	needTools(t)
	installed := []string{"--dev-bind", "/", "/", "--ro-bind", filepath.Dir(remittest.Binary(t)), "/usr/local/bin"}
	// A setting that it does not know is only a warning, so any remark on the unit counts.
	output := succeed(t, exec.Command("bwrap", append(installed, "systemd-analyze", "verify", unit)...))
	if strings.Contains(output, "remit.service") {
		t.Error(output)
	}
}

// settings lists the values of the lines that start with a prefix.
func settings(text, prefix string) (values []string) {
	for _, line := range regexp.MustCompile(`(?m)^`+prefix+`(\w.*|/.*)$`).FindAllStringSubmatch(text, -1) {
		values = append(values, line[1])
	}
	return values
}

func TestUnitsCommandServesWithOnlyItsStateFolderWritable(t *testing.T) {
	needTools(t)
	text := readFile(unit)
	config := t.TempDir()
	certificate := remittest.WriteCertificate(t, config)
	service := newContainer(t, imagetest.Unpack(t))
	service.env = append(settings(text, "Environment="), settings(readFile(examples(t), "remit.env"), "")...)
	service.env = append(service.env, "PATH=/usr/local/bin")
	writeFile(filepath.Join(config, "policies", "deny.cedar"), "forbid (principal, action, resource);")
	service.mount(config, "/etc/remit", true)
	service.mount(t.TempDir(), "/var/lib/"+settings(text, "StateDirectory=")[0], false)
	stop := service.start(strings.Fields(settings(text, "ExecStart=")[0])...)
	awaitOK(t, "https://127.0.0.1:7412/readyz")

	service.env = append(service.env, "REMIT_TLS_CA=/etc/remit/cert.pem")
	ops := newOperator(t, service, "--tls-ca", certificate.CertFile)
	ops.setUpBilling()
	ops.run("allow: committed", refund60...)
	stop()
}
