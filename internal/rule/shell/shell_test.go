package shell

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

// fakeDisk has one link and a few files in /w.
type fakeDisk struct{}

func (fakeDisk) Resolve(spelt string) (string, bool) {
	if rest, linked := strings.CutPrefix(spelt, "/w/link"); linked {
		return path.Clean("/far/away" + rest), true
	}
	return "", spelt != "/w/loop"
}

func (fakeDisk) Match(pattern string) ([]string, bool) {
	matches, known := map[string][]string{
		"/w/*.go": {"/w/a.go", "/w/b.go"}, "/w/*f": {"/w/-rf"}, "/w/*.none": nil, "/w/pu*": {"/w/push"}, "/h/*": {"/h/x"},
	}[pattern]
	return matches, known
}

var inWorkspace = Options{Dir: "/w", Home: "/h", Disk: fakeDisk{}}

func mustRead(t *testing.T, text string, options Options) *Line {
	t.Helper()
	line, err := Read(text, options)
	if err != nil {
		t.Fatalf("%q %v", text, err)
	}
	return line
}

func ids(line *Line) (ids []string) {
	for _, command := range line.Commands {
		ids = append(ids, command.ID)
	}
	return ids
}

// names lists files as "role path", with a star for a subtree, and then hosts.
func names(line *Line) (names []string) {
	for _, file := range line.Files {
		name := file.Role + " " + file.Path
		if file.Subtree {
			name += " *"
		}
		names = append(names, name)
	}
	return append(names, line.Hosts...)
}

func TestEveryCommandIsFoundWhereverItStands(t *testing.T) {
	for text, want := range map[string]string{
		`git push -f origin main`:                                                     "git push origin main",
		`r"m" a; \rm b; /bin/rm c; $'\x72m' d`:                                        "rm a|rm b|rm c|rm d",
		`./git status; /bin/../tmp/git log`:                                           "./git status|/bin/../tmp/git log",
		`a && b || c | d & e`:                                                         "a|b|c|d|e",
		`(a); { b; }; if c; then d; elif e; then f; fi`:                               "a|b|c|d|e|f",
		`while a; do b; done; for x in $(c); do d; done; case $(e) in $(f)) g;; esac`: "a|b|c|d|e|f|g",
		"x=$(a) b <<EOF\n$(c) `d`\nEOF":                                               "a|c|d|b",
		"b <<'EOF'\n$(c)\nEOF":                                                        "b",
		`diff <(a) <(b); [[ -n $(c) ]]; d <<<$(e)`:                                    "a|b|diff /dev/fd/63 /dev/fd/63|c|e|d",
		`git commit -m 'a b' 'c d' "it's" ''`:                                         `git commit 'c d' 'it''s' ''`,
		`git -C sub --no-pager log -n 3 main`:                                         "git log main",
		`sudo -u me env A=1 timeout -k 1 5 rm -r x`: "" +
			"sudo env A=1 timeout 1 5 rm x|env timeout 1 5 rm x|timeout 5 rm x|rm x",
		`bash -ec 'a; sh -c "b"'`:                                               `bash 'a; sh -c "b"'|a|sh b|b`,
		`find . -name x -exec a 1 \; -o -exec b \;`:                             "find .|a 1|b",
		`python3.12 -u -m pip install x`:                                        "python3.12 pip install x|pip install x",
		`command -v rm; time a; flock f -c b`:                                   "command rm|a|flock f|b",
		`{rm,x} y{1..2}; echo {a} '{b,c}' x@{1}..y@{2}`:                         "rm x y1 y2|echo {a} {b,c} x@{1}..y@{2}",
		`'?' ~/x '~/y'`:                                                         "'?' /h/x ~/y",
		`git pu*; ls *.none`:                                                    "git pu*|git push|ls *.none",
		"git commit -m \"$(cat <<'EOF'\nFix $it\n\nMore (soon).\nEOF\n)\" 2>&1": "cat|git commit",
		`go test ./...; echo "exit: $?"`:                                        "go test ./...|echo",
		`pnpm -w add x; npm -w a test; cargo +1.80 publish`:                     "pnpm add x|npm test|cargo publish",
		`bash -c - a`:                   "bash - a|a",
		`coverage run -m pip install x`: "coverage run pip install x|pip install x",
		`set -euo pipefail; export A=b`: "set pipefail|export A",
		`sed -n '1,20p;/^[a-z]\{2\}$/d' f; sed -i 's|a/b|c|g' f; awk '$1 > 2 {print $1}'`: "" +
			`sed 1,20p;/^[a-z]\{2\}$/d f|sed s|a/b|c|g f|awk '$1 > 2 {print $1}'`,
	} {
		line := mustRead(t, text, inWorkspace)
		if got := strings.Join(ids(line), "|"); got != want || line.Unknown != nil {
			t.Errorf("%s\n got %s %q\nwant %s", text, got, line.Unknown, want)
		}
	}
}

