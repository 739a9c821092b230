package source

import (
	"time"

	"golang.org/x/sys/unix"
)

// stamp tells cheaply whether a file was touched. It includes the change time
// because cp -p, rsync and tar set the modification time back.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed int64 // Unix nanoseconds
}

func stampOf(path string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}, err
	}
	return stamp{inode: st.Ino, size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano()}, nil
}

// vouchesAt reports whether any edit after the given moment must alter the
// stamp. An edit in the same tick of the file system's clock would not.
func (s stamp) vouchesAt(moment time.Time) bool {
	tick := 20 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second // a file system that keeps no fractions
	}
	return s.changed < moment.Add(-tick).UnixNano()
}
