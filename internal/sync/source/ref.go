package source

import (
	"fmt"
	"regexp"
	"strings"
)

var commitHash = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

func isFullHash(ref string) bool { return len(ref) == 40 && commitHash.MatchString(ref) }

// refNames lists the full names that a ref may stand for, in git's order of preference.
func refNames(ref string) []string {
	switch {
	case ref == "" || ref == "HEAD":
		return []string{"HEAD"}
	case isFullHash(ref):
		return nil
	case strings.HasPrefix(ref, "refs/"):
		return []string{ref}
	}
	return []string{"refs/" + ref, "refs/tags/" + ref, "refs/heads/" + ref, "refs/remotes/" + ref}
}

// missingRef is a ref that a repository does not have.
type missingRef string

func (ref missingRef) Error() string {
	if ref == "" || ref == "HEAD" {
		return "the repository's default branch has no commits; push one, or set ref to another branch"
	}
	return fmt.Sprintf("the repository has no branch, tag or commit %q; push it or correct the ref", string(ref))
}
