package bundle

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const mailChannel = "channels: {a: {type: email, url_env: U, from: r@a.example"

func TestSlackAndEmailChannelsAreRead(t *testing.T) {
	b, problems := Compile(sample("remit.yaml", `
channels:
  chat: {type: Slack, url_env: U, arguments: true}
  mail: {type: email, url_env: U, secret_env: P, from: Remit <r@a.example>, to: [Z <z@a.example>, b@a.example], events: breach}`))
	must(t, problems.Err())
	want := map[string]Channel{
		"chat": {Type: Slack, URLEnv: "U", Arguments: true},
		"mail": {
			Type: Email, URLEnv: "U", SecretEnv: "P", Events: []string{"breach"},
			From: `"Remit" <r@a.example>`, To: []string{"b@a.example", "z@a.example"},
		},
	}
	if !reflect.DeepEqual(b.Settings.Channels, want) {
		t.Errorf("got %+v", b.Settings.Channels)
	}
}

func TestAChannelThatCannotWorkIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"channels: {a: {type: slak, url_env: U}}":                             `did you mean "slack"?`,
		"channels: {a: {type: slack, url_env: U, to: a@b.example}}":           "a slack channel has no to",
		"channels: {a: {url_env: U, secret_env: S, arguments: true}}":         "a webhook channel has no arguments",
		"channels: {a: {type: email, url_env: U}}":                            `missing key "from"`,
		mailChannel + ", to: 'a@b.example, c@b.example'}}":                    "several go in a list",
		mailChannel + `, to: "a@b.example\nBcc: c@b.example"}}`:               "is not one email address",
		mailChannel + ", events: [approval, breach]}}":                        "kind breach has nobody to go to",
		mailChannel + "}}\nlimits: [{id: l, max: 1, on_breach: {notify: a}}]": `"a" has nobody to go to`,
	} {
		b, problems := Compile(sample("remit.yaml", text))
		wantOnly(t, b, problems, want)
	}
	b, problems := Compile(sample("remit.yaml", mailChannel+"}}", "p.cedar", `@notify("a") `+permitAll))
	wantOnly(t, b, problems, "p.cedar:1", "nobody to go to")
}

func TestMailToUsersWhoCanHaveNoAddressIsWarnedOf(t *testing.T) {
	for user, warned := range map[string]bool{"": true, "{email: Long}": true, "{email?: String}": false, "{email: String}": false} {
		b, problems := Compile(sample("remit.yaml", mailChannel+", events: approval}}", "u.cedarschema", "entity User "+user+";"))
		if b == nil || strings.Contains(problems.Error(), "gives User no email") != warned {
			t.Errorf("entity User %s: %v", user, problems)
		}
	}
}

func TestTheManualsChannelsCompile(t *testing.T) {
	page, err := os.ReadFile("../../../docs/author/notices.md")
	must(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("the page has lost its examples")
	}
	for _, example := range examples {
		_, problems := Compile(sample("remit.yaml", example[1]))
		must(t, problems.Err())
	}
}
