package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"syncd/internal/object"
	"syncd/internal/state"
)

const (
	// stalledAfter is how long a watcher may leave an event unread before it is dropped.
	stalledAfter  = 10 * time.Second
	bookmarkEvery = time.Minute
)

// stream is one watcher's connection. After a failed write it sends nothing more.
type stream struct {
	*request
	w       http.ResponseWriter
	present func(object.Typed) any
	err     error
}

// watch pulls from the store's feed, so nothing ever waits for a watcher.
func (s *server) watch(w http.ResponseWriter, r *request) error {
	matches, err := r.filter()
	if err != nil {
		return err
	}
	version, err := r.number("resourceVersion")
	if err != nil {
		return err
	}
	seconds, err := r.number("timeoutSeconds")
	if err != nil {
		return err
	}
	live, initial := s.store.Read(), r.parameter("sendInitialEvents")
	listFirst := isTrue(initial) || initial == "" && version == 0
	if version > live.ResourceVersion() {
		return expired(version) // it is from some other store
	} else if listFirst || version == 0 {
		version = live.ResourceVersion()
	}
	if _, _, err := s.store.Since(version); err != nil {
		return expired(version)
	}

	ctx := r.Context()
	if seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(seconds, 1<<30))*time.Second)
		defer cancel()
	}
	w.Header().Set("Content-Type", "application/json")
	out := &stream{request: r, w: w, present: r.presenter(live)}
	if listFirst {
		for entry := range live.List(r.kind.GroupKind, r.namespace) {
			if out.err == nil && matches(entry) {
				out.object(watch.Added, entry, entry.ResourceVersion)
			}
		}
	}
	if isTrue(initial) {
		out.bookmark(version, map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	}
	out.follow(ctx, s.store, version, matches)
	return nil
}

func (s *stream) follow(ctx context.Context, store *state.Store, version uint64, matches func(*state.Entry) bool) {
	bookmarks := time.NewTicker(bookmarkEvery)
	defer bookmarks.Stop()
	for s.err == nil {
		events, next, err := store.Since(version)
		if err != nil {
			s.send(watch.Error, statusOf(expired(version)))
			return
		}
		for _, event := range events {
			was, is := matches(event.Old), matches(event.New)
			if was && is && event.Old.UID == event.New.UID {
				s.object(watch.Modified, event.New, event.ResourceVersion)
			} else {
				if was && is {
					// Replaced. A watcher that resumes from this deletion must still get the creation.
					s.object(watch.Deleted, event.Old, event.ResourceVersion-1)
				} else if was {
					s.object(watch.Deleted, event.Old, event.ResourceVersion)
				}
				if is {
					s.object(watch.Added, event.New, event.ResourceVersion)
				}
			}
			version = event.ResourceVersion
		}
		s.write(http.NewResponseController(s.w).Flush)
		if s.err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-next:
		case <-bookmarks.C:
			if isTrue(s.parameter("allowWatchBookmarks")) {
				s.bookmark(version, nil)
			}
		}
	}
}

func (s *stream) object(change watch.EventType, entry *state.Entry, version uint64) {
	typed := s.decode(&entry.Object)
	typed.SetResourceVersion(strconv.FormatUint(version, 10))
	s.send(change, s.present(typed))
}

func (s *stream) bookmark(version uint64, annotations map[string]string) {
	mark := object.New(s.gvk())
	mark.SetResourceVersion(strconv.FormatUint(version, 10))
	mark.SetAnnotations(annotations)
	s.send(watch.Bookmark, mark)
}

func (s *stream) send(change watch.EventType, body any) {
	s.write(func() error { return json.NewEncoder(s.w).Encode(document{"type": change, "object": body}) })
}

// write sets a deadline for the write alone: under HTTP/2 one that stays set would end an idle watch.
func (s *stream) write(do func() error) {
	if s.err != nil {
		return
	}
	connection := http.NewResponseController(s.w)
	_ = connection.SetWriteDeadline(time.Now().Add(stalledAfter)) // the write reports a broken connection
	if s.err = do(); s.err == nil {
		_ = connection.SetWriteDeadline(time.Time{})
	}
}

func expired(version uint64) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d", version))
}
