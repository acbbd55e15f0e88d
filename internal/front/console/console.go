// Package console serves the pages on which people approve, watch and stop agents.
//
// It has no authority and no state of its own: each page is made of API requests with the visitor's
// session as their credential. Agents write much of what it shows, so every value from the API goes
// through the templates' text function.
package console

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"google.golang.org/grpc"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/front/console/history"
)

// Path is where the console is mounted.
const Path = "/console"

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what New needs.
type Config struct {
	API     grpc.ClientConnInterface // adds no credential of its own
	URL     string                   // where browsers reach the console; it ends in Path
	OIDC    OIDC                     // zero if people sign in only by link
	Compare history.Compare          // says what a change of bundle allows. Required.
	Logger  *slog.Logger
}

// Console is an http.Handler for Path and everything under it.
type Console struct {
	approvals remitv1.ApprovalServiceClient
	grants    remitv1.GrantServiceClient
	admin     remitv1.AdminServiceClient
	audit     remitv1.AuditServiceClient
	sessions  remitv1.SessionServiceClient

	changes  *history.Changes
	public   *url.URL
	provider *provider // nil if there is none
	pages    sync.Map  // of *template.Template, by name
	origins  *http.CrossOriginProtection
	mux      *http.ServeMux
	logger   *slog.Logger
}

// New does not contact the provider, so that links keep working while it is down.
func New(config Config) (*Console, error) {
	public, err := url.Parse(config.URL)
	if err != nil {
		return nil, fmt.Errorf("the console's URL: %w", err)
	}
	c := &Console{
		approvals: remitv1.NewApprovalServiceClient(config.API),
		grants:    remitv1.NewGrantServiceClient(config.API),
		admin:     remitv1.NewAdminServiceClient(config.API),
		audit:     remitv1.NewAuditServiceClient(config.API),
		sessions:  remitv1.NewSessionServiceClient(config.API),
		public:    public,
		origins:   http.NewCrossOriginProtection(),
		mux:       http.NewServeMux(),
		logger:    cmp.Or(config.Logger, slog.Default()),
	}
	c.changes = history.New(config.Compare, c.logger)
	if config.OIDC.ClientID != "" {
		c.provider = &provider{OIDC: config.OIDC, redirectURL: config.URL + "/callback"}
	}
	c.route()
	// A proxy may rewrite Host, which is what an older browser's Origin is compared with.
	return c, c.origins.AddTrustedOrigin(c.origin())
}

func (c *Console) route() {
	handle := func(method, path string, h handler) { c.mux.Handle(method+" "+Path+path, c.serve(h)) }
	c.mux.HandleFunc("GET "+Path+"/static/{name}", serveStatic)
	// The redirect that a mux makes by itself would leave out a proxy's path.
	c.mux.Handle("GET "+Path, http.RedirectHandler(c.link(), http.StatusFound))
	handle("GET", "/sign-in", (*visit).signInPage)
	handle("GET", "/login", (*visit).login)
	handle("GET", "/callback", (*visit).callback)
	handle("GET", "/link", (*visit).linkPage)
	handle("POST", "/link", (*visit).useLink)

	handle("GET", "/{$}", signedIn((*visit).inboxPage))
	handle("GET", "/approvals/{id}", signedIn((*visit).approvalPage))
	handle("GET", "/grants", signedIn((*visit).grantsPage))
	handle("GET", "/grants/{id}", signedIn((*visit).grantPage))
	handle("GET", "/activity", signedIn((*visit).activityPage))
	handle("GET", "/calls/{id}", signedIn((*visit).callPage))
	handle("GET", "/runs/{id}", signedIn((*visit).runPage))
	handle("GET", "/in-force", signedIn((*visit).inForcePage))
	handle("GET", "/profiles", signedIn((*visit).profilesPage))
	handle("GET", "/usage", signedIn((*visit).usagePage))
	handle("GET", "/bundles", signedIn((*visit).bundlesPage))
	handle("GET", "/bundles/{digest}/{version}", signedIn((*visit).bundlePage))
	handle("GET", "/emergency", signedIn((*visit).emergencyPage))
	handle("GET", "/search", signedIn((*visit).searchPage))
	handle("GET", "/banner", signedIn((*visit).bannerPage))
	handle("GET", "/", signedIn((*visit).missingPage))

	// A change is posted to the page that holds its form, which is shown again if it fails.
	handle("POST", "/approvals/{id}", change((*visit).answer, (*visit).approvalPage))
	handle("POST", "/in-force", change((*visit).withdrawFromList, (*visit).inForcePage))
	handle("POST", "/grants/{id}", change((*visit).revoke, (*visit).grantPage))
	handle("POST", "/activity", change((*visit).reconcile, (*visit).activityPage))
	handle("POST", "/calls/{id}", change((*visit).reconcile, (*visit).callPage))
	handle("POST", "/emergency", change((*visit).haltOrResume, (*visit).emergencyPage))
	handle("POST", "/sign-out", (*visit).signOut)
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}

func (c *Console) origin() string { return c.public.Scheme + "://" + c.public.Host }

// link is a page's path as the browser sees it, which a proxy may have given a prefix.
func (c *Console) link(segments ...string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return c.public.EscapedPath() + "/" + strings.Join(escaped, "/")
}
