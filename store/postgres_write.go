package store

import (
	"math"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"
)

const (
	// maxStatementBytes splits only the writes of a very large Update, so that each part is answered in time.
	maxStatementBytes = 16 << 20
	rowOverhead       = 512
	// maxChangedKeys is how many stable keys a version can list. With more, replicas drop the whole space.
	maxChangedKeys = 256
)

// writeRows is the arguments of one write statement.
type writeRows struct {
	spaces, keys, values [][]byte
	size                 int
	puts                 bool
}

func (r *writeRows) add(w *write) {
	r.spaces, r.keys, r.values = append(r.spaces, []byte(w.space)), append(r.keys, w.key), append(r.values, w.value)
	r.size += len(w.key) + len(w.value) + rowOverhead
	r.puts = r.puts || w.value != nil
}

func (r *writeRows) full() bool { return r.size >= maxStatementBytes }

func (r *writeRows) queue(b *pgx.Batch) { b.Queue(sqlWrite, r.spaces, r.keys, r.values) }

// queueVersions gives a new version to each space in which a stable key is written.
func queueVersions(b *pgx.Batch, writes *overlay) {
	changed := map[Space][][]byte{}
	for w := range writes.all {
		if w.key[0] == StablePrefix && len(changed[w.space]) <= maxChangedKeys {
			changed[w.space] = append(changed[w.space], w.key)
		}
	}
	for space, keys := range changed {
		if len(keys) > maxChangedKeys {
			keys = nil
		}
		b.Queue(sqlNewVersion, []byte(space), 1+rand.Int64N(math.MaxInt64), keys)
	}
}
