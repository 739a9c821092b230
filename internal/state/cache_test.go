package state

import "testing"

func TestACacheGivesEachTransactionItsOwnRows(t *testing.T) {
	table := Table[string]{name: "words"}
	cache, store := Cache[string]{Table: table}, InMemory()
	expect := func(r *ReadTxn, want string) {
		t.Helper()
		if got := *cache.Get(r, "k"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	write := func(value string, outcome error) *ReadTxn {
		if err := store.Write(func(txn *WriteTxn) error {
			table.PutIf(txn, value != "", "k", value)
			expect(&txn.ReadTxn, value)
			return outcome
		}); err != nil {
			t.Fatal(err)
		}
		return store.Read()
	}
	first := write("first", nil)
	write("dropped", ErrDrop)
	second := write("second", nil)
	expect(first, "first")
	expect(second, "second")
	write("", nil)
	expect(second, "second")
}
