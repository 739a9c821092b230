package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"syncd/internal/app"
	"syncd/internal/sync/input"
	"syncd/internal/sync/render/worker"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// This file is a worker's side of the protocol. A build, and all that it calls, runs only in a worker.

func init() {
	registerRequests()
	worker.Main(serve)
}

// serve renders one task.
func serve(conn *worker.Conn) (reusable bool) {
	var t task
	if conn.Receive(&t) != nil {
		return false
	}
	d := &daemon{
		conn: conn, files: map[fileQuery]fileReply{}, fetched: map[string]input.Pin{},
		generated: map[string]json.RawMessage{}, chosen: map[string]json.RawMessage{},
	}
	d.askFiles = func(q filesRequest) []fileReply { return ask[[]fileReply](d, q) }
	b := newBuild(t, d, d.decrypt)
	err := b.run()
	r := result{Rendering: source.Rendering{Tool: b.Tool}}
	d.settled = true
	if err != nil {
		if !errors.As(err, &r.Refusal) {
			r.Refusal = &source.ContentError{Path: cmp.Or(t.Path, "."), Reason: b.scrub(err.Error())}
		}
		if !b.locked { // that reason is in syncd's own words
			r.Refusal.Reason = b.hideDecrypted(r.Refusal.Reason)
		}
	} else {
		b.traceDecrypted()
		b.traceEmptied()
		b.hideInWarnings()
		r = result{Rendering: b.Rendering, Files: b.files, Generated: b.generated}
	}
	d.send(r)
	return !d.panicked
}

// daemon is a worker's way to its inputs, for one task.
type daemon struct {
	conn      *worker.Conn
	askFiles  func(filesRequest) []fileReply
	files     map[fileQuery]fileReply
	fetched   map[string]input.Pin       // by the path at which each is seen
	generated map[string]json.RawMessage // stored or new, so that every build of the task gets the same
	// chosen has the calls whose values are not those stored under their own keys, and settled says that the first build has found them.
	chosen      map[string]json.RawMessage
	settled     bool
	blockEnding blockEnding // likewise found by the first build
	target      targetAnswers
	artifact    artifact // if set, a build sees it in place of the source
	panicked    bool     // a library's global state may be broken
}

func (d *daemon) send(q request) { exitOn(d.conn.Send(&q)) }

// ask sends a request, and waits for its reply.
func ask[Reply any](d *daemon, q request) (reply Reply) {
	d.send(q)
	exitOn(d.conn.Receive(&reply))
	return reply
}

// exitOn ends a worker that has lost the daemon. A panic would not do, since templates recover from one.
func exitOn(err error) {
	if err != nil {
		os.Exit(1)
	}
}

// prefetch gets many answers in one round trip. Each becomes an input of the rendering, so ask only what it is about to need.
func (d *daemon) prefetch(queries ...fileQuery) {
	var needed []fileQuery
	for _, q := range queries {
		if d.inArtifact(q.Path) {
			needed = append(needed, d.artifact.needs(app.FluxPath(q.Path), q.Verb == readFile)...)
		} else {
			needed = append(needed, q)
		}
	}
	d.prefetchReal(needed)
}

// prefetchReal and queryReal go past the artifact.
func (d *daemon) prefetchReal(queries []fileQuery) {
	queries = slices.DeleteFunc(queries, func(q fileQuery) bool {
		_, known := d.files[q]
		if !known {
			d.files[q] = fileReply{} // so that a repeat of it is dropped
		}
		return known
	})
	for len(queries) > 0 {
		for _, reply := range d.askFiles(queries) {
			d.files[queries[0]], queries = reply, queries[1:]
		}
	}
}

func (d *daemon) query(verb fileVerb, path string) (fileReply, error) {
	if d.inArtifact(path) {
		d.prefetch(fileQuery{verb, path})
		return d.queryArtifact(verb, path)
	}
	return d.queryReal(verb, path)
}

func (d *daemon) queryReal(verb fileVerb, path string) (fileReply, error) {
	d.prefetchReal([]fileQuery{{verb, path}})
	switch reply := d.files[fileQuery{verb, path}]; {
	case reply.Missing:
		return reply, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case reply.Failure != "":
		return reply, errors.New(reply.Failure)
	default:
		return reply, nil
	}
}

// The next four methods are those of source.Tree.

func (d *daemon) Stat(path string) (exists, folder bool) {
	reply, err := d.query(statFile, path)
	return err == nil, reply.Folder
}

func (d *daemon) Resolve(path string) string {
	reply, _ := d.query(statFile, path) // a path that leads nowhere resolves to itself
	return reply.Resolved
}

func (d *daemon) Read(path string) ([]byte, error) {
	reply, err := d.query(readFile, path)
	return reply.Content, err
}

func (d *daemon) List(path string) ([]string, error) {
	reply, err := d.query(listFolder, path)
	return reply.Names, err
}

// decrypt returns what a sops.Opener would.
func (d *daemon) decrypt(name string, encrypted []byte) ([]byte, error) {
	switch reply := ask[decryptReply](d, decryptRequest{d.realPath(name), encrypted}); {
	case reply.Opaque:
		return nil, sops.ErrOpaque
	case reply.Locked != nil:
		return nil, reply.Locked
	default:
		return reply.Plain, nil
	}
}

// generatedValue returns the value that a key has been given, or nil.
func (d *daemon) generatedValue(key string) json.RawMessage {
	if value, ok := d.generated[key]; ok {
		return value
	}
	if value := ask[[]byte](d, generatedRequest{key}); len(value) > 0 {
		return value
	}
	return nil
}
