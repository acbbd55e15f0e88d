package credential

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const (
	linkLife       = 10 * time.Minute
	keySessionLife = 8 * time.Hour
	// providerSessionLife is shorter because a key is checked on every request, but a provider only at sign-in.
	providerSessionLife = time.Hour
)

// Token is the secret of a new session or link.
type Token struct {
	Text      string
	ExpiresAt int64
}

// CreateLink makes a token that the caller can trade for a session, once.
func CreateLink(w *state.Writer) Token {
	link := newSession(w)
	link.Link = true
	link.ExpiresAt = w.After(linkLife)
	id := ident.New(ident.Session, "", w.Time())
	return addSession(w, audit.LinkCreated, id, auth.NewToken(id), link)
}

// StartSession makes a session for the caller, and uses up the link if that is what the caller has shown. The same link and
// request ID get the same session again. The ID may be empty.
func StartSession(w *state.Writer, requestID string) (Token, error) {
	id := ident.New(ident.Session, "", w.Time())
	if !w.Caller.Link {
		return start(w, id, auth.NewToken(id), newSession(w)), nil
	}
	link := w.Credentials().Session(w.Caller.SessionID)
	switch {
	case link == nil:
		return Token{}, sessionEnded()
	case link.StartedSession != "":
		return startedBy(w, link, requestID)
	case requestID == "":
		w.Credentials().TakeSession(w.Caller.SessionID)
		return start(w, id, auth.NewToken(id), link), nil
	}
	used := proto.CloneOf(link)
	used.UsedTokenHash = link.TokenHash
	used.TokenHash = nil
	used.StartedSession = id
	w.Credentials().ReplaceSession(w.Caller.SessionID, used)
	return start(w, id, tokenFromLink(w, id, requestID), link), nil
}

func start(w *state.Writer, id, token string, session *record.Session) Token {
	session.Link = false
	session.ExpiresAt = w.After(providerSessionLife)
	if session.KeyId != "" {
		session.ExpiresAt = w.After(keySessionLife)
	}
	return addSession(w, audit.SignedIn, id, token, session)
}

// startedBy returns the session that a used link started, if it still lasts and the request is the one that started it.
func startedBy(w *state.Writer, link *record.Session, requestID string) (Token, error) {
	session := w.Credentials().Session(link.StartedSession)
	token := tokenFromLink(w, link.StartedSession, requestID)
	if session == nil || !matches(token, session.TokenHash) {
		return Token{}, sessionEnded()
	}
	return Token{Text: token, ExpiresAt: session.ExpiresAt}, nil
}

// tokenFromLink needs both the link's token and the request's ID, neither of which is stored.
func tokenFromLink(w *state.Writer, sessionID, requestID string) string {
	return auth.DeriveToken(sessionID, keyedHash(w.Caller.LinkSecret, requestID))
}

func keyedHash(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// EndSession ends the caller's session.
func EndSession(w *state.Writer) {
	if session := w.Credentials().TakeSession(w.Caller.SessionID); session != nil {
		w.Log(&audit.Entry{Kind: audit.SignedOut, User: session.User})
	}
}

// newSession has only the roles that watch and stop, so that a stolen cookie cannot issue grants or make keys.
func newSession(w *state.Writer) *record.Session {
	caller := w.Caller
	session := &record.Session{KeyId: caller.KeyID, Name: caller.Name, Tenants: caller.Tenants, User: caller.User, Epoch: w.System.Epoch}
	for _, role := range []remitv1.Role{remitv1.Role_ROLE_OPERATOR, remitv1.Role_ROLE_AUDITOR} {
		if caller.Has(role) {
			session.Roles = append(session.Roles, int32(role))
		}
	}
	return session
}

func addSession(w *state.Writer, kind audit.Kind, id, token string, session *record.Session) Token {
	hash := auth.HashToken(token)
	session.TokenHash = hash[:]
	w.Credentials().AddSession(id, session)
	described := &remitv1.Key{
		Id:         session.KeyId,
		ExpiresAt:  convert.Timestamp(session.ExpiresAt),
		Credential: &remitv1.Credential{Name: session.Name, Tenants: session.Tenants, Roles: convert.Roles(session.Roles)},
	}
	w.Log(&audit.Entry{Kind: kind, User: session.User, Change: w.JSON(described)})
	return Token{Text: token, ExpiresAt: session.ExpiresAt}
}

func (s *Service) checkSession(ctx context.Context, id, token string) (*auth.Caller, error) {
	var session *record.Session
	err := s.store.View(ctx, state.Scope{}, func(snap *state.Snapshot) error {
		session = snap.Credentials().Session(id)
		switch {
		case session == nil || !matches(token, session.TokenHash) && !matches(token, session.UsedTokenHash):
			return sessionEnded()
		case snap.Now >= session.ExpiresAt || !bytes.Equal(session.Epoch, snap.System.Epoch):
			return sessionEnded()
		case session.KeyId == "":
			return nil
		}
		key := snap.Credentials().Key(session.KeyId)
		if key == nil {
			return sessionEnded()
		}
		return s.use(key)
	})
	if err != nil {
		return nil, err
	}
	if session.Link {
		return &auth.Caller{Name: session.Name, SessionID: id, Link: true, LinkSecret: keyedHash([]byte(token), "session")}, nil
	}
	roles := convert.Roles(session.Roles)
	return &auth.Caller{Name: session.Name, SessionID: id, Tenants: session.Tenants, Roles: roles, User: session.User}, nil
}

func sessionEnded() error {
	return fault.New(codes.Unauthenticated, "SESSION_ENDED", "the session or link has expired, or was used up")
}
