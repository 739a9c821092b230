//go:build !linux

package podman

import (
	"errors"
	"net"
	"os"
	"os/exec"
)

var errNotLinux = errors.New("the Podman runtime needs Linux")

func detach(command *exec.Cmd) { command.Err = errNotLinux }

func tether(*exec.Cmd) {}

func listenBeside(int, string) (net.Listener, error) { return nil, errNotLinux }

func memoryFile([]byte) (*os.File, error) { return nil, errNotLinux }
