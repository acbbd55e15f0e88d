package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/remit-pdp/remit/internal/testkit/repo"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/pep/peptest"
)

// testCase is one entry of sdk/cases.yaml, whose head explains the keys.
type testCase struct {
	Name     string   `json:"name"`
	HTTPOnly bool     `json:"http_only"`
	Steps    []step   `json:"steps"`
	Calls    []string `json:"calls"`
	LastCall object   `json:"last_call"`
	Spent    object   `json:"spent"`
	Held     object   `json:"held"`
	Children int      `json:"children"`
	Tainted  bool     `json:"tainted"`
}

type step struct {
	First  string  `json:"first"`
	Send   object  `json:"send"`
	Faults []fault `json:"faults"`

	Want     object         `json:"want"`
	Effects  int            `json:"effects"`
	Given    object         `json:"given"`
	Receipt  string         `json:"receipt"`
	Shows    []string       `json:"shows"`
	Hides    []string       `json:"hides"`
	Requests map[string]int `json:"requests"`
}

func TestCases(t *testing.T) {
	t.Parallel()
	cases := readCases(t)
	for _, name := range []string{"go", "python-sync", "python-async", "typescript"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := &driver{stderr: t.Output()}
			d.words, d.dir = driverCommand(t, name)
			defer d.stop()
			server := peptest.Start(t, peptest.Config{Policies: "testdata/shop", Seed: "testdata/shop/seed.yaml"})
			for _, c := range cases {
				if c.HTTPOnly && name == "go" {
					continue
				}
				t.Run(c.Name, func(t *testing.T) { newWorld(t, server, d).play(c) })
			}
		})
	}
}

func readCases(t *testing.T) (cases []testCase) {
	text, err := os.ReadFile(repo.Path("sdk/cases.yaml"))
	must(t, err)
	var document any
	must(t, yaml.Unmarshal(text, &document))
	asJSON, err := json.Marshal(document)
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.DisallowUnknownFields() // A misspelt key would assert nothing.
	must(t, decoder.Decode(&cases))
	return cases
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// jsonTextKeys are the protocol's keys whose values are JSON text, which each language may spell in its own way.
var jsonTextKeys = []string{"arguments", "derived", "first_value"}

// expect requires that got has the keys of want, with their values. A key that is absent counts as false.
func expect(t *testing.T, what string, got, want object) {
	t.Helper()
	for key, value := range want {
		gotText, wantText := spell(got[key]), spell(value)
		if slices.Contains(jsonTextKeys, key) {
			gotText, wantText = canonical(gotText), canonical(wantText)
		}
		if gotText != wantText {
			t.Errorf("%s: %s is %.300s, want %s, in %.600s", what, key, gotText, wantText, fmt.Sprint(got))
		}
	}
}

func spell(value any) string {
	if value == nil {
		return "false"
	}
	return fmt.Sprint(value)
}

func canonical(text string) string {
	value, err := canon.Parse(text)
	if err != nil {
		return text
	}
	return value.JSON()
}

// word is the protocol's name for the value of an enum: not_attempted for OUTCOME_NOT_ATTEMPTED.
func word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}
