package state

import (
	"encoding/binary"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/value/ident"
)

// The keys of the store. GRANT, RUN, CALL, APPROVAL, KEY and SESSION are the serials of IDs, so they sort by time.
// TIME, DAY, REVISION, VERSION and NUMBER are eight bytes, big-endian. Keys that start with '!' are the ones that a replica
// caches. The audit log has 'L' and notices have 'N'.
//
//	system  !S                    System
//	        !k KEY                Key
//	        !h kind 0 name        Halt, for every tenant
//	        B digest              Bundle
//	        H VERSION             Activation
//	        M                     LimitHistories
//	        R                     the name of a restore that has not finished
//	shared  P name                BundlePart, of a bundle or of a file of entities
//	        u KEY                 TIME of the key's last use
//	        s SESSION             Session
//	        f, l, m, d, t         as in a tenant, for system-wide halts and limits
//	tenant  !T                    Tenant
//	        !g GRANT              Grant
//	        !e type 0 id          an entity, in Cedar's JSON
//	        !h kind 0 name        Halt
//	        A hash                Blob
//	        D hash NUMBER         a piece of that blob
//	        C VERSION             EntityChanges
//	        E uid VERSION         what an entity was until that version of the tenant's entities
//	        G GRANT REVISION      Grant, as it was
//	        X section field GRANT nothing: an index of grants, which grant_index.go describes
//	        q request ID          the ID of the grant that it made
//	        w hash                RunName, of a user, an agent and a name
//	        b GRANT 0             NUMBER of calls in flight under the grant that the sweeper has counted
//	        b GRANT unit          Tally of a budget
//	        l counter             Tally of a limit
//	        m                     CounterScan
//	        r RUN l counter       Tally of a limit that is per run
//	        r RUN t               Taint, with the run's open requests
//	        a APPROVAL            Approval
//	        W section TIME APPROVAL  nothing: an index of approval requests, which deadline_index.go describes
//	        c CALL                Call
//	        o CALL                each GRANT of a call in flight, which is one that is committed and not settled
//	        i user agent key      CALL that holds an idempotency key, as a committed or a reserved one
//	        v                     the root of a tree that holds such keys instead, which key_tree.go describes
//	        I depth path          another node of that tree
//	        U span by DAY name    Usage of a day or of a month, which usage.go describes
//	        V CALL                UsageChanges that are not in those yet
//	        f hash                Receipt of a form
//	        d TIME key            the sweeper looks at key then
//	        t                     TIME of the latest change
const (
	systemKey  = "!S"
	tenantKey  = "!T"
	restoreKey = "R"
	clockKey   = "t"
	keyRootKey = "v" // beside the clock, whose page every change writes anyway

	limitHistoriesKey = "M"
	counterScanKey    = "m"

	apiKeyPrefix        = "!k"
	haltPrefix          = "!h"
	grantPrefix         = "!g"
	entityPrefix        = "!e"
	bundlePrefix        = "B"
	activationPrefix    = "H"
	partPrefix          = "P"
	keyUsePrefix        = "u"
	sessionPrefix       = "s"
	blobPrefix          = "A"
	blobPiecePrefix     = "D"
	entityChangesPrefix = "C"
	historyPrefix       = "E"
	revisionPrefix      = "G"
	grantIndexPrefix    = "X"
	requestPrefix       = "q"
	runNamePrefix       = "w"
	budgetPrefix        = "b"
	counterPrefix       = "l"
	runPrefix           = "r"
	approvalPrefix      = "a"
	deadlinePrefix      = "W"
	callPrefix          = "c"
	inFlightPrefix      = "o"
	idempotencyPrefix   = "i"
	keyNodePrefix       = "I"
	usagePrefix         = "U"
	usageNotePrefix     = "V"
	receiptPrefix       = "f"
	duePrefix           = "d"
)

const numberBytes = 8

func join(parts ...string) []byte {
	// A constant capacity keeps a key that is only read on the stack.
	key := make([]byte, 0, 64)
	for _, part := range parts {
		key = append(key, part...)
	}
	return key
}

func withNumber(key []byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(number))
}

// numberIn reads what withNumber appended, or 0 if there is nothing.
func numberIn(data []byte) int64 {
	if len(data) < numberBytes {
		return 0
	}
	return int64(binary.BigEndian.Uint64(data))
}

// withField appends text after its length, so that it cannot run into what follows.
func withField(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// idKey is the key of an ID that Remit minted.
func idKey(prefix, id string) []byte { return join(prefix, ident.SerialOf(id)) }

func entityKey(uid types.EntityUID) []byte {
	return join(entityPrefix, string(uid.Type), "\x00", string(uid.ID))
}

func entityHistoryPrefix(uid types.EntityUID) []byte {
	return withField(withField(join(historyPrefix), string(uid.Type)), string(uid.ID))
}

func entityChangesKey(version int64) []byte { return withNumber(join(entityChangesPrefix), version) }

func revisionKey(grantID string, revision int64) []byte {
	return withNumber(idKey(revisionPrefix, grantID), revision)
}

func haltKey(kind, name string) []byte { return join(haltPrefix, kind, "\x00", name) }

// inFlightCountKey lies among the grant's budgets, so that it is deleted with them.
func inFlightCountKey(grantSerial string) []byte { return join(budgetPrefix, grantSerial, "\x00") }

func runKey(runID string) []byte { return join(runPrefix, ident.SerialOf(runID), "t") }

func idempotencyKey(user, agent, key string) []byte {
	return append(withField(withField(join(idempotencyPrefix), user), agent), key...)
}

func dueKey(at int64, key []byte) []byte { return append(withNumber(join(duePrefix), at), key...) }
