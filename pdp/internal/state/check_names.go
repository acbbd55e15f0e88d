package state

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

// The keys that other packages own.
const (
	auditPrefix  = "L"
	noticePrefix = "N"
)

// splitKey returns a key's prefix, as keys.go lists them, and the rest.
func splitKey(key []byte) (prefix, rest string) {
	size := 1
	if len(key) > 1 && key[0] == store.StablePrefix {
		size = 2
	}
	size = min(size, len(key))
	return string(key[:size]), string(key[size:])
}

// cutSerial splits the serial of an ID off the start of text.
func cutSerial(text string) (serial, rest string) {
	size := min(len(text), ident.SerialChars)
	return text[:size], text[size:]
}

// describeKey names a record for a person. A serial is the part of an ID that follows the tenant.
func describeKey(space store.Space, key []byte) string {
	prefix, rest := splitKey(key)
	serial, afterSerial := cutSerial(rest)
	switch prefix {
	case systemKey:
		return "the system's record"
	case tenantKey:
		return "the tenant's record"
	case restoreKey:
		return "the mark of a restore"
	case clockKey:
		return "the time of the latest change"
	case apiKeyPrefix:
		return "API key " + serial
	case sessionPrefix:
		return "session " + serial
	case grantPrefix:
		return "grant " + serial
	case revisionPrefix:
		return fmt.Sprintf("revision %d of grant %s", numberIn([]byte(afterSerial)), serial)
	case callPrefix:
		return "call " + serial
	case approvalPrefix:
		return "approval request " + serial
	case bundlePrefix:
		return "bundle " + rest
	case activationPrefix:
		return fmt.Sprintf("version %d of the bundle", numberIn([]byte(rest)))
	case entityPrefix:
		entityType, id, _ := strings.Cut(rest, "\x00")
		return fmt.Sprintf("entity %s::%q", entityType, id)
	case haltPrefix:
		return describeHalt(rest)
	case blobPrefix, blobPiecePrefix:
		return fmt.Sprintf("large field %.8x", rest)
	case inFlightPrefix:
		return "the in-flight entry of call " + serial
	case grantIndexPrefix:
		return "an index entry of grant " + rest[max(len(rest)-ident.SerialChars, 0):]
	case deadlinePrefix:
		return "an index entry of approval request " + rest[max(len(rest)-ident.SerialChars, 0):]
	case idempotencyPrefix:
		return fmt.Sprintf("idempotency key %q", rest)
	case keyRootKey, keyNodePrefix:
		return fmt.Sprintf("the node %q of the tree of idempotency keys", hex.EncodeToString([]byte(rest)))
	case requestPrefix:
		return fmt.Sprintf("request ID %q", rest)
	case counterPrefix:
		return fmt.Sprintf("limit counter %.8x", rest)
	case budgetPrefix:
		if afterSerial == "\x00" {
			return "the count of calls in flight under grant " + serial
		}
		return fmt.Sprintf("the %s budget of grant %s", afterSerial, serial)
	case runPrefix:
		return describeRunKey(space, afterSerial) + " of run " + serial
	case usagePrefix:
		return describeUsage(rest)
	case usageNotePrefix:
		return "the note on the usage of call " + serial
	case duePrefix:
		return "the deadline at " + time.UnixMicro(numberIn([]byte(rest))).UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("key %.100q", key)
}

func describeHalt(rest string) string {
	kind, name, isHalt := strings.Cut(rest, "\x00")
	if !isHalt {
		return fmt.Sprintf("the count of %s halts", kind)
	}
	return fmt.Sprintf("the halt of %s %q", kind, name)
}

func describeRunKey(space store.Space, rest string) string {
	switch {
	case rest == runSuffix:
		return "the record"
	case strings.HasPrefix(rest, runSuffix):
		return "the entry for the open request " + rest[len(runSuffix):]
	}
	return describeKey(space, []byte(rest))
}