func TestEachOccurrenceHasItsOwnAttributes(t *testing.T) {
	for text, want := range map[string]string{
		`rm -rf x`:                              "rm [x] [-f -r] []",
		`git push; git push -f; git push`:       "git [push] [] []; git [push] [-f] []",
		`git push --force-with-lease=x`:         "git [push x] [--force-with-lease] []",
		`git reset --har`:                       "git [reset] [--har --hard] []",
		`git commit -am -f -- -x`:               "git [-f -x commit] [-a -m] []",
		`go test -race --run X`:                 "go [X test] [-race -run] []",
		`rm *f`:                                 "rm [*f] [] []; rm [] [-f -r] []",
		`A=1 env B=2 a; b; C=3; c`:              "env [a] [] [A B]; a [] [] [A B]; b [] [] []; c [] [] [C]",
		`while a; do A=1; done`:                 "a [] [] [A]",
		`A=1 bash -c a`:                         "bash [a] [-c] [A]; a [] [] [A]",
		`python -c x -m y; python x.py -m z -c`: "python [-m x y] [-c] []; python [-c -m x.py z] [] []",
	} {
		var got []string
		for _, c := range mustRead(t, text, inWorkspace).Commands {
			got = append(got, fmt.Sprint(c.Program, " ", c.Args, c.Flags, c.Env))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\n got %s\nwant %s", text, strings.Join(got, "; "), want)
		}
	}
}

func TestFilesAndHostsAreNamedWithTheirRoles(t *testing.T) {
	for text, want := range map[string]string{
		`echo a <in >out 2>>~/log &>all >&both 2>&1`:     "read /w/in|write /w/out|write /h/log|write /w/all|write /w/both",
		`cat a ../b; rm c; rm -r d`:                      "operand /w/a|operand /b|write /w/c|write /w/d *",
		`unheard-of a --to=/b -I/c @d`:                   "operand /b *|operand /c *|operand /w/a *|operand /w/@d *|operand /w/d *",
		`echo /etc/x; grep /etc/x f; git commit -m .env`: "operand /w/f",
		`grep -e p f; grep -r p; sed -i s/a/b/ g`:        "operand /w/f|operand /w *|write /w/g",
		`cp a dir/; mv b c`:                              "operand /w/a|operand /w/dir|write /w/dir/a|write /w/b *|write /w/c *|write /w/c/b *",
		`od -s a; od -N 1 b; xxd -ps c; fmt -c d`:        "operand /w/a|operand /w/b|operand /w/c|operand /w/d",
		`date -f a; date +%F; sed '' id; sed -i '' p b`:  "operand /w/a|operand /w/id|write /w/b",
		`A=/a B=b c; env A=~/d c; export A="/e"`:         "operand /a|operand /w/~/d|operand /h/d|operand /e",
		`uv run https://one.test/x`:                      "operand /w/https:/one.test/x|one.test",
		`jq --arg a b --rawfile c d .key e`:              "operand /w/d|operand /w/e",
		`cd sub && cat f`:                                "operand /w/sub|operand /w/sub/f",
		`cd sub; cat f`:                                  "operand /w/sub|operand /w/f|operand /w/sub/f",
		`cd sub || cat f; (cd /x); cd /y & :`:            "operand /w/sub|operand /w/f|operand /x|operand /y",
		`! cd sub && cat f`:                              "operand /w/sub|operand /w/f",
		`/usr/bin/cd sub && cat f`:                       "operand /w/sub|operand /w/f|operand /w/sub/f",
		`cd && cat f`:                                    "operand /h|operand /h/f",
		`env -C /x cat f`:                                "operand /x|operand /w/f|operand /x/f",
		`cat link/../f`:                                  "operand /w/f|operand /far/f",
		`cat *.go`:                                       "operand /w/*.go|operand /w/a.go|operand /w/b.go",
		`rm -r ~/*`:                                      "write /h/* *|write /h *|write /h/x *",
		`dd of=~/x; git show HEAD:.env`:                  "write /w/of=~/x|write /w/~/x|write /h/x|operand /w/HEAD:.env *|operand /w/.env *",
		`curl -d @a -F x=@b -o c u:p@one.test:8/ https://two.test file:///e%74c`: "" +
			"operand /w/a|operand /w/b|write /w/c|operand /etc|one.test|two.test",
		`ssh -p 2 me@one.test cat /x; scp a two.test:b; git push git@three.test:r`: "operand /w/a|one.test|two.test|three.test",
		`echo >/dev/tcp/one.test/80`: "write /dev/tcp/one.test/80|one.test",
	} {
		line := mustRead(t, text, inWorkspace)
		if got := strings.Join(names(line), "|"); got != want || line.Unknown != nil {
			t.Errorf("%s\n got %s %q\nwant %s", text, got, line.Unknown, want)
		}
	}
}

