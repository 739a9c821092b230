package state

import (
	"errors"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt holds every page of a transaction in memory until it commits, which would double a first sync's memory. So a
// table that goes from small to very large is built aside, in several transactions that change nothing else.
// The commit itself then swaps it in. A crash before that leaves only a bucket that is never read.

// stagingBucket holds a bucket for each such table.
const stagingBucket = "staging"

const (
	stagingBatch = 4 << 20          // bytes in one transaction; a table is staged from half as many
	smallTable   = stagingBatch / 8 // bytes; staging first copies all that the table has
)

// isWorthStaging takes the sorted writes to one table.
func (d *disk) isWorthStaging(rows []rowWrite) (worth bool) {
	if batchLength(rows, stagingBatch/2) == len(rows) {
		return false
	}
	_ = d.db.View(func(tx *bolt.Tx) error { // if it fails, so will the commit
		size := 0
		if bucket := tx.Bucket([]byte(rows[0].table)); bucket != nil {
			cursor := bucket.Cursor()
			for key, value := cursor.First(); key != nil && size < smallTable; key, value = cursor.Next() {
				size += len(key) + len(value)
			}
		}
		worth = size < smallTable
		return nil
	})
	return worth
}

// batchLength returns how many of the first rows it takes to reach a size, or all if they don't.
func batchLength(rows []rowWrite, bytes int) (n int) {
	for ; n < len(rows) && bytes > 0; n++ {
		bytes -= len(rows[n].key) + len(rows[n].value)
	}
	return n
}

// stage builds a table as it will be after some writes, and adds them to the digest.
func (d *disk) stage(rows []rowWrite, digest *uint64) (err error) {
	table := []byte(rows[0].table)
	for first := true; len(rows) > 0 && err == nil; first = false {
		n := batchLength(rows, stagingBatch)
		err = d.db.Update(func(tx *bolt.Tx) (err error) {
			if first {
				err = copyToStaging(tx, table)
			}
			if err != nil {
				return err
			}
			return putRows(tx.Bucket([]byte(stagingBucket)).Bucket(table), rows[:n], digest)
		})
		rows = rows[n:]
	}
	return err
}

func copyToStaging(tx *bolt.Tx, table []byte) error {
	staging, err := tx.CreateBucketIfNotExists([]byte(stagingBucket))
	if err == nil {
		err = unlessAbsent(staging.DeleteBucket(table)) // from a commit that failed
	}
	if err != nil {
		return err
	}
	staged, err := staging.CreateBucket(table)
	if err != nil || tx.Bucket(table) == nil {
		return err
	}
	return tx.Bucket(table).ForEach(staged.Put)
}

// swapIn puts staged tables in place, and drops whatever else is staged.
func swapIn(tx *bolt.Tx, tables []string) error {
	for _, table := range tables {
		err := unlessAbsent(tx.DeleteBucket([]byte(table)))
		if err == nil {
			err = tx.MoveBucket([]byte(table), tx.Bucket([]byte(stagingBucket)), nil)
		}
		if err != nil {
			return err
		}
	}
	return unlessAbsent(tx.DeleteBucket([]byte(stagingBucket)))
}

func unlessAbsent(err error) error {
	if errors.Is(err, bolterrors.ErrBucketNotFound) {
		return nil
	}
	return err
}
