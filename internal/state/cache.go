package state

import (
	"iter"
	"sync"
)

// Cache decodes each row of a table only once, for readers that go through many rows again and
// again. The values are shared, and must not be changed. It is safe for concurrent use.
type Cache[V any] struct {
	Table Table[V]

	mu      sync.Mutex
	decoded map[string]*cached[V]
}

type cached[V any] struct {
	from    *byte  // a row's bytes never change, so their address identifies them
	version uint64 // of the table when the row was last looked up
	value   *V
}

// Get returns a value, which is the zero value if there is no such row.
func (c *Cache[V]) Get(r *ReadTxn, key string) *V {
	version := r.stats[c.Table.name].version
	if value := c.current(key, version); value != nil {
		return value
	}
	found, ok := r.rows.Get(row{rowKey: rowKey{c.Table.name, key}})
	if ok {
		return c.valueOf(found, version)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.decoded, key)
	return new(V)
}

// current returns nil unless the row was looked up in this version of the table.
func (c *Cache[V]) current(key string, version uint64) *V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.decoded[key]; known != nil && known.version == version {
		return known.value
	}
	return nil
}

func (c *Cache[V]) valueOf(found row, version uint64) *V {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.decoded[found.key]
	if c.decoded == nil {
		c.decoded = map[string]*cached[V]{}
	}
	if known == nil || known.from != &found.value[0] {
		known = &cached[V]{from: &found.value[0], value: new(c.Table.decode(found.value))}
		c.decoded[found.key] = known
	}
	known.version = version
	return known.value
}

// All yields, in key order, the values whose key starts with prefix.
func (c *Cache[V]) All(r *ReadTxn, prefix string) iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		c.dropDeleted(r)
		c.Table.scan(r, prefix, func(found row) bool { return yield(found.key, c.valueOf(found, r.stats[c.Table.name].version)) })
	}
}

// dropDeleted starts over once most of the values are of rows that are gone.
func (c *Cache[V]) dropDeleted(r *ReadTxn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.decoded) > 2*c.Table.Len(r)+100 {
		c.decoded = nil
	}
}
