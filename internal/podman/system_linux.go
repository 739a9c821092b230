package podman

import (
	"fmt"
	"net"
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

// listenInNetworkOf listens in the network namespace of a process. A socket stays in the namespace that it was made in.
func listenInNetworkOf(pid int, address string) (listener net.Listener, err error) {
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
		listener, err = net.Listen("tcp4", address)
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil { // otherwise the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return listener, err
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
