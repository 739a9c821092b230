package source

import "regexp"

// LFSPointer is why a file that IsLFSPointer can't be used.
const LFSPointer = "this is a Git LFS pointer, and syncd does not fetch LFS content; commit the file itself"

// Git LFS still reads the two addresses that it had before its first release.
var pointerStart = regexp.MustCompile(`^(\x{FEFF})?version (https://(git-lfs|hawser)\.github\.com/spec/|http://git-media\.io/v/)`)

// IsLFSPointer reports whether a file is what Git LFS commits in place of the content.
func IsLFSPointer(content []byte) bool { return pointerStart.Match(content[:min(len(content), 100)]) }
