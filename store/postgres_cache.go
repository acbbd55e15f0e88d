package store

import (
	"slices"
	"sync"
)

const (
	maxCacheBytes  = 64 << 20
	maxCachedEntry = 1 << 20
	entryOverhead  = 96
	spaceOverhead  = 1024
)

func entrySize(key string, value []byte) int { return len(key) + len(value) + entryOverhead }

// cache holds stable keys for one version of each space. A version is random and names one content,
// and every lookup gives the version that it needs, so nothing here can be out of date.
type cache struct {
	limit  int
	mu     sync.RWMutex
	spaces map[Space]*cachedSpace
	size   int
}

type cachedSpace struct {
	version int64
	values  map[string][]byte // nil: absent
	pages   map[spanID]*page  // the first page of a scan
}

type spanID struct {
	low, high string
	reverse   bool
}

func (s span) id() spanID { return spanID{string(s.low), string(s.high), s.reverse} }

func (id spanID) size(p *page) int { return len(id.low) + len(id.high) + entryOverhead + p.size }

// version is 0 for a space that is not cached.
func (c *cache) version(space Space) int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.spaces[space]; s != nil {
		return s.version
	}
	return 0
}

func (c *cache) get(p place, version int64) (value []byte, ok bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.spaces[p.space]; s != nil && s.version == version {
		value, ok = s.values[p.key]
	}
	return value, ok
}

func (c *cache) page(space Space, version int64, id spanID) *page {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.spaces[space]; s != nil && s.version == version {
		return s.pages[id]
	}
	return nil
}

func (c *cache) put(p place, version int64, value []byte) {
	c.add(p.space, version, entrySize(p.key, value), func(s *cachedSpace) {
		c.dropValue(s, p.key)
		s.values[p.key] = value
	})
}

func (c *cache) putPage(space Space, version int64, id spanID, first *page) {
	c.add(space, version, id.size(first), func(s *cachedSpace) {
		c.dropPage(s, id)
		s.pages[id] = first
	})
}

func (c *cache) add(space Space, version int64, size int, set func(*cachedSpace)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.space(space, version); s.version == version && size <= maxCachedEntry {
		set(s)
		c.size += size
	}
	c.evict()
}

// space returns what is cached of a space, which starts at that version if nothing is.
func (c *cache) space(space Space, version int64) *cachedSpace {
	if c.spaces == nil {
		c.spaces = map[Space]*cachedSpace{}
	}
	if c.spaces[space] == nil {
		c.spaces[space] = &cachedSpace{version: version, values: map[string][]byte{}, pages: map[spanID]*page{}}
		c.size += spaceOverhead
	}
	return c.spaces[space]
}

// advance moves a space that is still at version from. It keeps what is not among the changed keys;
// with none given, anything may have changed.
func (c *cache) advance(space Space, from, to int64, changed [][]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.spaces[space]
	if s == nil || s.version != from {
		return
	}
	s.version = to
	if len(changed) == 0 {
		c.shrink(space, s, 0)
		return
	}
	for _, key := range changed {
		c.dropValue(s, string(key))
	}
	for id := range s.pages {
		if slices.ContainsFunc(changed, func(key []byte) bool { return id.low <= string(key) && string(key) < id.high }) {
			c.dropPage(s, id)
		}
	}
}

// evict drops entries at random, which is the order of a map, so that a hit need not write.
func (c *cache) evict() {
	if c.size <= c.limit {
		return
	}
	for space, s := range c.spaces {
		if c.shrink(space, s, c.limit); c.size <= c.limit {
			return
		}
	}
}

// shrink drops a space's entries, and at last the space, until the cache is within size.
func (c *cache) shrink(space Space, s *cachedSpace, size int) {
	for key := range s.values {
		if c.dropValue(s, key); c.size <= size {
			return
		}
	}
	for id := range s.pages {
		if c.dropPage(s, id); c.size <= size {
			return
		}
	}
	delete(c.spaces, space)
	c.size -= spaceOverhead
}

func (c *cache) dropValue(s *cachedSpace, key string) {
	if value, ok := s.values[key]; ok {
		c.size -= entrySize(key, value)
		delete(s.values, key)
	}
}

func (c *cache) dropPage(s *cachedSpace, id spanID) {
	if first, ok := s.pages[id]; ok {
		c.size -= id.size(first)
		delete(s.pages, id)
	}
}
