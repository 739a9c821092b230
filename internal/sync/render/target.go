package render

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/sync/source"
)

// This file is the daemon's side of what a chart asks about the place where it is installed.

// Target answers one app's chart. Its methods are called at every poll for the answers that a rendering has used.
type Target interface {
	// Release returns the number of a release, which stays while its chart and values do.
	Release(context.Context, ReleaseQuery) (source.Release, error)
	Capabilities(context.Context) (Capabilities, error)
	// Lookup returns an object or a list as JSON, or nothing.
	Lookup(context.Context, *source.Release, source.Lookup) ([]byte, error)
	// Hidden returns the values that are not to be shown of what a lookup finds, beyond a Secret's data.
	Hidden(source.Lookup) []string
	// Existing says what the target has under each of some names.
	Existing(context.Context, []source.Lookup) ([]Existing, error)
}

// ReleaseQuery describes a release as it is about to be rendered.
type ReleaseQuery struct {
	Name, Namespace string
	// Sum identifies the chart and its values. HelmSum identifies as much of them as Helm keeps of its own releases.
	Sum, HelmSum string
}

// Capabilities is what a target serves.
type Capabilities struct {
	KubeVersion string
	// APIs has each "group/version" and "group/version/Kind", sorted.
	APIs []string
	// OwnCRDs has, by name, the APIs of the CRDs that the app itself has installed.
	OwnCRDs map[string][]string
}

// Existing is empty for an object that doesn't exist.
type Existing struct {
	Ours    bool   // syncd has applied it
	Foreign []byte // otherwise, its JSON
}

type releaseRequest ReleaseQuery

func (q releaseRequest) answer(s *session) (any, error) {
	var release source.Release
	var err error
	s.conn.Untimed(func() { release, err = s.target.Release(s.ctx, ReleaseQuery(q)) })
	target, number, install := s.target, release.Number, release.Install
	s.dependOn("", func(ctx context.Context) (string, error) { // until it is syncd's, Helm may upgrade it
		now, err := target.Release(ctx, ReleaseQuery(q))
		if now.Number != number || now.Install != install {
			return "changed", err
		}
		return "", err
	})
	s.release = new(release)
	s.release.Lookups = map[source.Lookup][]byte{}
	return release, err
}

// capabilitiesRequest has the words of a chart that may name an API group. It is rendered again only for a change in those.
type capabilitiesRequest struct{ Groups map[string]bool }

func (q capabilitiesRequest) answer(s *session) (any, error) {
	var served Capabilities
	var err error
	s.conn.Untimed(func() { served, err = s.target.Capabilities(s.ctx) })
	target, last, version := s.target, served, q.versionOf(served)
	s.dependOn(version, func(ctx context.Context) (string, error) {
		now, err := target.Capabilities(ctx)
		if err == nil && (now.KubeVersion != last.KubeVersion || !slices.Equal(now.APIs, last.APIs)) {
			last, version = now, q.versionOf(now)
		}
		return version, err
	})
	return served, err
}

func (q capabilitiesRequest) versionOf(served Capabilities) string {
	named := slices.DeleteFunc(slices.Clone(served.APIs), func(api string) bool {
		group, _, _ := strings.Cut(api, "/")
		return strings.Contains(group, ".") && !q.Groups[group]
	})
	return keyOf("%q %q", served.KubeVersion, named)
}

type lookupRequest source.Lookup

type lookupReply struct {
	JSON    []byte
	Hidden  []string
	Failure string
}

func (q lookupRequest) answer(s *session) (any, error) {
	var reply lookupReply
	var err error
	target, release, lookup := s.target, s.release, source.Lookup(q)
	s.conn.Untimed(func() { reply.JSON, err = target.Lookup(s.ctx, release, lookup) })
	if err != nil {
		s.provisional = true
		return lookupReply{Failure: err.Error()}, s.ctx.Err()
	}
	versionOf := func(found []byte) string { return fmt.Sprintf("%v %x", lookup, sha256.Sum256(found)) }
	release.Lookups[lookup] = reply.JSON
	reply.Hidden = target.Hidden(lookup)
	given, version := reply.JSON, versionOf(reply.JSON)
	s.dependOn(version, func(ctx context.Context) (string, error) {
		found, err := target.Lookup(ctx, release, lookup)
		if err != nil || bytes.Equal(found, given) {
			return version, err
		}
		return versionOf(found), nil
	})
	return reply, nil
}

type existingRequest []source.Lookup

func (q existingRequest) answer(s *session) (any, error) {
	var found []Existing
	var err error
	s.conn.Untimed(func() { found, err = s.target.Existing(s.ctx, q) })
	return found, err
}

// targetAnswers is what a worker has been told, so that every build of its task gets the same.
type targetAnswers struct {
	release      *source.Release
	capabilities *Capabilities
	lookups      map[source.Lookup]lookupReply
}
