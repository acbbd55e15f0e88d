package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// tokenPrefix lets secret scanners recognize a key. A token is the prefix, the key's ID, a dot and the secret.
const tokenPrefix = "remit_"

// NewToken returns the bearer token for a new key.
func NewToken(keyID string) string {
	return tokenPrefix + keyID + "." + rand.Text()
}

// KeyID returns the ID in a token, and false if the token is not a Remit key's.
func KeyID(token string) (string, bool) {
	rest, ok := strings.CutPrefix(token, tokenPrefix)
	id, _, _ := strings.Cut(rest, ".")
	return id, ok
}

// HashToken returns what is stored of a token. The secret is random, so a fast hash is enough.
func HashToken(token string) [sha256.Size]byte {
	var buffer [128]byte
	return sha256.Sum256(append(buffer[:0], token...))
}

// DeriveToken is NewToken for a token that has to come out the same again. The secret must be as hard to guess as a token.
func DeriveToken(id string, secret []byte) string {
	return tokenPrefix + id + "." + base32.StdEncoding.EncodeToString(secret[:20])
}
