package cluster

import (
	"context"
	"io"
	"strconv"

	"syncd/internal/object"
)

// Logs writes the last lines that a container of a Pod has printed.
func (t *Target) Logs(ctx context.Context, pod object.Key, container string, lines int64, out io.Writer) error {
	c, err := t.connect(ctx)
	if err != nil {
		return err
	}
	stream, err := c.rest.Get().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").
		Param("container", container).Param("tailLines", strconv.FormatInt(lines, 10)).Stream(ctx)
	if err != nil {
		return explain(err)
	}
	defer stream.Close()
	_, err = io.Copy(out, stream)
	return err
}
