package reconcile

import "testing"

func TestProgressCountsUpToItsTotal(t *testing.T) {
	var p Progress
	expect := func(want string) {
		t.Helper()
		if got := p.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	p.Begin("Reading", 2, "file")
	expect("Reading 2 files")
	p.Step()
	expect("Reading 2 files: 1 done")
	p.Step()
	p.Step() // a controller may run twice
	expect("Reading 2 files: 2 done")
	p.End()
	expect("")
}
