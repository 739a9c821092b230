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
	"slices"
	"strings"
	"time"
)

// timeout bounds one run of sops, which may be waiting for a key service.
const timeout = time.Minute

// Opener turns an encrypted file into one that can be read: Program, or a *Concealer.
type Opener interface {
	Open(ctx context.Context, name string, content []byte) ([]byte, error)
}

// Program decrypts with the sops program.
type Program struct {
	// AgeKeys, if set, take the place of the age keys that syncd's environment names.
	AgeKeys string
	// SkipMAC checks each encrypted value, and not the file as a whole.
	SkipMAC bool
	// Note ends the error if no key fits.
	Note string
}

// Error is why a file could not be opened. It may pass with no change to the file.
type Error struct{ Reason string }

func (e *Error) Error() string { return e.Reason }

var errNoSection = &Error{"this file holds SOPS ciphertext but not the sops section that decrypts it; restore that, or encrypt the file again"}

// Open runs sops on a file. Neither text touches the disk.
func (p Program) Open(ctx context.Context, name string, content []byte) ([]byte, error) {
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
	if p.SkipMAC {
		command.Args = slices.Insert(command.Args, 1, "--ignore-mac")
	}
	if p.AgeKeys != "" {
		command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SOPS_AGE_") })
		command.Env = append(command.Env, "SOPS_AGE_KEY="+p.AgeKeys)
	}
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
	case exited && exit.ExitCode() == noKey && p.Note != "":
		return nil, &Error{"sops has no key that decrypts this file: " + p.Note}
	case exited:
		return nil, &Error{explain(exit.ExitCode())}
	}
	return nil, &Error{"sops can't be run: " + err.Error()}
}

// noKey is the exit status of sops when none of its keys fits.
const noKey = 128

// explain words sops' exit status. Its own messages are left out, since they can quote a key file or a value.
func explain(status int) string {
	switch status {
	case noKey:
		return "sops has no key that decrypts this file; give syncd one, as with SOPS_AGE_KEY_FILE, or add syncd's key to the file with `sops updatekeys`"
	case 24, 25, 51, 52:
		return "this file was changed after SOPS encrypted it, so it fails its check; restore it, and edit it with `sops edit`"
	}
	return fmt.Sprintf("sops can't decrypt this file (exit status %d); run `sops decrypt` on it to see why", status)
}
