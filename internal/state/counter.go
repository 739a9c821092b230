package state

// Counters holds the last number given out, by what it numbers. It also has a few one-off marks, such as whether a migration has run.
var Counters = Table[uint64]{name: "counters"}

// Next gives out the next number of a counter, from 1.
func (w *WriteTxn) Next(counter string) uint64 {
	n, _ := Counters.Get(&w.ReadTxn, counter)
	Counters.Put(w, counter, n+1)
	return n + 1
}
