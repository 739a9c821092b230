// Package sops opens files that SOPS encrypted. The sops program does the
// decrypting, with the keys that syncd's environment gives it.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// timeout bounds one run of sops, which may be waiting for a key service.
const timeout = time.Minute

// Opener turns an encrypted file into one that can be read: Program, or a *Concealer.
type Opener interface {
	Open(ctx context.Context, name string, content []byte) ([]byte, error)
}

// Program decrypts with the sops program.
type Program struct{}

// Error is why a file could not be opened. It may pass with no change to the file.
type Error struct{ Reason string }

func (e *Error) Error() string { return e.Reason }

var errNoSection = &Error{"this file holds SOPS ciphertext but not the sops section that decrypts it; restore that, or encrypt the file again"}

// Open runs sops on a file. Neither text touches the disk.
func (Program) Open(ctx context.Context, name string, content []byte) ([]byte, error) {
	if !section.Match(content) {
		return nil, errNoSection
	}
	layout := formatOf(name, content)
	if err := checkVaults(layout, content); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(limited, "sops", "--config", os.DevNull, "--decrypt", "--input-type", string(layout), "--output-type", string(layout), "/dev/stdin")
	command.Stdin, command.WaitDelay = bytes.NewReader(content), time.Second
	plain, err := command.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil && Written(plain):
		return nil, &Error{"this file was encrypted with SOPS twice; run `sops decrypt` on it once"}
	case err == nil:
		return plain, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, &Error{"this file is encrypted with SOPS, and the sops program is not on syncd's PATH; install it"}
	case limited.Err() != nil:
		return nil, &Error{fmt.Sprintf("sops did not decrypt this file within %s; check that its key service answers", timeout)}
	case exited:
		return nil, &Error{explain(exit.ExitCode())}
	}
	return nil, &Error{"sops can't be run: " + err.Error()}
}

// explain words sops' exit status. Its own messages are left out, since they can quote a key file or a value.
func explain(status int) string {
	switch status {
	case 128:
		return "sops has no key that decrypts this file; give syncd one, as with SOPS_AGE_KEY_FILE, or add syncd's key to the file with `sops updatekeys`"
	case 24, 25, 51, 52:
		return "this file was changed after SOPS encrypted it, so it fails its check; restore it, and edit it with `sops edit`"
	}
	return fmt.Sprintf("sops can't decrypt this file (exit status %d); run `sops decrypt` on it to see why", status)
}
