package gateway_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/enforce/gateway"
	"github.com/remit-pdp/remit/internal/enforce/sandbox"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestTheManualsFileReadsAsItSaysHoweverItIsSaved(t *testing.T) {
	page := string(must(os.ReadFile(remittest.Path("docs/reference/upstreams.md"))))
	example := regexp.MustCompile("(?s)```yaml\n(upstreams:.*?)```").FindStringSubmatch(page)[1]
	none := map[string]gateway.Value{}
	want := []gateway.Upstream{
		{
			Name:    "files",
			Command: []string{"mcp-server-filesystem", "/srv/project"},
			Dir:     "/srv/project",
			PassEnv: []string{"PATH"},
			Env:     none,
			Sandbox: &sandbox.Config{Write: []string{"/srv/project"}},
		},
		{
			Name: "tracker", Prefix: "tracker_", Command: []string{"./tracker-mcp"}, Dir: "/etc/remit",
			Env: map[string]gateway.Value{"REGION": {Text: "eu"}, "TRACKER_KEY": {File: "/etc/remit/secrets/tracker"}},
		},
		{
			Name:    "crm",
			Prefix:  "crm_",
			URL:     "https://crm.example.com/mcp",
			Paths:   gateway.PathsRefused,
			Headers: none,
			Allowed: gateway.Allowed{Resources: true},
			Exchange: &gateway.Exchange{
				TokenURL:     "https://login.example.com/token",
				ClientID:     "remit-gateway",
				ClientSecret: gateway.Value{Variable: "GATEWAY_SECRET"},
				Audience:     "crm",
			},
		},
	}
	for _, text := range []string{example, "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n\r\n")} {
		if got, err := gateway.ParseConfig("/etc/remit/gateway.yaml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
}

func TestMistakesInTheFileAreNamedAndNoSecretIsQuoted(t *testing.T) {
	const url = "url: 'https://a.example'"
	for upstreams, want := range map[string]string{
		"":                                                    "names no upstream",
		"a: {}":                                               "either a command or a url",
		"a: {command: x, " + url + "}":                        "either a command or a url",
		"a: {command: x, sandbx: true}":                       `gateway.yaml:1:29: unknown key "sandbx"`,
		"a: {command: []}":                                    "the command is empty",
		"a: {command: npx -y server}":                         "a list of words",
		"a: {command: x, dir: ~/code}":                        "~ means nothing",
		"a: {command: x, sandbox: {write: ''}}":               "cannot be empty",
		"a: {command: x, pass_env: A=hunter2}":                "not the name of a variable",
		"a: {command: x, token: {env: A}}":                    "only for an upstream with a url",
		"a: {command: x, allow: roots}":                       "sampling",
		"a: {command: x}, b: {command: y}":                    "the same prefix",
		"a: {" + url + ", sandbox: true}":                     "only for an upstream with a command",
		"a: {" + url + ", token: hunter2}":                    "either {file: PATH} or {env: NAME}",
		"a: {" + url + ", token: {file: a, env: B}}":          "either {file: PATH} or {env: NAME}",
		"a: {" + url + ", headers: {'a b': hunter2}}":         "not the name of a header",
		"a: {" + url + ", exchange: {client_id: a}}":          "token_url",
		"a: {" + url + ", receipt: a, exchange: {}}":          "one bearer token",
		"a: {url: 'http://a.example'}":                        "in clear",
		"a: {url: 'https://me:hunter2@a.example'}":            "cannot hold a password",
		"a: {url: a.example}":                                 "expected a URL",
		"a: {command: x, env: {KEY: hunter2}, prefix: 'a b'}": "letters, digits",
	} {
		_, err := gateway.ParseConfig("gateway.yaml", []byte("upstreams: {"+upstreams+"}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", upstreams, err, want)
		}
	}
}
