package console

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/ident"
)

const (
	visitTimeout = 30 * time.Second
	maxFormBytes = 64 << 10
)

// visit is one request from a browser.
type visit struct {
	*Console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context // for the API; it has the session's credential once identify has run

	session string // its token
	me      person
	wanted  string // the page to show after a sign-in, if the address does not say
	problem error  // why the change that was asked for failed
}

// person is who is signed in. The zero value is a stranger.
type person struct{ auth.Caller }

func (p person) Operator() bool   { return p.Has(remitv1.Role_ROLE_OPERATOR) }
func (p person) Auditor() bool    { return p.Has(remitv1.Role_ROLE_AUDITOR) }
func (p person) Watcher() bool    { return p.Operator() || p.Auditor() }
func (p person) Everywhere() bool { return p.Covers(auth.AllTenants) }

func (p person) Is(user *remitv1.EntityRef) bool { return p.User != "" && p.User == user.GetId() }

// handler writes a response, or returns an error and writes nothing.
type handler func(*visit) error

func (c *Console) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), visitTimeout)
		defer cancel()
		v := &visit{Console: c, w: w, r: r.WithContext(ctx), ctx: ctx}
		err := v.readForm()
		if err == nil {
			err = h(v)
		}
		if err != nil {
			v.problemPage(err)
		}
	}
}

func (v *visit) readForm() error {
	if v.origins.Check(v.r) != nil {
		return refusal(http.StatusForbidden, "That request came from another site, so nothing was changed.")
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal(http.StatusRequestEntityTooLarge, "A form may hold at most %d KiB.", maxFormBytes>>10)
	} else if err != nil {
		return refusal(http.StatusBadRequest, "The address or the form cannot be read.")
	}
	return nil
}

// signedIn sends a stranger to the sign-in page, and back here afterwards.
func signedIn(h handler) handler {
	return func(v *visit) error {
		err := v.identify()
		if err == nil {
			err = h(v)
		}
		if status.Code(err) != codes.Unauthenticated {
			return err
		}
		if v.r.Method == http.MethodPost {
			v.flash("Your session had ended, so nothing was changed.")
		}
		next := strings.TrimPrefix(v.r.URL.RequestURI(), Path+"/")
		if next == "" || next == "sign-out" {
			return v.redirect(v.link("sign-in"))
		}
		return v.redirect(v.link("sign-in") + "?next=" + url.QueryEscape(next))
	}
}

// change runs a form's action. If that fails, the page is shown with the cause and what was typed.
func change(action, page handler) handler {
	return signedIn(func(v *visit) error {
		if hmac.Equal([]byte(v.posted("form_token")), []byte(v.formToken())) {
			v.problem = action(v)
		} else {
			const message = "That page was from an earlier sign-in, so nothing was changed. Read it again before you go on."
			v.problem = refusal(http.StatusForbidden, message)
		}
		if v.problem == nil || status.Code(v.problem) == codes.Unauthenticated {
			return v.problem
		}
		return page(v)
	})
}

func (v *visit) identify() (err error) {
	v.session = v.cookie(sessionCookie)
	v.ctx = v.as(v.session)
	v.me, err = v.whoIs(v.ctx)
	return err
}

// as returns a context for API requests with a bearer token.
func (v *visit) as(token string) context.Context {
	return metadata.AppendToOutgoingContext(v.r.Context(), "authorization", "Bearer "+token)
}

func (v *visit) whoIs(ctx context.Context) (person, error) {
	response, err := v.admin.GetCaller(ctx, &remitv1.GetCallerRequest{})
	who := response.GetCredential()
	caller := auth.Caller{Name: who.GetName(), Tenants: who.GetTenants(), Roles: who.GetRoles(), User: who.GetUser().GetId()}
	return person{caller}, err
}

// posted is a form's field as it was typed: a browser sends each line break as CRLF.
func (v *visit) posted(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n"))
}

func (v *visit) query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }

// tenantInView is the tenant that the page is about, or "" if there is none that is the person's.
func (v *visit) tenantInView() string {
	tenant := cmp.Or(v.query("tenant"), ident.TenantOf(v.r.PathValue("id")))
	if !v.me.Covers(tenant) {
		return ""
	}
	return tenant
}

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// here is the address that was asked for, as the browser sees it.
func (v *visit) here() string { return v.link() + strings.TrimPrefix(v.r.URL.RequestURI(), Path+"/") }
