package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progressBar draws on stderr if that is a terminal, and otherwise does nothing.
type progressBar struct {
	terminal io.Writer
	label    string
	percent  int64
	width    int // of what is drawn
}

const barCells = 25

func newProgressBar(out *printer, label string) *progressBar {
	bar := &progressBar{label: label, percent: -1}
	if isTerminal(out.stderr) {
		bar.terminal = out.stderr
	}
	return bar
}

// show is cheap enough to call for every item.
func (b *progressBar) show(done, total int64) {
	percent := min(100, max(0, done*100/max(1, total)))
	if b.terminal == nil || percent == b.percent {
		return
	}
	text := fmt.Sprintf("%s [%-*s] %3d%% of %d", b.label, barCells, strings.Repeat("#", int(percent)*barCells/100), percent, total)
	fmt.Fprint(b.terminal, "\r", text)
	b.percent, b.width = percent, len(text)
}

func (b *progressBar) clear() {
	if b.width > 0 {
		fmt.Fprint(b.terminal, "\r", strings.Repeat(" ", b.width), "\r")
		b.width, b.percent = 0, -1
	}
}
