package author

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/cli/base"
)

// exampleFlags are shared by the commands that can find a call which should not be allowed.
type exampleFlags struct {
	SaveExamples string `placeholder:"DIR" help:"Write each call that is found as a scenario, for remit test to run."`
}

const maxExampleNameRunes = 60

// saveExample never overwrites a file. It does nothing without the flag.
func (f exampleFlags) saveExample(out *base.Printer, about string, example *prove.Example) error {
	if f.SaveExamples == "" || example == nil {
		return nil
	}
	if example.Scenario == "" {
		out.Notef("the example for %s is not saved, since no scenario can make its request\n", about)
		return nil
	}
	if err := os.MkdirAll(f.SaveExamples, 0o777); err != nil {
		return fmt.Errorf("--save-examples: %w", err)
	}
	stem := filepath.Join(f.SaveExamples, exampleName(about))
	path := stem + "_test.yaml"
	for number := 2; ; number++ {
		present, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || string(present) == example.Scenario {
			break
		}
		if err != nil {
			return fmt.Errorf("--save-examples: %w", err)
		}
		path = fmt.Sprintf("%s_%d_test.yaml", stem, number)
	}
	if err := os.WriteFile(path, []byte(example.Scenario), 0o666); err != nil {
		return fmt.Errorf("--save-examples: %w", err)
	}
	out.Notef("wrote %s\n", path)
	return nil
}

// exampleName keeps only letters and digits of a user's text, so that it cannot lead out of the folder.
func exampleName(about string) string {
	words := strings.FieldsFunc(strings.ToLower(about), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := []rune(strings.Join(append([]string{"example"}, words...), "_"))
	return string(name[:min(len(name), maxExampleNameRunes)])
}
