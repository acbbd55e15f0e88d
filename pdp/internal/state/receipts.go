package state

import (
	"cmp"
	"crypto/sha256"
	"time"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/store"
)

// receiptLife is longer than any session, and so than any form can be sent.
const receiptLife = 24 * time.Hour

func receiptKey(name string) []byte {
	sum := sha256.Sum256([]byte(name))
	return join(receiptPrefix, string(sum[:]))
}

// Receipt returns what was saved under a name within the last day, or nil.
func (w *Writer) Receipt(name string) *record.Receipt {
	receipt := load[record.Receipt](&w.Snapshot, cmp.Or(w.Tenant, store.Shared), receiptKey(name))
	if receipt.GetExpiresAt() <= w.Now {
		return nil
	}
	return receipt
}

// SaveReceipt keeps a receipt for a day, in place of any other of that name.
func (w *Writer) SaveReceipt(name string, receipt *record.Receipt) {
	space := cmp.Or(w.Tenant, store.Shared)
	key := receiptKey(name)
	earlier := load[record.Receipt](&w.Snapshot, space, key)
	receipt.ExpiresAt = w.After(receiptLife)
	w.save(space, key, receipt)
	w.reschedule(space, key, earlier.GetExpiresAt(), receipt.ExpiresAt)
}

func (s *spaceCheck) receipt(value []byte) {
	receipt := &record.Receipt{}
	if s.decode(value, receipt) {
		s.needsDeadline(receipt.ExpiresAt)
	}
}
