package console

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var (
	screenshots = flag.String("screenshots", "", "a folder for one picture of each page: wide and narrow, light and dark")
	signInLink  = flag.String("link", "", "with -screenshots, a link from remit console to a server that is running")
	pagesToSee  = flag.String("pages", "", "with -link, the pages below /console/, separated by spaces")
)

const (
	phoneWidth   = 360
	desktopWidth = 1100
	sheetGap     = 12
	// A longer page is cut, or its sheet could not be read on a screen.
	maxPhotoHeight = 2400
)

// TestPagesOfARunningServerFit is for looking at pages while working on them.
func TestPagesOfARunningServerFit(t *testing.T) {
	if *signInLink == "" {
		t.Skip("this test needs -link")
	}
	b := newTab(t, startChromium(t))
	b.open(*signInLink)
	b.follow(".gate button")
	console, _, _ := strings.Cut(*signInLink, "link?")
	for page := range strings.FieldsSeq(*pagesToSee) {
		b.open(console + strings.TrimPrefix(page, "/"))
		b.inspect(regexp.MustCompile(`\W+`).ReplaceAllString("page-"+page, "-"))
	}
}

// look inspects pages below /console/, by name, as the holder of a key. It does nothing without -screenshots, so a test of
// the handler can call it wherever its pages are worth seeing.
func (d *desk) look(key string, pages map[string]string) {
	d.t.Helper()
	if *screenshots == "" {
		return
	}
	b := d.tabWith(key)
	for name, page := range pages {
		b.open(d.url(page))
		b.inspect(name)
	}
}

// photograph saves the open page as one sheet: a desktop in light above one in dark, and beside them a phone in each.
func (b *tab) photograph(name string) {
	wideDark, narrowDark := b.photos("dark")
	wideLight, narrowLight := b.photos("light")
	wideHeight := min(wideLight.Bounds().Dy(), maxPhotoHeight/2)
	height := max(2*wideHeight+sheetGap, min(narrowLight.Bounds().Dy(), maxPhotoHeight))
	sheet := image.NewRGBA(image.Rect(0, 0, desktopWidth+2*(sheetGap+phoneWidth), height))
	draw.Draw(sheet, sheet.Rect, image.NewUniform(color.Gray{Y: 128}), image.Point{}, draw.Src)
	paste := func(photo image.Image, x, y, width, height int) {
		draw.Draw(sheet, image.Rect(x, y, x+width, y+height), photo, image.Point{}, draw.Src)
	}
	paste(wideLight, 0, 0, desktopWidth, wideHeight)
	paste(wideDark, 0, wideHeight+sheetGap, desktopWidth, wideHeight)
	paste(narrowLight, desktopWidth+sheetGap, 0, phoneWidth, height)
	paste(narrowDark, desktopWidth+2*sheetGap+phoneWidth, 0, phoneWidth, height)
	b.save(name, sheet)
	b.save(filepath.Join("wide", name), wideLight)
}

func (b *tab) photos(scheme string) (wide, narrow image.Image) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
	photo := func(width int64) image.Image {
		get(b, chromedp.EmulateViewport(width, 480))
		return must(png.Decode(bytes.NewReader(get(b, chromedp.FullScreenshot(100)))))
	}
	narrow = photo(phoneWidth)
	return photo(desktopWidth), narrow
}

func (b *tab) save(name string, picture image.Image) {
	var encoded bytes.Buffer
	ok(b.t, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, picture))
	file := filepath.Join(*screenshots, name+".png")
	ok(b.t, os.MkdirAll(filepath.Dir(file), 0o700))
	ok(b.t, os.WriteFile(file, encoded.Bytes(), 0o600))
}
