package kubeapi

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"syncd/internal/object"
	"syncd/internal/state"
)

// keptSnapshots is how many paged lists may be under way at different resource versions.
const keptSnapshots = 16

// snapshots lets every page of a list come from the snapshot of its first.
type snapshots struct {
	mu   sync.Mutex
	kept []*state.ReadTxn
}

// suspend keeps a snapshot, and returns the continue token for the page that starts at next.
func (s *snapshots) suspend(live *state.ReadTxn, next object.Key) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.kept, live) {
		s.kept = append(slices.Delete(s.kept, 0, max(0, len(s.kept)+1-keptSnapshots)), live)
	}
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", live.ResourceVersion(), next.ID()))
}

// resume returns the snapshot of a continue token, and the first key of its page.
func (s *snapshots) resume(token string) (*state.ReadTxn, object.Key, error) {
	text, _ := base64.RawURLEncoding.DecodeString(token) // what is malformed holds no ID
	version, id, _ := strings.Cut(string(text), " ")
	next, err := object.ParseID(id)
	if err != nil {
		return nil, next, apierrors.NewBadRequest("the continue token is not valid")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, live := range s.kept {
		if strconv.FormatUint(live.ResourceVersion(), 10) == version {
			return live, next, nil
		}
	}
	return nil, next, apierrors.NewResourceExpired("the continue token is too old; list again from the start")
}
