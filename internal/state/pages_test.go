package state

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Marked as a branch, the page of a small bucket leads back to itself, and a cursor grows until memory runs out.
func TestAPageThatLoopsIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	if err := errors.Join(create(path), checkPages(path)); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// The bucket's name, its header and its page's ID, which are zero, and then the page's type.
	at := bytes.LastIndex(content, append([]byte(metaBucket), make([]byte, 24)...))
	if at < 0 {
		t.Fatal("the bucket is not within its parent's page")
	}
	page := content[at+len(metaBucket)+16:]
	page[8] = 1        // a branch
	clear(page[24:32]) // whose first child is page 0, which here is the page itself
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := checkPages(path); !errors.As(err, new(*DamageError)) {
		t.Errorf("got %v", err)
	}
}
