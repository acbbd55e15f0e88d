package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
)

//go:embed templates static
var files embed.FS

// page is what a template is given.
type page struct {
	Title        string
	Navigation   navigation
	Me           person
	FormToken    string
	SubmissionID string
	Halts        haltBanner
	Flash        *message
	Problem      *problem
	Data         any

	visit *visit
}

// Query is a parameter of the page's URL.
func (p *page) Query(name string) string { return p.visit.query(name) }

// Here is the page's own address. A form posts to it by name, or a fragment would scroll its answer out of sight.
func (p *page) Here() string { return p.visit.here() }

// TenantInView is the tenant that the page is about, or "".
func (p *page) TenantInView() string { return p.visit.tenantInView() }

// Failed reports whether the form about this thing was just refused.
func (p *page) Failed(about string) bool { return p.Problem != nil && p.visit.posted("about") == about }

// Typed is what a field of that form held.
func (p *page) Typed(about, field string) string {
	return phrase.OnlyIf(p.Failed(about), p.visit.posted(field))
}

// part gives a nested template both the page and its own subject.
type part struct {
	*page
	It any
}

// With makes a part.
func (p *page) With(it any) part { return part{p, it} }

func (v *visit) show(name, title string, data any) (err error) {
	p := &page{Title: title, Navigation: v.navigation(name), Me: v.me, Data: data, SubmissionID: rand.Text(), visit: v}
	if v.me.Name != "" {
		p.FormToken = v.formToken()
		// A page without its banner would say that nothing is halted.
		p.Halts, err = v.haltBanner()
		if err != nil {
			return err
		}
	}
	code := http.StatusOK
	if v.problem != nil {
		p.Problem = v.explain(v.problem)
		code = p.Problem.Status
	}
	if v.r.Header.Get("Remit-Poll") == "" {
		p.Flash = v.takeFlash()
	}
	parsed, err := v.template(name)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := parsed.ExecuteTemplate(&html, "frame", p); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(code)
	_, _ = html.WriteTo(v.w) // This fails only if the browser has gone.
	return nil
}

// template returns a page with its own copy of the frame and the parts. It is parsed when it is first shown, because
// each collection of the server's heap has to walk through it from then on.
func (c *Console) template(name string) (*template.Template, error) {
	if parsed, found := c.pages.Load(name); found {
		return parsed.(*template.Template), nil
	}
	own := "templates/" + name + ".page.html"
	parsed, err := template.New("").Funcs(c.functions()).ParseFS(files, "templates/frame.html", "templates/*parts.html", own)
	if err != nil {
		return nil, err
	}
	c.pages.Store(name, parsed)
	return parsed, nil
}

func (c *Console) functions() template.FuncMap {
	return template.FuncMap{
		"link":           c.link,
		"text":           text,
		"prose":          prose,
		"literal":        literal,
		"derived":        derived,
		"printable":      diag.Printable, // for where markup cannot go, such as a title
		"json":           parseJSON,
		"isUndoLink":     contract.IsUndoLink,
		"undoText":       undoText,
		"lacksEffectRef": lacksEffectRef,
		"requestRows":    requestRows,
		"resourcesIn":    resourcesIn,
		"halt":           phrase.Halt,
		"when":           when,
		"clock":          clock,
		"left":           left,
		"bar":            newBar,
		"haltKey":        haltKey,
		"amounts":        phrase.Amounts,
		"commas":         phrase.Commas,
		"counted":        phrase.Counted,
		"tier":           phrase.Tier,
		"class":          phrase.Class,
		"policy":         phrase.Policy,
		"needed":         phrase.Needed,
		"reuseScope":     phrase.ReuseScope,
		"differences":    phrase.Differences,
		"tierMeaning":    func(tier remitv1.Tier) string { return phrase.TierMeanings[tier] },
		"classMeaning":   func(class remitv1.Class) string { return phrase.ClassMeanings[class] },
		"approvalState":  client.EnumName[remitv1.ApprovalState],
		"grantState":     phrase.GrantState,
		"partlyHalted":   phrase.PartlyHalted,
		"lostTools":      phrase.LostTools,
		"someTools":      someTools,
		"balanceOf":      balanceOf,
		"isOfCall":       isOfCall,
		"callState":      client.EnumName[remitv1.CallState],
		"verdict":        client.EnumName[remitv1.Verdict],
		"reason":         client.EnumName[remitv1.Reason],
		"outcome":        client.EnumName[remitv1.Outcome],
		"spaced":         func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"caller":         func(agents []*remitv1.EntityRef) string { return last(agents).GetId() },
		"deed":           phrase.DeedOf,
		"lastOf":         last[string],
		"diffLine":       differenceLine,
		"loggedLine":     loggedLine,
		"requestedLine":  requestedLine,
		"verdictWord":    verdictWord,
		"outcomeWord":    outcomeWord,
		"callStateWord":  callStateWord,
		"endingWord":     endingWord,
		"whyDenied":      whyDenied,
		"actor":          func(e *audit.Entry) string { return who(cmp.Or(e.ActorUser, e.Actor)) },
		"who":            who,
		"grantVerb":      grantVerb,
		"lastGrant":      last[audit.Grant],
		"grouped":        grouped,
		"amountOf":       amountOf,
		"duration":       phrase.Duration,
	}
}

func last[T any](items []T) (item T) {
	if len(items) > 0 {
		return items[len(items)-1]
	}
	return item
}

// clock is a time in UTC, which the script turns into the reader's zone.
func clock(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2 Jan, 15:04:05 UTC")))
}

func when(t *timestamppb.Timestamp) template.HTML { return clock(t.AsTime()) }

// left is the time until a deadline. The script counts down from the seconds, so that a wrong clock
// in the browser does not matter.
func left(deadline *timestamppb.Timestamp) template.HTML {
	span := max(0, time.Until(deadline.AsTime()))
	return template.HTML(fmt.Sprintf(`<span class="left" data-left="%.0f">%s left</span>`, span.Seconds(), phrase.Span(span)))
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("static/" + r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(content))
}
