package podman

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// commandTimeout limits every command but those that are slow by nature, such as a pull.
const commandTimeout = time.Minute

// podman prepares one run of the program. Arguments are visible to every user of the machine, so none may hold a secret.
func podman(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "podman", args...)
	detach(command)
	command.WaitDelay = time.Second // a process that it leaves running may hold its output open
	return command
}

// output runs a command, and returns Podman's own message if it fails.
func output(command *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	switch err := command.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.Bytes(), nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the podman program is not on syncd's PATH; install Podman 4.3 or later")
	case command.ProcessState != nil && !command.ProcessState.Exited():
		return nil, fmt.Errorf("podman %s did not finish in time, or was killed", command.Args[1])
	case stderr.Len() == 0:
		return nil, fmt.Errorf("podman %s: %w", command.Args[1], err)
	}
	return nil, commandError(stderr.String())
}

func runCommand(ctx context.Context, args ...string) error {
	return runCommandWithin(ctx, commandTimeout, args...)
}

func runCommandWithin(ctx context.Context, limit time.Duration, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := output(podman(ctx, args...))
	return err
}

// query runs a command that prints a JSON list.
func query[T any](ctx context.Context, args ...string) (answer []T, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	text, err := output(podman(ctx, args...))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return nil, fmt.Errorf("reading the answer of podman %s: %w", args[0], err)
	}
	return answer, nil
}

// queryOne is query for a command that names one thing.
func queryOne[T any](ctx context.Context, args ...string) (one T, err error) {
	answer, err := query[T](ctx, args...)
	if err == nil && len(answer) == 0 {
		err = fmt.Errorf("podman %s gave no answer", args[0])
	}
	if err != nil {
		return one, err
	}
	return answer[0], nil
}
