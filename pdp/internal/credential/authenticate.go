// Package credential makes and checks what callers prove themselves with, API keys and console sessions, and keeps the
// generations of the server's signing keys. Whether a caller may do so is for package pdp to check. Its errors are API
// errors.
package credential

import (
	"context"
	"crypto/subtle"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// useGrain is how stale the stored time of a key's last use may be.
const useGrain = time.Hour

// Service holds the credentials of one engine. It is safe for concurrent use.
type Service struct {
	store    *state.Store
	verifier auth.Verifier // nil if there is no identity provider
	lastUses sync.Map      // from a key's ID to the Unix microseconds at which its use was last noted
}

// New returns a Service. verifier may be nil.
func New(store *state.Store, verifier auth.Verifier) *Service {
	return &Service{store: store, verifier: verifier}
}

// Authenticate returns whom a bearer token makes its holder.
func (s *Service) Authenticate(ctx context.Context, token string) (*auth.Caller, error) {
	id, isRemits := auth.KeyID(token)
	switch {
	case isRemits && strings.HasPrefix(id, string(ident.Session)):
		return s.checkSession(ctx, id, token)
	case isRemits:
		return s.checkKey(ctx, id, token)
	case token == "":
		return nil, fault.New(codes.Unauthenticated, "NO_CREDENTIAL", "send a token, as in Authorization: Bearer TOKEN")
	case s.verifier != nil:
		return s.verifier.Verify(ctx, token)
	}
	return nil, badCredential("the token is not a Remit key, and no identity provider is set up")
}

func (s *Service) checkKey(ctx context.Context, keyID, token string) (*auth.Caller, error) {
	key, err := s.store.Key(ctx, keyID)
	if err != nil {
		return nil, err
	}
	if key == nil || !matches(token, key.TokenHash) {
		return nil, badCredential("the token is not a key of this server")
	}
	if err := s.use(key); err != nil {
		return nil, err
	}
	return key.Caller, nil
}

func matches(token string, storedHash []byte) bool {
	hash := auth.HashToken(token)
	return subtle.ConstantTimeCompare(hash[:], storedHash) == 1
}

// newToken returns a token for a key, and the hash of it that is stored.
func newToken(id string) (token string, hash []byte) {
	token = auth.NewToken(id)
	sum := auth.HashToken(token)
	return token, sum[:]
}

// use refuses a key that has ended, and notes the use of any other.
func (s *Service) use(key *state.Key) error {
	now := s.store.Now()
	switch {
	case key.RevokedAt != 0:
		return badCredential("the key was revoked")
	case key.ExpiresAt != 0 && now >= key.ExpiresAt:
		return badCredential("the key has expired")
	}
	if now-s.notedUse(key.Id) >= useGrain.Microseconds() {
		s.lastUses.Store(key.Id, now)
	}
	return nil
}

func (s *Service) notedUse(keyID string) int64 {
	noted, _ := s.lastUses.Load(keyID)
	usedAt, _ := noted.(int64)
	return usedAt
}

// SaveUses stores the uses of keys that have been noted. It is apart from Authenticate, which must not wait for the disk.
func (s *Service) SaveUses(ctx context.Context) error {
	return s.store.ViewThenUpdate(ctx, state.Scope{Also: store.Shared}, func(snap *state.Snapshot) (state.Write, error) {
		unsaved := map[string]int64{}
		for id, usedAt := range s.lastUses.Range {
			if usedAt.(int64) > snap.Credentials().LastUse(id.(string)) {
				unsaved[id.(string)] = usedAt.(int64)
			}
		}
		if len(unsaved) == 0 {
			return nil, nil
		}
		return func(w *state.Writer) error {
			for id, usedAt := range unsaved {
				w.Credentials().SaveLastUse(id, usedAt)
			}
			return nil
		}, nil
	})
}

func badCredential(message string) error {
	return fault.New(codes.Unauthenticated, "BAD_CREDENTIAL", "%s", message)
}
