package render

import (
	"errors"

	"syncd/internal/sync/source"
)

// lfsRequest asks for the content that the Git LFS pointer at a path stands for. Helm loads every file of
// a chart, so a read gives the pointer, and the content is asked for only when something uses it.
type lfsRequest struct{ Path string }

type lfsReply struct {
	Content []byte
	Refusal *source.ContentError
}

func (q lfsRequest) answer(s *session) (any, error) {
	var reply lfsReply
	var err error
	s.conn.Untimed(func() { reply.Content, err = s.tree.ReadLFS(q.Path) })
	if errors.As(err, &reply.Refusal) {
		s.provisional, err = s.provisional || reply.Refusal.Provisional, nil
	}
	return reply, err
}

// withoutPointer returns a file as it was committed, or what it stands for if that is an LFS pointer.
func (b *build) withoutPointer(name string, committed []byte) ([]byte, error) {
	if !source.IsLFSPointer(committed) {
		return committed, nil
	}
	reply := ask[lfsReply](b.daemon, lfsRequest{b.daemon.realPath(name)})
	if reply.Refusal != nil {
		return nil, b.stop(reply.Refusal)
	}
	return reply.Content, nil
}
