package controller

import (
	"fmt"

	"syncd/internal/object"
)

// The most that the store takes. Both are far above what one machine runs, and keep a typo from filling its memory.
const (
	maxPods  = 200_000
	maxBytes = 1 << 30
)

var (
	podLimit  = fmt.Sprint(maxPods, " Pods")
	byteLimit = fmt.Sprint(maxBytes>>30, " GiB")
)

// Expect counts the replicas of an object that is about to be written, and refuses
// too many or too large ones. Settle would find that out too, but only by making them.
func (t *Txn) Expect(next object.Typed) error {
	replicas := object.Replicas(next)
	if replicas == 0 {
		return nil
	}
	t.expected.pods += replicas
	t.expected.bytes += replicas * object.PodTemplate(next).Size()
	switch {
	case t.expected.pods > maxPods:
		return overLimit(object.KeyOf(next), "its replicas", podLimit)
	case t.expected.bytes > maxBytes:
		return overLimit(object.KeyOf(next), "its replicas", byteLimit)
	}
	return nil
}

// checkCapacity refuses a workload's Pods that would not fit, given the size of one if that is known yet.
func (t *Txn) checkCapacity(workload object.Key, pods, each int) error {
	var limit string
	switch {
	case t.store.Count(object.Pod)+pods > maxPods:
		limit = podLimit
	case t.store.Bytes()+pods*each > maxBytes:
		limit = byteLimit
	default:
		return nil
	}
	return overLimit(t.store.Root(t.store.Get(workload)).Key, "its replicas", limit)
}

// checkGrowth refuses a write that grew the store past its limit. A full store may still shrink.
func (t *Txn) checkGrowth(written object.Key, before int) error {
	if t.store.Bytes() > max(before, maxBytes) {
		return overLimit(written, "it", byteLimit)
	}
	return nil
}

func overLimit(key object.Key, subject, limit string) error {
	return &object.Refusal{Key: key, Message: subject + " would take the store past its limit of " + limit}
}
