package state

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestALargeCommitLandsWholeOrNotAtAll(t *testing.T) {
	folder, table := t.TempDir(), Table[string]{name: "notes"}
	var store *Store
	reopen := func(want map[string]string) {
		t.Helper()
		var err error
		if store != nil {
			err = store.Close()
		}
		if err == nil {
			store, err = Open(folder)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := maps.Collect(table.All(store.Read(), "")); !maps.Equal(got, want) {
			t.Fatalf("the store has %d rows, and not the %d that were committed", len(got), len(want))
		}
	}
	commit := func(rows map[string]string) {
		t.Helper()
		err := store.Write(func(txn *WriteTxn) error {
			for key := range table.Keys(txn.Before, "") {
				table.PutIf(txn, rows[key] != "", key, rows[key])
			}
			for key, value := range rows {
				table.Put(txn, key, value)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	small, large := map[string]string{"kept": "a", "changed": "a", "deleted": "a"}, map[string]string{"kept": "a", "changed": "b"}
	var interrupted []rowWrite
	for i := range 3 * stagingBatch / 5000 {
		large[fmt.Sprint("new", i)] = strings.Repeat("x", 5000)
		interrupted = append(interrupted, rowWrite{row: row{rowKey{table.name, fmt.Sprint("lost", i)}, JSON(strings.Repeat("y", 5000))}})
	}
	reopen(nil)
	commit(small)
	if !store.disk.isWorthStaging(interrupted) || store.disk.stage(interrupted, new(uint64)) != nil {
		t.Fatal("the rows were not staged")
	}
	reopen(small)
	commit(large)
	reopen(large)
	defer store.Close()
	if store.disk.isWorthStaging(interrupted) {
		t.Error("a large table would be copied whole")
	}
	_ = store.disk.db.View(func(tx *bolt.Tx) error {
		if tx.Bucket([]byte(stagingBucket)) != nil {
			t.Error("staged rows are left")
		}
		return nil
	})
}
