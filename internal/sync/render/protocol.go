package render

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"io/fs"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// This file has the messages between the daemon and a worker. The daemon sends a task. The worker then
// sends requests, one at a time, of which the last is the result. It gets its inputs in no other way.

// task starts a rendering.
type task struct {
	Tool      source.Tool
	Path      string
	Recipe    *app.Recipe // if set, it decides the tool and the path
	Helm      config.Helm
	Jsonnet   config.Jsonnet
	HasTarget bool // a chart may ask about where it is installed
	Concealed bool // there is no key, and encrypted values become placeholders
}

// request is a message from a worker. To add one, declare its type and that of its reply,
// list it in registerRequests, and send it with ask.
type request interface {
	// answer runs in the daemon. It returns nil if the request has no reply. An error ends the rendering.
	answer(*session) (reply any, err error)
}

func registerRequests() {
	for _, q := range []request{
		filesRequest{}, lfsRequest{}, fetchRequest{}, decryptRequest{}, generatedRequest{}, progress{}, result{},
		releaseRequest{}, capabilitiesRequest{}, lookupRequest{}, existingRequest{},
	} {
		gob.Register(q)
	}
}

// filesRequest asks the source's tree, which records each answer as an input. The reply is a fileReply
// for each query, in order. It may stop short, after the first, to keep within maxBatch.
type filesRequest []fileQuery

// maxBatch is the size of file content from which a reply takes no further file.
const maxBatch = 1 << 20

type fileQuery struct {
	Verb fileVerb
	Path string
}

type fileVerb uint8

const (
	statFile fileVerb = iota
	readFile
	listFolder
)

type fileReply struct {
	Missing bool
	Failure string // of a read or a listing

	Folder   bool     // for statFile
	Resolved string   // for statFile: the path without links
	Content  []byte   // for readFile
	Names    []string // for listFolder
}

func (queries filesRequest) answer(s *session) (replies any, _ error) {
	s.conn.Untimed(func() { replies = queries.replies(s) }) // a path may lead into a submodule that has yet to be fetched
	return replies, nil
}

func (queries filesRequest) replies(s *session) (replies []fileReply) {
	for size := 0; len(replies) < len(queries) && size < maxBatch; {
		q := queries[len(replies)]
		reply, isFetched := s.fetches.queryFile(q)
		var err error
		switch {
		case isFetched:
		case q.Verb == statFile:
			exists, folder := s.tree.Stat(q.Path)
			reply = fileReply{Missing: !exists, Folder: folder, Resolved: s.tree.Resolve(q.Path)}
		case q.Verb == readFile:
			reply.Content, err = s.tree.Read(q.Path)
		case q.Verb == listFolder:
			reply.Names, err = s.tree.List(q.Path)
		}
		if err != nil {
			reply.Missing, reply.Failure = errors.Is(err, fs.ErrNotExist), err.Error()
		}
		replies, size = append(replies, reply), size+len(reply.Content)
	}
	return replies
}

// decryptRequest has the daemon run sops, so that no worker has the keys.
type decryptRequest struct {
	Name      string
	Encrypted []byte
}

type decryptReply struct {
	Plain  []byte
	Opaque bool        // sops.ErrOpaque
	Locked *sops.Error // why it can't be decrypted
}

func (q decryptRequest) answer(s *session) (any, error) {
	var reply decryptReply
	var err error
	open := s.open
	if _, hasKeys := open.(sops.Program); hasKeys && s.recipe != nil && s.recipe.Kustomization != nil {
		given := s.recipe.Kustomization.Decryption
		open = sops.Program{AgeKeys: given.AgeKeys, SkipMAC: given.SkipMAC, Note: given.Note}
	}
	s.conn.Untimed(func() { reply.Plain, err = open.Open(s.ctx, q.Name, q.Encrypted) })
	reply.Opaque = errors.Is(err, sops.ErrOpaque)
	if reply.Opaque || errors.As(err, &reply.Locked) {
		s.provisional, err = s.provisional || reply.Locked != nil, nil
	}
	return reply, err
}

// generatedRequest asks for a stored result of a random function. The reply is its JSON, or empty.
type generatedRequest struct{ Key string }

func (q generatedRequest) answer(s *session) (any, error) {
	value, _ := s.generated.Get(q.Key)
	return []byte(value), nil
}

// progress names the file that the worker has started on. It has no reply.
type progress struct{ File string }

func (p progress) answer(s *session) (any, error) {
	s.file = p.File
	return nil, nil
}

// result ends a rendering. It has a refusal or else the rest, and no reply.
type result struct {
	Refusal   *source.ContentError
	Rendering source.Rendering
	Files     map[string]string
	Generated map[string]json.RawMessage // the values that are not stored yet
}

func (r result) answer(s *session) (any, error) {
	s.result = &r
	return nil, nil
}
