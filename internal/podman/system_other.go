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

func killWithParent(*exec.Cmd) {}

func listenInNetworkOf(int, string) (net.Listener, error) { return nil, errNotLinux }

func memoryFile([]byte) (*os.File, error) { return nil, errNotLinux }
