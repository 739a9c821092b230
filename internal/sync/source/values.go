package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// localValues is the values files of a fetched chart, which lie on this machine.
type localValues struct {
	content   [][]byte
	changedAt time.Time
}

// ValuesName is the name under which a rendering finds a fetched chart's values file, and errors show it.
func ValuesName(index int, file string) string {
	return fmt.Sprintf("(values %d) %s", index+1, filepath.Base(file))
}

// readValues waits for an edit in progress to end, as the scan of a directory does.
func readValues(ctx context.Context, files []string) (localValues, error) {
	for limit := time.Now().Add(settleLimit); ; {
		values, err := readValuesOnce(files)
		age := time.Since(values.changedAt)
		if age < 0 { // a file server's clock may run ahead
			values.changedAt = time.Now()
		}
		if age < 0 || age >= quietPeriod || time.Now().After(limit) {
			return values, err
		}
		select {
		case <-time.After(quietPeriod - age):
		case <-ctx.Done():
			return values, ctx.Err()
		}
	}
}

func readValuesOnce(files []string) (values localValues, _ error) {
	for _, file := range files {
		content, err := readRegular(file, 0)
		actual, _ := filepath.EvalSymlinks(file) // reading has reported any failure
		written, _ := stampOf(actual)
		if changedAt := time.Unix(0, written.changed); changedAt.After(values.changedAt) {
			values.changedAt = changedAt
		}
		values.content = append(values.content, content)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return values, &ContentError{Path: file, Reason: "this values file does not exist; restore it, or correct its name"}
		case err != nil:
			return values, &ContentError{Path: file, Reason: fmt.Sprintf("this values file can't be read: %v", err)}
		case len(bytes.TrimSpace(content)) == 0: // it would put every value back to the chart's default
			return values, &ContentError{Path: file, Reason: "this values file is empty, as one is while it is being written; write {} if it is meant to set nothing"}
		}
	}
	return values, nil
}
