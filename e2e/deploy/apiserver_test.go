//go:build linux

package deploy

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

const apiServerURL = "https://127.0.0.1:6443"

// apiServer is Kubernetes's own, with no controller and no node: it checks and stores objects, and runs nothing.
type apiServer struct {
	token, kubeconfig string
}

func startAPIServer(t *testing.T) apiServer {
	folder := t.TempDir()
	api := apiServer{token: rand.Text(), kubeconfig: filepath.Join(folder, "kubeconfig")}
	certificate := remittest.WriteCertificate(t, folder)
	writeFile(filepath.Join(folder, "tokens"), api.token+",admin,1,system:masters\n")
	writeFile(api.kubeconfig, fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
`, apiServerURL, certificate.CertFile, api.token))

	const etcd = "http://127.0.0.1:2379"
	background(t, tool(t, "etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd))
	awaitOK(t, etcd+"/health")
	background(t, tool(t, "kube-apiserver",
		"--etcd-servers="+etcd,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file="+certificate.CertFile,
		"--tls-private-key-file="+certificate.KeyFile,
		"--token-auth-file="+filepath.Join(folder, "tokens"),
		"--authorization-mode=RBAC",
		"--service-account-issuer="+apiServerURL,
		"--service-account-key-file="+certificate.CertFile,
		"--service-account-signing-key-file="+certificate.KeyFile,
		"--disable-admission-plugins=ServiceAccount", // No controller makes the namespace's default account.
	))
	awaitOK(t, apiServerURL+"/readyz")
	return api
}

func (a apiServer) send(method, path string, body any) (status int, answer string) {
	request := must(http.NewRequest(method, apiServerURL+path, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	return send(request)
}

// dryRun has the server check an object, unknown fields too, and returns its refusal or "".
func (a apiServer) dryRun(apiVersion, kind string, object any) string {
	prefix := "/apis/"
	if apiVersion == "v1" {
		prefix = "/api/"
	}
	path := prefix + apiVersion + "/namespaces/remit/" + strings.ToLower(kind) + "s?dryRun=All&fieldValidation=Strict"
	status, answer := a.send(http.MethodPost, path, object)
	if status == http.StatusCreated {
		return ""
	}
	return fmt.Sprint(status, " ", answer)
}

func (a apiServer) accepts(t *testing.T, o object) {
	if refusal := a.dryRun(o.APIVersion, o.Kind, o.whole); refusal != "" {
		t.Errorf("%s %s: %s", o.Kind, o.Metadata.Name, refusal)
	}
	if o.Kind != "Deployment" {
		return
	}
	// The Pod Security Standards are enforced on pods only.
	spec := o.whole["spec"].(map[string]any)["template"].(map[string]any)["spec"].(map[string]any)
	pod := map[string]any{"metadata": map[string]any{"name": o.Metadata.Name}, "spec": spec}
	if refusal := a.dryRun("v1", "Pod", pod); refusal != "" {
		t.Errorf("the pod of %s: %s", o.Metadata.Name, refusal)
	}
	delete(spec, "securityContext")
	contains(t, a.dryRun("v1", "Pod", pod), "violates PodSecurity")
}

func TestAPIServerAcceptsTheChart(t *testing.T) {
	needTools(t)
	api := startAPIServer(t)
	restricted := map[string]any{"name": "remit", "labels": map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}
	status, answer := api.send(http.MethodPost, "/api/v1/namespaces", map[string]any{"metadata": restricted})
	if status != http.StatusCreated {
		t.Fatal(answer)
	}
	for _, flags := range [][]string{nil, {"-f", "with-gateway.yaml", "--set", "volume.storageClass=fast"}, everyOption} {
		for _, o := range render(t, flags...) {
			api.accepts(t, o)
		}
	}

	connect := []string{"--kubeconfig", api.kubeconfig}
	contains(t, succeed(t, helm(t, "install", connect...)), "kubectl exec -n remit deploy/remit -- remit keys create")
	succeed(t, helm(t, "upgrade", append(connect, everyOption...)...))
	succeed(t, tool(t, "helm", append(connect, "uninstall", "remit", "--namespace", "remit")...))
	_, claim := api.send(http.MethodGet, "/api/v1/namespaces/remit/persistentvolumeclaims/remit", nil)
	if !strings.Contains(claim, `"storage":"10Gi"`) || strings.Contains(claim, "deletionTimestamp") {
		t.Errorf("the store's volume did not outlast the release: %s", claim)
	}
}
