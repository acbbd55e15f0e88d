// Package memo remembers what stored bytes decode to. It is keyed by the bytes themselves, so it can
// never be stale and nothing has to invalidate it.
package memo

import "sync"

// Decoder is safe for concurrent use. The values that it returns are shared: never change one.
type Decoder[T any] struct {
	decode   func([]byte) (T, error)
	maxBytes int

	mutex        sync.RWMutex
	young, older map[string]T
	youngBytes   int
}

// New returns a Decoder that keeps the values of between maxBytes and twice that much input.
func New[T any](maxBytes int, decode func([]byte) (T, error)) *Decoder[T] {
	return &Decoder[T]{decode: decode, maxBytes: maxBytes, young: map[string]T{}}
}

// Decode returns the value of data, and keeps no reference to it.
func (d *Decoder[T]) Decode(data []byte) (T, error) {
	d.mutex.RLock()
	value, found := d.young[string(data)]
	if found {
		d.mutex.RUnlock()
		return value, nil
	}
	value, found = d.older[string(data)]
	d.mutex.RUnlock()
	if !found {
		var err error
		if value, err = d.decode(data); err != nil {
			return value, err
		}
	}
	d.keep(data, value)
	return value, nil
}

func (d *Decoder[T]) keep(data []byte, value T) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.youngBytes += len(data); d.youngBytes > d.maxBytes {
		d.older, d.young, d.youngBytes = d.young, map[string]T{}, len(data)
	}
	d.young[string(data)] = value
}
