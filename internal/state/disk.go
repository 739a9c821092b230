package state

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// disk is the bbolt file behind a store.
type disk struct {
	db     *bolt.DB
	digest uint64 // of what is committed
}

func (d *disk) commit(txn *WriteTxn, events []Event) error {
	rows := slices.Grow(txn.rowWrites, 1+len(events))
	rows = append(rows, rowWrite{row: numberRow(versionKey, txn.version)})
	for _, event := range events {
		r := row{rowKey: rowKey{objectsBucket, event.Key().ID()}}
		if entry := event.New; entry != nil {
			r.value = encodeEntry(entry)
			entry.Data = slices.Clip(r.value[len(r.value)-len(entry.Data):]) // one copy in memory serves both; no reader has it yet
		}
		rows = append(rows, rowWrite{row: r})
	}
	switch err := d.write(rows); {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), syscall.ENOSPC.Error()): // bbolt doesn't always wrap it
		return fmt.Errorf("the disk of %s is full, so nothing was changed; make room, and syncd goes on by itself", d.db.Path())
	default:
		return fmt.Errorf("writing the store: %w", err)
	}
}

// write commits all of the rows or none. Only its last transaction changes what a reader sees.
func (d *disk) write(rows []rowWrite) error {
	// Unsorted inserts take quadratic time in bbolt.
	slices.SortFunc(rows, func(a, b rowWrite) int {
		if a.table != b.table {
			return cmp.Compare(a.table, b.table)
		}
		return cmp.Or(strings.Compare(a.key, b.key), b.order-a.order)
	})
	rows = slices.CompactFunc(rows, func(a, b rowWrite) bool { return a.rowKey == b.rowKey })
	digest := d.digest
	var staged []string
	var direct [][]rowWrite
	for len(rows) > 0 {
		ofTable := rows[:sort.Search(len(rows), func(i int) bool { return rows[i].table > rows[0].table })]
		rows = rows[len(ofTable):]
		if !d.isWorthStaging(ofTable) {
			direct = append(direct, ofTable)
			continue
		}
		if err := d.stage(ofTable, &digest); err != nil {
			return err
		}
		staged = append(staged, ofTable[0].table)
	}
	err := d.db.Update(func(tx *bolt.Tx) error {
		if err := swapIn(tx, staged); err != nil {
			return err
		}
		for _, ofTable := range direct {
			bucket, err := tx.CreateBucketIfNotExists([]byte(ofTable[0].table))
			if err == nil {
				err = putRows(bucket, ofTable, &digest)
			}
			if err != nil {
				return err
			}
		}
		return tx.Bucket([]byte(metaBucket)).Put([]byte(digestKey), seal([]byte(digestKey), numberRow(digestKey, digest).value))
	})
	if err == nil {
		d.digest = digest
	}
	return err
}

// putRows makes the writes to one table, and adds them to the digest.
func putRows(bucket *bolt.Bucket, rows []rowWrite, digest *uint64) (err error) {
	bucket.FillPercent = 0.9
	last, _ := bucket.Cursor().Last()
	for _, r := range rows {
		key := []byte(r.key)
		if r.key <= string(last) { // no later one has a value yet
			*digest -= share(r.table, bucket.Get(key))
		}
		if r.value == nil {
			err = bucket.Delete(key)
		} else {
			sealed := seal(key, r.value)
			*digest += share(r.table, sealed)
			err = bucket.Put(key, sealed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns one value. A damaged one counts as absent.
func (d *disk) read(table, key string) (value []byte, ok bool) {
	err := d.db.View(func(tx *bolt.Tx) (err error) {
		if bucket := tx.Bucket([]byte(table)); bucket != nil {
			value, err = unseal([]byte(key), bytes.Clone(bucket.Get([]byte(key))))
		}
		return err
	})
	return value, err == nil && value != nil
}

func numberRow(key string, n uint64) row {
	return row{rowKey{metaBucket, key}, strconv.AppendUint(nil, n, 10)}
}

func (d *disk) number(key string) (uint64, bool) {
	text, _ := d.read(metaBucket, key)
	n, err := strconv.ParseUint(string(text), 10, 64)
	return n, err == nil
}
