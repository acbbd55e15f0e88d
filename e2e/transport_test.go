package e2e

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func everyRPC() (rpcs []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("remit.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j := range file.Services().Get(i).Methods().Len() {
				rpcs = append(rpcs, file.Services().Get(i).Methods().Get(j))
			}
		}
		return true
	})
	return rpcs
}

func postJSON(t *testing.T, web *http.Client, url, token, body string) (int, string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	response, err := web.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestEveryRPCIsServedAndGuarded(t *testing.T) {
	t.Parallel()
	server := remittest.Start(t, remittest.Billing())
	admin, stranger := server.Client(server.Token), server.Client("remit_wrong")
	for _, rpc := range everyRPC() {
		path := "/" + string(rpc.Parent().FullName()) + "/" + string(rpc.Name())
		if err := stranger.Invoke(t.Context(), path, &emptypb.Empty{}, &emptypb.Empty{}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s, for a stranger: %v", path, err)
		}
		if code, body := postJSON(t, http.DefaultClient, server.HTTP+path, "remit_wrong", "{}"); code != http.StatusUnauthorized {
			t.Errorf("%s, for a stranger over HTTP: %d %s", path, code, body)
		}
		err := admin.Invoke(t.Context(), path, &emptypb.Empty{}, &emptypb.Empty{})
		if code := status.Code(err); code == codes.Unimplemented || code == codes.Internal || code == codes.Unauthenticated {
			t.Errorf("%s, with an empty request: %v", path, err)
		}
	}
}

func TestReflectionDescribesEveryRPC(t *testing.T) {
	t.Parallel()
	api := remittest.Start(t, remittest.Billing()).Client("none")
	stream, err := reflectionv1.NewServerReflectionClient(api).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}})
	listed, _ := stream.Recv()
	for _, rpc := range everyRPC() {
		symbol := &reflectionv1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: string(rpc.FullName())}
		_ = stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: symbol})
		described, err := stream.Recv()
		files := described.GetFileDescriptorResponse().GetFileDescriptorProto()
		if len(files) == 0 || !strings.Contains(listed.String(), string(rpc.Parent().FullName())) {
			t.Errorf("%s: %v, %v", rpc.FullName(), described, err)
		}
	}
}

func TestTLSOnBothPorts(t *testing.T) {
	t.Parallel()
	certificate := remittest.WriteCertificate(t, t.TempDir())
	config := remittest.Billing("--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile)
	config.CAFile = certificate.CertFile
	server := remittest.Start(t, config)
	if got := server.Run("whoami", "--tls-ca", certificate.CertFile); got.Code != 0 {
		t.Errorf("trusting the certificate: %+v", got)
	}
	if got := server.Run("whoami"); got.Code != 1 || !strings.Contains(got.Stderr, "--tls-ca trusts") {
		t.Errorf("not trusting it: %+v", got)
	}
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: certificate.Roots}}}
	code, body := postJSON(t, web, server.HTTP+remitv1.AdminService_GetCaller_FullMethodName, server.Token, "{}")
	if code != http.StatusOK || !strings.HasPrefix(server.HTTP, "https:") {
		t.Errorf("%s: %d %s", server.HTTP, code, body)
	}
}

func TestStatedLimitsAreNamed(t *testing.T) {
	t.Parallel()
	server := remittest.Start(t, remittest.Billing())
	task := billing{t, server.Client(server.Token)}
	call := task.refund(1)
	call.ArgumentsJson = strings.Repeat(" ", 4<<20)
	_, err := task.api.Decisions.Authorize(t.Context(), &remitv1.AuthorizeRequest{Call: call})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("4 MiB over gRPC: %v", err)
	}
	url := server.HTTP + remitv1.DecisionService_Authorize_FullMethodName
	if _, body := postJSON(t, http.DefaultClient, url, server.Token, call.ArgumentsJson+"{}"); !strings.Contains(body, "4 MiB") {
		t.Errorf("4 MiB over HTTP: %s", body)
	}
	for arguments, limit := range map[string]string{
		`{"note":` + strings.Repeat("[", 1<<20):     "64",
		`{"invoice_id":"INV-1","amount":1e9999999}`: "308",
	} {
		call.ArgumentsJson = arguments
		if got := task.authorize(call); got.Reason != remitv1.Reason_REASON_INVALID_ARGUMENTS || !strings.Contains(got.Message, limit) {
			t.Errorf("past the limit of %s: %v", limit, got)
		}
	}
	if got := task.authorize(task.refund(1)); got.Verdict != remitv1.Verdict_VERDICT_ALLOW {
		t.Errorf("afterwards: %v", got)
	}
}

func TestAPIPagesExampleRuns(t *testing.T) {
	t.Parallel()
	page := repositoryText(t, "docs/reference/api.md")
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the page's example needs curl")
	}
	server := remittest.Start(t, remittest.Billing())
	example := regexp.MustCompile("(?s)```sh\n(rpc\\(\\).*?)```").FindStringSubmatch(page)[1]
	script := strings.NewReplacer("http://127.0.0.1:7412", server.HTTP, ".remit", server.Data).Replace(example)
	output, err := exec.Command("bash", "-euo", "pipefail", "-c", script).CombinedOutput()
	if spent := (billing{t, server.Client(server.Token)}).spent(); err != nil || spent != "15" {
		t.Errorf("the example spent %s: %v\n%s", spent, err, output)
	}
}
