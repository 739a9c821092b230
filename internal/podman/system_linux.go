package podman

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach keeps a terminal's Ctrl-C from a command.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killWithParent ends a command when the calling thread ends, as it does if syncd is killed. The caller locks the thread.
func killWithParent(command *exec.Cmd) { command.SysProcAttr.Pdeathsig = syscall.SIGKILL }

// inNetworkOf calls a function on a thread in the network namespace of a process. What the function starts is there too.
func inNetworkOf(pid int, do func() error) (err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var home, there *os.File
		if home, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return
		}
		defer home.Close()
		if there, err = os.Open(fmt.Sprintf("/proc/%d/ns/net", pid)); err != nil {
			return
		}
		defer there.Close()
		if err = unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
			return
		}
		err = do()
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil { // otherwise the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return err
}

// bindPort keeps other programs from a TCP port of IPv4, without listening: a connection that reaches it is refused.
func bindPort(address netip.Addr, port int) (io.Closer, error) {
	descriptor, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket, at := os.NewFile(uintptr(descriptor), "port"), &unix.SockaddrInet4{Port: port}
	if address.Is4() {
		at.Addr = address.As4()
	}
	// With the option, connections that are closing don't stand in the way. If it stayed, others could bind too.
	err = errors.Join(
		unix.SetsockoptInt(descriptor, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(descriptor, at),
		unix.SetsockoptInt(descriptor, unix.SOL_SOCKET, unix.SO_REUSEADDR, 0),
	)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// memoryFile returns a file that has no name on any disk.
func memoryFile(content []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("syncd", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "memory")
	_, err = file.Write(content)
	return file, err
}
