package api_test

import (
	"testing"
	"time"

	"syncd/internal/api"
)

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30m": 30 * time.Minute, " 1d ": 24 * time.Hour, "1d12h": 36 * time.Hour, "0d5s": 5 * time.Second, //nolint:gocritic // the spaces are what is tested
		"": 0, "d": 0, "0d": 0, "-1d": 0, "1d-1h": 0, "1.5d": 0, "1d5": 0, "1h1d": 0, "99999999d": 0,
	} {
		got, err := api.ParseSpan(text)
		if got != want || (err == nil) != (want > 0) {
			t.Errorf("%q is %s, want %s; error: %v", text, got, want, err)
		}
	}
}
