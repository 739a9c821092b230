package state

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt trusts its file. After one flipped bit even its own check may crash beyond recovery,
// or loop until memory runs out. So that check runs in a child process, before the file is used.

// checkFlag, followed by a path, turns any program that links this package into that child: a test binary too.
const checkFlag = "--check-store-pages"

// The child prints checkStarted, and then gives its result as an exit status.
const (
	checkStarted = "checking\n"

	exitDamaged = 2 // also what Go exits with after a panic or a fatal error
	exitInUse   = 3
	exitFailed  = 4 // for a reason other than the file's content
)

var errPages = errors.New("it is cut short, or its pages don't fit together")

func init() {
	if len(os.Args) != 3 || os.Args[1] != checkFlag {
		return
	}
	fmt.Print(checkStarted)
	switch err := runCheck(os.Args[2]); {
	case err == nil:
		os.Exit(0)
	case errors.Is(err, bolterrors.ErrTimeout):
		os.Exit(exitInUse)
	case errors.As(err, new(syscall.Errno)):
		fmt.Print(err)
		os.Exit(exitFailed)
	}
	os.Exit(exitDamaged)
}

// checkPages makes sure that each page of a store's file is either free, or used once and in order.
func checkPages(path string) error {
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("checking the store: %w", err)
	}
	// Standard error is never shown, since bbolt's messages quote the file.
	output, err := exec.Command(program, checkFlag, path).Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	reason, started := strings.CutPrefix(string(output), checkStarted)
	switch {
	case err == nil && started:
		return nil
	case exited && started && exit.ExitCode() == exitDamaged:
		return &DamageError{path, errPages}
	case exited && started && exit.ExitCode() == exitInUse:
		return &InUseError{filepath.Dir(path)}
	case exited && started && exit.ExitCode() == exitFailed:
		return fmt.Errorf("opening the store: %s", reason)
	}
	return fmt.Errorf("the process that checks the store did not finish (%w); syncd must be able to run %s", err, program)
}

// runCheck is the child's work. It stops at the first fault.
func runCheck(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	debug.SetGCPercent(100)                           // whatever GOGC says, garbage must not count as growth
	go exitPastMemory(32<<20 + uint64(info.Size())/4) // a sound file needs some dozens of bytes for each page
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	return db.View(func(tx *bolt.Tx) error {
		if err := <-tx.Check(); err != nil {
			return err
		}
		// Check passes over a small bucket that is stored within its parent's page.
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
			if bucket.Root() != 0 {
				return nil
			}
			return bucket.ForEach(func(key, _ []byte) error { bucket.Get(key); return nil })
		})
	})
}

// exitPastMemory ends the child once it has grown by a number of bytes.
func exitPastMemory(growth uint64) {
	var start, now runtime.MemStats
	runtime.ReadMemStats(&start)
	for range time.Tick(10 * time.Millisecond) {
		runtime.ReadMemStats(&now)
		if now.HeapAlloc+now.StackInuse > start.HeapAlloc+start.StackInuse+growth {
			os.Exit(exitDamaged)
		}
	}
}