func TestWhatCannotBeKnownIsUnknownAndItsTwinIsNot(t *testing.T) {
	for unknown, known := range map[string]string{
		`$X a`:                                `'$X' a`,
		`cat "$X"`:                            `cat "\$X"`,
		`cat $(a)`:                            `x=$(a)`,
		`cat $?`:                              `echo $?`,
		`a > $X`:                              `a <<< $X`,
		`a | xargs rm`:                        `a | xargs`,
		`find . -exec rm {} +`:                `find . -exec true \;`,
		`eval a`:                              `bash -c a`,
		`source f`:                            `bash f`,
		`a | sh`:                              `sh --version`,
		`bash <(a)`:                           `cat <(a)`,
		`bash -s f`:                           `bash -e f`,
		`sh -c 'a &>f b'`:                     `bash -c 'a &>f b'`,
		`zsh -c a`:                            `dash -c a`,
		`git --what push`:                     `git push --what`,
		`git -c alias.a=b a`:                  `git -C sub a`,
		`timeout --what 1 a`:                  `timeout -v 1 a`,
		`rg --pr x y`:                         `rg --pretty y`,
		`git rebase --exe=a`:                  `git rebase --exec=a`,
		`grep --reg=a f`:                      `grep --rec a f`,
		`sed --expr='1e a' p`:                 `sed --in-pl p f`,
		`sort --out=f`:                        `sort --output=f`,
		`sed -iep '1e a' f`:                   `sed -i.bak -ep f`,
		`sed -i'd/*' p f`:                     `sed -ie p f`,
		`npm --filter install test`:           `pnpm --filter install test`,
		`python -W ignore <f`:                 `python -W ignore dev/f.py`,
		`python //dev/stdin`:                  `python -V`,
		`node --input-type=module`:            `node --test`,
		`node --title x -e a`:                 `node --title=x --no-warnings f.js`,
		`sed --in-place='d/*' p f`:            `sed --in-place=.bak p f`,
		`jq --arg a b 'import "f" as $f; $f'`: `jq --arg a import .imports f`,
		`PATH=. a`:                            `A=. a`,
		`env LD_PRELOAD=x a`:                  `env A=x a`,
		`export PATH=.`:                       `export A=.`,
		`\export "PATH=."`:                    `\export "A=."`,
		`read PATH`:                           `read line`,
		`printf -v 'a[$(b)]' x`:               `printf -v a x`,
		`for PATH in .; do a; done`:           `for x in .; do a; done`,
		`alias a=b`:                           `type a`,
		`a() { b; }`:                          `{ b; }`,
		`set -f`:                              `set -e`,
		`bash -o noglob -c a`:                 `bash -o pipefail -c a`,
		`ln -s a b; cat b`:                    `cat b; ln -s a b`,
		`cat b & ln -s a b`:                   `cat b && ln -s a b >/dev/null`,
		`cp -s a b && cat b`:                  `cp a b && cat b`,
		`touch c.go; cat *.go`:                `touch c.txt a.go; cat *.go`,
		`cat *.unasked`:                       `cat *.none`,
		`pu* a`:                               `a pu*`,
		`cat loop`:                            `cat link`,
		`cat ~root/x`:                         `cat ~/x`,
		`cd -`:                                `cd ..`,
		`while a; do cd x; done`:              `while a; do (cd x); done`,
		`x=$((y))`:                            `x=$((1+2))`,
		`x=${y@P}`:                            `x=${y}`,
		`[[ $x -eq 1 ]]`:                      `[[ $x == 1 ]]`,
		`[ -v x ]`:                            `[ -f x ]`,
		`cat /proc/self/cwd/x`:                `cat /proc/cpuinfo`,
		`echo <f >/dev/stdin`:                 `echo <f >/dev/stderr`,
		`sed '1e a' f`:                        `sed '1i a' f`,
		`sed 's/a/b/w g' f`:                   `sed 's/a/b/g' f`,
		`sed 's/[/]/g;s/e;p;/g' f`:            `sed 's/[a]/g/' f`,
		`awk 'BEGIN{system("a")}'`:            `awk 'BEGIN{print "a"}'`,
		`awk '{print > "f"}'`:                 `awk 'NR>1{print}'`,
		`curl 'http://a\@b.test'`:             `curl 'http://a@b.test'`,
		`echo {a..c}`:                         `echo {1..3}`,
		"a\r# ; b":                            "a # ; b",
		"a # c \\\nb":                         "a <<'E'\n# c \\\nb\nE",
		"x=$(a <<E\nEnd); b\nE\n)":            "x=$(a <<E\nb\nE\n)",
	} {
		if line := mustRead(t, unknown, inWorkspace); line.Unknown == nil {
			t.Errorf("%s is known", unknown)
		}
		if line := mustRead(t, known, inWorkspace); line.Unknown != nil {
			t.Errorf("%s is unknown: %q", known, line.Unknown)
		}
	}
}

