package state

import "sync"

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
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.decoded[key]
	if known != nil && known.version == version {
		return known.value
	}
	found, ok := r.rows.Get(row{rowKey: rowKey{c.Table.name, key}})
	if !ok {
		delete(c.decoded, key)
		return new(V)
	}
	if c.decoded == nil {
		c.decoded = map[string]*cached[V]{}
	}
	if known == nil || known.from != &found.value[0] {
		known = &cached[V]{from: &found.value[0], value: new(c.Table.decode(found.value))}
		c.decoded[key] = known
	}
	known.version = version
	return known.value
}
