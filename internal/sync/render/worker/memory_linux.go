//go:build !race

package worker

import (
	"os"
	"syscall"
)

// limitMemory has the kernel refuse any allocation past the limit, or past a lower one that syncd was started with.
func limitMemory(bytes uint64) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit)
	if limit.Cur = min(limit.Cur, bytes); err != nil || syscall.Setrlimit(syscall.RLIMIT_DATA, &limit) != nil {
		go watchMemory(bytes) // a filter of system calls may forbid it
	}
	// If the machine runs out of memory first, the kernel is to kill a worker rather than the daemon.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // /proc may be missing or read-only
}
