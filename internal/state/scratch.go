package state

// Scratch starts a second transaction from the store as this one found it. It is
// never committed, so a change can be tried out while no one else can write.
func (w *WriteTxn) Scratch() *WriteTxn { return w.Before.begin() }
