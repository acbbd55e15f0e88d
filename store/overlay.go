package store

import (
	"bytes"
	"math/rand/v2"
	"strings"
)

// overlay holds writes that are not yet committed, the last one for each key, ordered by space and
// key. It is a treap: scans need order while writes go on, and a write moves between overlays uncopied.
type overlay struct {
	root *write
	size int // bytes written, overwritten ones included
}

type write struct {
	space       Space
	key, value  []byte // a nil value deletes
	priority    uint32
	left, right *write
}

func (w *write) compare(space Space, key []byte) int {
	if w.space != space {
		return strings.Compare(string(w.space), string(space))
	}
	return bytes.Compare(w.key, key)
}

func (o *overlay) add(w *write) {
	w.left, w.right, w.priority = nil, nil, rand.Uint32()
	o.root = insert(o.root, w)
	o.size += len(w.key) + len(w.value)
}

func insert(root, w *write) *write {
	if root == nil {
		return w
	}
	switch order := root.compare(w.space, w.key); {
	case order == 0:
		root.value = w.value
	case order > 0:
		if root.left = insert(root.left, w); root.left == w && w.priority > root.priority {
			root.left, w.right = w.right, root
			return w
		}
	default:
		if root.right = insert(root.right, w); root.right == w && w.priority > root.priority {
			root.right, w.left = w.left, root
			return w
		}
	}
	return root
}

// absorb moves the writes of later into o.
func (o *overlay) absorb(later *overlay) {
	if o.root == nil {
		*o = *later
	} else {
		for w := range later.all {
			o.add(w)
		}
	}
	*later = overlay{}
}

func (o *overlay) find(space Space, key []byte) *write {
	for w := o.root; w != nil; {
		switch order := w.compare(space, key); {
		case order == 0:
			return w
		case order > 0:
			w = w.left
		default:
			w = w.right
		}
	}
	return nil
}

// next returns the span's write that follows last, or its first one if last is nil.
func (o *overlay) next(space Space, keys span, last []byte) *write {
	var w *write
	switch {
	case keys.reverse && last == nil:
		w, _ = o.around(space, keys.high, false)
	case keys.reverse:
		w, _ = o.around(space, last, false)
	case last == nil:
		_, w = o.around(space, keys.low, false)
	default:
		_, w = o.around(space, last, true)
	}
	if w == nil || w.space != space || !keys.contains(w.key) {
		return nil
	}
	return w
}

// around returns the writes on either side of a cut just before key, or just past it.
func (o *overlay) around(space Space, key []byte, past bool) (below, above *write) {
	for w := o.root; w != nil; {
		if order := w.compare(space, key); order < 0 || (order == 0 && past) {
			below, w = w, w.right
		} else {
			above, w = w, w.left
		}
	}
	return below, above
}

// all yields the writes in order. The caller may move each to another overlay.
func (o *overlay) all(yield func(*write) bool) { walk(o.root, yield) }

func walk(w *write, yield func(*write) bool) bool {
	if w == nil {
		return true
	}
	right := w.right
	return walk(w.left, yield) && yield(w) && walk(right, yield)
}
