package pdp

import (
	"context"
	"crypto/subtle"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/remit-pdp/remit/internal/auth"
	"github.com/remit-pdp/remit/internal/fault"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/ident"
	"github.com/remit-pdp/remit/store"
)

// keyUseGrain is how stale a key's time of last use may be.
const keyUseGrain = time.Hour

type apiKey struct {
	*record.Key
	caller *auth.Caller
}

func decodeKey(data []byte) (*apiKey, error) {
	stored, err := decodeRecord[record.Key](data)
	return &apiKey{stored, &auth.Caller{Name: stored.Name, Tenants: stored.Tenants, Roles: rolesOf(stored), User: stored.User}}, err
}

// Authenticate checks a bearer token and returns a context whose requests are its holder's. Use that
// for one request: a key that is revoked later does not end it.
func (e *Engine) Authenticate(ctx context.Context, token string) (context.Context, error) {
	var caller *auth.Caller
	var err error
	switch keyID, isKey := auth.KeyID(token); {
	case isKey:
		caller, err = e.checkKey(ctx, keyID, token)
	case token == "":
		err = fault.New(codes.Unauthenticated, "NO_CREDENTIAL", "send a token, as in Authorization: Bearer TOKEN")
	case e.verifier != nil:
		caller, err = e.verifier.Verify(ctx, token)
	default:
		err = badKey("the token is not a Remit key, and no identity provider is set up")
	}
	if err != nil {
		return nil, err
	}
	return auth.NewContext(ctx, caller), nil
}

func (e *Engine) checkKey(ctx context.Context, keyID, token string) (*auth.Caller, error) {
	var key *apiKey
	if id, ok := ident.Parse(ident.Key, keyID); ok {
		err := e.db.View(ctx, func(tx *store.Tx) error {
			t := txn{tx: tx}
			key = decoded(&t, e.keys, store.System, join(keyPrefix, id.Serial()))
			return t.err
		})
		if err != nil {
			return nil, fault.Status(err)
		}
	}
	hash, now := auth.HashToken(token), e.now()
	switch {
	case key == nil || subtle.ConstantTimeCompare(hash[:], key.TokenHash) != 1:
		return nil, badKey("the token is not a key of this server")
	case key.RevokedAt != 0:
		return nil, badKey("the key was revoked")
	case key.ExpiresAt != 0 && now >= key.ExpiresAt:
		return nil, badKey("the key has expired")
	}
	if used, ok := e.keyUse.Load(key.Id); !ok || now-used.(int64) >= keyUseGrain.Microseconds() {
		e.keyUse.Store(key.Id, now)
	}
	return key.caller, nil
}

func badKey(message string) error {
	return fault.New(codes.Unauthenticated, "BAD_CREDENTIAL", "%s", message)
}

// saveKeyUse stores the times that checkKey noted, so that authentication never waits for the disk.
func (e *Engine) saveKeyUse(ctx context.Context) error {
	return e.read(ctx, scope{}, func(t *txn) error {
		for id, used := range e.keyUse.Range {
			if key := idKey(keyUsePrefix, id.(string)); numberIn(t.get(store.Shared, key)) < used.(int64) {
				t.put(store.Shared, key, withNumber(nil, used.(int64)))
			}
		}
		return nil
	})
}
