package worker

import (
	"encoding/gob"
	"errors"
	"io"
	"syscall"
	"time"
)

// errClosed says that the process at the other end is gone.
var errClosed = errors.New("the pipe is closed")

// Conn is one end of the pipes between the parent and a worker. Messages are encoded with gob.
type Conn struct {
	encoder *gob.Encoder
	decoder *gob.Decoder

	// The parent's end has these, for the current task.
	received bool
	timer    *time.Timer // kills the worker
	deadline time.Time
}

func newConn(in io.Reader, out io.Writer) *Conn {
	return &Conn{encoder: gob.NewEncoder(out), decoder: gob.NewDecoder(in)}
}

// Send writes one message.
func (c *Conn) Send(message any) error { return closedOr(c.encoder.Encode(message)) }

// Receive reads one message into what a pointer points to, which must be zero.
func (c *Conn) Receive(message any) error {
	err := c.decoder.Decode(message)
	c.received = c.received || err == nil
	return closedOr(err)
}

// Untimed stops the task's clock while the parent waits for something that has a time limit of its own.
func (c *Conn) Untimed(wait func()) {
	if left := time.Until(c.deadline); c.timer.Stop() {
		defer func() {
			c.deadline = time.Now().Add(left)
			c.timer.Reset(left)
		}()
	}
	wait()
}

func closedOr(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) {
		return errClosed
	}
	return err
}