func TestKnownPartsOfAnUnknownLineAreStillNamed(t *testing.T) {
	for text, want := range map[string]string{
		`git push $X origin -f`:    "git push origin",
		`eval "git push"`:          "git push",
		`sh -c "git push $X"`:      "git push",
		`f() { git push; }`:        "git push",
		`x=${y:-$(git push)}`:      "git push",
		`x=${y:$(git push)}`:       "git push",
		`a | xargs git push`:       "git push",
		`rm -r "$HOME"`:            "write /h *",
		`cat "$DIR/.env"`:          "operand /w/$DIR/.env",
		`find /x -exec rm {} \;`:   "write /x *",
		`declare x=$(git push)`:    "git push",
		`trap 'git push;' EXIT`:    "git push",
		`su me -c 'git push'`:      "git push",
		`$(git push) >> ~/.bashrc`: "write /h/.bashrc",
	} {
		line := mustRead(t, text, inWorkspace)
		if !slices.Contains(slices.Concat(ids(line), names(line)), want) || line.Unknown == nil {
			t.Errorf("%s: got %q %q %q, want %s and an unknown part", text, ids(line), names(line), line.Unknown, want)
		}
	}
}

func TestWithoutASiteOnlyAbsolutePathsAreKnown(t *testing.T) {
	for text, known := range map[string]bool{"cat /a": true, "cd /a && cat b": true, "cat a": false, "cat ~/a": false, "cat /*": false} {
		if line := mustRead(t, text, Options{}); (line.Unknown == nil) != known {
			t.Errorf("%s: %q", text, line.Unknown)
		}
	}
}

func TestAnOptionOfAnUnlistedProgramIsUnknownOnlyBeforeANamedSubcommand(t *testing.T) {
	options := Options{Dir: "/w", HasSubcommands: func(id string) bool { return id == "deploy" }}
	for text, known := range map[string]bool{
		"deploy --name status destroy": false, "deploy --name=x status": true, "deploy status --name x": true, "other --name x y": true,
	} {
		if line := mustRead(t, text, options); (line.Unknown == nil) != known {
			t.Errorf("%s: %q", text, line.Unknown)
		}
	}
}

func TestALineThatDoesNotParseOrPassesALimitIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range maxResources + 1 {
		fmt.Fprintf(&many, "a%d\n", i)
	}
	for text, want := range map[string]string{
		"a\nb 'c":                             "does not parse as Bash: 2:3",
		`bash -c "a; ("`:                      "gives bash a line that does not parse",
		"a\x00":                               "NUL",
		strings.Repeat("a", MaxBytes+1):       "longer than",
		strings.Repeat("$(", MaxBytes/2):      "nested more than",
		strings.Repeat("sudo ", 40) + "a":     "nested more than",
		"a " + strings.Repeat("{a,b}", 40):    "more than 1000 words",
		"a {1..999999999}":                    "more than 1000 words",
		many.String():                         "more than 1000 commands",
		strings.Repeat("echo {1..999};", 999): "too much text",
	} {
		_, err := Read(text, inWorkspace)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	mustRead(t, "cat >f <<'EOF'\n"+strings.Repeat("a long file\n", MaxBytes/13)+"EOF", inWorkspace)
	mustRead(t, strings.Repeat("( ", maxNesting-2)+"a"+strings.Repeat(" )", maxNesting-2), inWorkspace)
}

