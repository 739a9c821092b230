package main

import (
	"slices"
	"strings"
	"testing"

	"syncd/internal/api"
)

func TestAnOutdatedPreviewIsAskedAboutAgain(t *testing.T) {
	now, notes := "first", new(strings.Builder)
	var asked, applied []string
	send := func(dryRun bool, digest string) (api.Effect, error) {
		if !dryRun && digest != "" && digest != now {
			return api.Effect{}, api.ErrOutdated
		} else if !dryRun {
			applied = append(applied, now)
		}
		return api.Effect{Digest: now}, nil
	}
	_, err := applyPreviewed(send, notes, func(preview api.Effect) (bool, error) {
		asked, now = append(asked, preview.Digest), "second" // someone else acts while the question is open
		return true, nil
	})
	if err != nil || !slices.Equal(asked, []string{"first", "second"}) || !slices.Equal(applied, []string{"second"}) || !strings.HasPrefix(notes.String(), "Nothing was applied") {
		t.Errorf("asked about %v, applied %v, and said %q; error: %v", asked, applied, notes, err)
	}
}
