// Package manual checks the manual's links, and writes the reference pages that the code can give.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/repo"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // Only a link with no scheme.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	for _, page := range slices.Concat(manualPages(t), glob(t, "README.md"), glob(t, "*/*/README.md")) {
		for _, target := range linksOf(t, page) {
			file, anchor, _ := strings.Cut(target, "#")
			_, err := os.Stat(repo.Path(file))
			if err != nil {
				t.Errorf("%s links to %s, which does not exist", page, file)
			} else if anchor != "" && !slices.Contains(anchorsOf(t, file), anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page, file, anchor)
			}
		}
	}
}

func TestTheContentsListEveryPage(t *testing.T) {
	listed := append(linksOf(t, "docs/README.md"), "docs/README.md")
	for _, page := range manualPages(t) {
		if !slices.Contains(listed, page) {
			t.Errorf("docs/README.md does not link to %s", page)
		}
	}
}

func manualPages(t *testing.T) []string {
	t.Helper()
	return slices.Concat(glob(t, "docs/*.md"), glob(t, "docs/*/*.md"))
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := fs.Glob(os.DirFS(repo.Path(".")), pattern)
	if len(files) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return files
}

// linksOf returns a page's targets as paths from the repository's root.
func linksOf(t *testing.T, page string) (targets []string) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
		if strings.HasPrefix(match[1], "#") {
			targets = append(targets, page+match[1])
		} else {
			targets = append(targets, path.Join(path.Dir(page), match[1]))
		}
	}
	return targets
}

// anchorsOf names each heading as GitHub does.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return fenced.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(repo.Path(file))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
