package controller

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// decoded holds the last few objects that controllers had in hand, since decoding is a quarter of their work.
type decoded map[*state.Entry]object.Typed

const maxDecoded = 16

// leave hands over an entry's object, which the caller must not change afterwards.
func (d decoded) leave(entry *state.Entry, typed object.Typed) {
	if len(d) == maxDecoded {
		clear(d)
	}
	d[entry] = typed
}

// take returns a private copy of an entry's object.
func (d decoded) take(entry *state.Entry) object.Typed {
	typed, ok := d[entry]
	if !ok {
		return entry.Decode()
	}
	delete(d, entry)
	typed.SetResourceVersion(strconv.FormatUint(entry.ResourceVersion, 10))
	return typed
}

// ConfigMap and Secret make a transaction an env.Config, whose results are only read.
func (t *Txn) ConfigMap(namespace, name string) (*corev1.ConfigMap, bool) {
	return shared[*corev1.ConfigMap](t, object.ConfigMap.Key(namespace, name))
}

// Secret is as ConfigMap.
func (t *Txn) Secret(namespace, name string) (*corev1.Secret, bool) {
	return shared[*corev1.Secret](t, object.Secret.Key(namespace, name))
}

func shared[T object.Typed](t *Txn, key object.Key) (typed T, ok bool) {
	if entry := t.store.Get(key); entry != nil {
		if typed, ok = t.decoded.take(entry).(T); ok {
			t.decoded.leave(entry, typed)
		}
	}
	return typed, ok
}
