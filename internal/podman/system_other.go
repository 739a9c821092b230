//go:build !linux

package podman

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
)

var errNotLinux = errors.New("the Podman runtime needs Linux")

func detach(command *exec.Cmd) { command.Err = errNotLinux }

func killWithParent(*exec.Cmd) {}

func inNetworkOf(int, func() error) error { return errNotLinux }

func bindPort(netip.Addr, int) (io.Closer, error) { return nil, errNotLinux }

func memoryFile([]byte) (*os.File, error) { return nil, errNotLinux }
