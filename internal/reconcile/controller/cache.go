package controller

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// decodeCache holds the last few objects that controllers used, since decoding is a quarter of their work.
type decodeCache map[*state.Entry]object.Typed

const maxDecoded = 16

// put caches an entry's object, which the caller must not change afterwards.
func (d decodeCache) put(entry *state.Entry, typed object.Typed) {
	if len(d) == maxDecoded {
		clear(d)
	}
	d[entry] = typed
}

// take returns a private copy of an entry's object.
func (d decodeCache) take(entry *state.Entry) object.Typed {
	typed, ok := d[entry]
	if !ok {
		return entry.Decode()
	}
	delete(d, entry)
	typed.SetResourceVersion(strconv.FormatUint(entry.ResourceVersion, 10))
	return typed
}

// ConfigMap implements env.Config. The result is shared, and must not be changed.
func (t *Txn) ConfigMap(namespace, name string) (*corev1.ConfigMap, bool) {
	return shared[*corev1.ConfigMap](t, object.ConfigMap.Key(namespace, name))
}

// Secret implements env.Config. The result is shared, and must not be changed.
func (t *Txn) Secret(namespace, name string) (*corev1.Secret, bool) {
	return shared[*corev1.Secret](t, object.Secret.Key(namespace, name))
}

// PromisesSecret makes it an env.Promises.
func (t *Txn) PromisesSecret(namespace, name string) bool {
	return t.Preview && t.store.IsPromised(object.Secret.Key(namespace, name))
}

func shared[T object.Typed](t *Txn, key object.Key) (typed T, ok bool) {
	if entry := t.store.Get(key); entry != nil {
		if typed, ok = t.decodeCache.take(entry).(T); ok {
			t.decodeCache.put(entry, typed)
		}
	}
	return typed, ok
}
