package store

// batch is updates that run one after another in one session.
type batch struct {
	session session
	updates []*update
	writes  overlay
	err     error // valid once done is closed
	done    chan struct{}
}

func (b *batch) full() bool {
	return b.writes.size >= maxBatchBytes || len(b.updates) >= maxBatchUpdates
}

// run runs updates on top of the earlier batch's writes until this one has enough bytes, and returns the rest.
func (b *batch) run(updates []*update, earlier *overlay) (left []*update, err error) {
	before := len(b.updates)
	b.updates = append(b.updates, updates...)
	defer b.session.pause()
	if err := b.session.admit(updates); err != nil {
		return nil, err
	}
	for i, u := range updates {
		if b.writes.size >= maxBatchBytes {
			b.updates = b.updates[:before+i]
			return updates[i:], nil
		}
		u.run(b.session, earlier, &b.writes)
	}
	return nil, nil
}

// finish answers every update. The batch's error replaces a function's own, which may rest on
// writes that were never committed.
func (b *batch) finish() {
	for _, u := range b.updates {
		if b.err != nil {
			u.err = b.err
		}
		close(u.done)
	}
	b.session.release()
	close(b.done)
}
