package notify

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"syncd/internal/object"
	"syncd/internal/state"
)

func TestInert(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> & <@U1>":            "&lt;!channel&gt; &amp; &lt;@\u200bU1&gt;",
		"<https://a.example|bank>":      "&lt;https:\u200b//a.example|bank&gt;",
		"@here [a](b) &lt;":             "@\u200bhere [a]\u200b(b) &amp;lt;",
		"one\nsyncd: forged\u2028again": "one syncd: forged again",
		"é" + strings.Repeat("&", 99):   "é" + strings.Repeat("&amp;", 59) + "…",
	} {
		if got := plainLine(text); got != want {
			t.Errorf("plainLine(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLargeRefusalFitsABlock(t *testing.T) {
	long := strings.Repeat("x", 5000)
	m := rejection(state.JournalEntry{Outcome: state.Refused, Summary: long, Problems: slices.Repeat(object.Problems{{Message: long}}, 1000)})
	if text := m.text(); utf8.RuneCountInString(text) > 3000 || !strings.HasSuffix(text, "\nand 992 more") || len(m.Problems) != maxListed {
		t.Errorf("%d problems, and the text %q", len(m.Problems), text)
	}
}

func TestPartialRevisionIsToldOnce(t *testing.T) {
	store := state.InMemory()
	journal := watchJournal(store.Read())
	for i, step := range []struct {
		outcome state.Outcome
		want    int
	}{{state.Partial, 1}, {state.Partial, 0}, {state.Applied, 0}, {state.Partial, 1}} {
		if err := store.Write(func(txn *state.WriteTxn) error {
			txn.Append(state.JournalEntry{Type: state.RevisionEntry, App: "a", Revision: state.Revision{ID: "1"}, Outcome: step.outcome}, nil, 10)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if got := journal.news(store.Read()); len(got) != step.want {
			t.Errorf("step %d: got %+v", i, got)
		}
	}
}

func TestPaceSlowsAndRecovers(t *testing.T) {
	var p pace
	now := time.Now()
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		got := p.next(now)
		if now = now.Add(got); got != seconds*time.Second {
			t.Fatalf("got %v, want %d s", got, seconds)
		}
	}
	if got := p.next(now.Add(2 * time.Minute)); got != time.Second {
		t.Errorf("after a quiet time: %v", got)
	}
}