func TestALongCommandIsInItsStartAndEqualsNoShorterOne(t *testing.T) {
	id := mustRead(t, "echo a "+strings.Repeat("b", maxIDBytes), inWorkspace).Commands[0].ID
	if id != "echo a …" || Parent(id) != "echo a" {
		t.Error(id)
	}
}

func TestAnIDThatNoCommandHasIsCorrected(t *testing.T) {
	for id, want := range map[string]string{
		"git push": "", "a 'b c' 'it''s'": "", "?": "", "git push -f": "git push", "/bin/rm": "rm", " git  log": "git log",
	} {
		if got := CheckID(id); got != want {
			t.Errorf("%q: got %q, want %q", id, got, want)
		}
	}
}

// The prover relies on SplitsFlag, so it has to hold below every subcommand too.
func TestAFlagThatIsSplitIsNeverWhole(t *testing.T) {
	commands := []string{"unlisted", "./go", "/usr/bin/find", "go1.26"}
	for command := range index() {
		commands = append(commands, command)
	}
	for _, command := range commands {
		for _, read := range mustRead(t, command+" -qz", inWorkspace).Commands {
			if slices.Contains(read.Flags, "-qz") && SplitsFlag(read.Program, "-qz") {
				t.Errorf("%s has the flags %q", command, read.Flags)
			}
		}
	}
	if !SplitsFlag("rm", "-rf") || SplitsFlag("rm", "-r") || SplitsFlag("rm", "--force") {
		t.Error("rm splits -rf, and nothing else of these")
	}
}

// The prover relies on this too, for every program of the table.
func TestLaterWordsNeverTakeAwayTheFlagsOfACommandsStart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := strings.Fields("-- -c -e -rf -o -C -m -n --get --for --name=x -exec -name + {} +nightly A=1 run config file")
	checked := 0
	for _, command := range append(slices.Sorted(maps.Keys(index())), "unlisted") {
		for range 40 {
			words := strings.Fields(command)
			for range 5 {
				words = append(words, pool[random.IntN(len(pool))])
			}
			start := words[:len(words)-random.IntN(5)]
			for _, read := range mustRead(t, "'"+strings.Join(words, "' '")+"'", inWorkspace).Commands {
				if read.Text != strings.Join(words, " ") {
					continue
				}
				for _, flag := range FlagsOfStart(start) {
					checked++
					if !slices.Contains(read.Flags, flag) {
						t.Errorf("%q has the flag %s, but %q has only %q", start, flag, words, read.Flags)
					}
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d flags were checked", checked)
	}
}

func TestTheTableHasNoEntryTwiceOrOutOfReach(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range slices.Concat(table...) {
		if p.under != "" && !index()[p.under].hasSubcommands {
			t.Errorf("%s has no subcommands", p.under)
		}
		for name := range strings.FieldsSeq(p.names) {
			if seen[p.under+" "+name] {
				t.Errorf("%s %s is listed twice", p.under, name)
			}
			seen[p.under+" "+name] = true
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"cd a && git commit -m \"$(cat <<'E'\nx\nE\n)\" 2>&1 | tee -a ~/l", `find . -exec sh -c 'cp -r {a,b} *.go/' \; ; x=${y:1:$(z)}`,
		`for i in 1; do env -C d A=1 curl -d@f u@h.test:1; done &`, `case $x in a) [[ -v y ]];; esac; export a[1]=b; sed -e s/a/b/ -i.x f`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line, err := Read(text, inWorkspace)
		if err != nil {
			return
		}
		for _, file := range line.Files {
			if !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path || strings.Contains(file.Path, "\x00") {
				t.Errorf("the path %q is not clean", file.Path)
			}
		}
		for _, command := range line.Commands {
			root := command.ID
			for Parent(root) != "" {
				root = Parent(root)
			}
			if command.ID == UnknownID || root != cutMark && Named(root).Program != command.Program {
				t.Errorf("%q is not in its program %q", command.ID, command.Program)
			}
		}
	})
}

// BenchmarkRead shows that a line's cost grows with its length.
func BenchmarkRead(b *testing.B) {
	for _, repeats := range []int{1, 10, 100, 1000} {
		text := strings.Repeat("(cd sub && go test -run X ./... 2>&1 | tail -n 5)\n", repeats)
		b.Run(fmt.Sprint(repeats), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = Read(text, inWorkspace)
			}
		})
	}
}
