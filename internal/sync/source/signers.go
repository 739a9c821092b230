package source

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"
)

const (
	pgpKeyStart = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpKeyEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
	// sshNamespace is what git signs under, so that no signature made for another purpose passes.
	sshNamespace = "git"
)

// signers are the keys that may sign a commit.
type signers struct {
	ssh []sshSigner
	pgp openpgp.EntityList
}

// sshSigner is a line of an allowed_signers or authorized_keys file.
type sshSigner struct {
	key         ssh.PublicKey
	signs       bool      // false for a CA, and for a key that is kept to other namespaces
	from, until time.Time // zero is no bound
}

func readSigners(files []string) (s signers, err error) {
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return s, fmt.Errorf("reading signed_by: %w", err)
		}
		if line, err := s.add(string(content)); err != nil {
			return s, fmt.Errorf("signed_by: %s:%d: %w", file, line, err)
		}
	}
	return s, nil
}

// add takes the keys of one file, or returns the line at fault. No error quotes
// a line, in case the file is a private key.
func (s *signers) add(content string) (int, error) {
	lines := strings.Split(strings.TrimPrefix(content, "\uFEFF"), "\n")
	for i := 0; i < len(lines); i++ {
		switch line := strings.TrimSpace(lines[i]); {
		case line == "" || line[0] == '#':
		case line == pgpKeyStart:
			start := i
			for i < len(lines)-1 && strings.TrimSpace(lines[i]) != pgpKeyEnd {
				i++
			}
			keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(strings.Join(lines[start:i+1], "\n")))
			if err != nil {
				return start + 1, fmt.Errorf("the PGP key can't be read (%w); export it again with gpg --export --armor", err)
			}
			s.pgp = append(s.pgp, keys...)
		case strings.HasPrefix(line, "-----BEGIN") && strings.Contains(line, "PRIVATE KEY"):
			return i + 1, errors.New("this is a private key; list its public key instead")
		default:
			signer, err := parseSSHSigner(line)
			if err != nil {
				return i + 1, err
			}
			s.ssh = append(s.ssh, signer)
		}
	}
	return 0, nil
}

func parseSSHSigner(line string) (sshSigner, error) {
	// The parser allows one field before the key; allowed_signers may have two, principals and options.
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if gap := strings.IndexAny(line, " \t"); err != nil && gap > 0 {
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[gap:]))
	}
	if err != nil {
		return sshSigner{}, errors.New("not a public key; give a line of an SSH .pub or allowed_signers file, or the output of gpg --export --armor")
	}
	signer := sshSigner{key: key, signs: true}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "cert-authority":
			signer.signs = false
		case "namespaces":
			signer.signs = signer.signs && admitsGit(value)
		case "valid-after":
			signer.from, err = parseSSHTime(value)
		case "valid-before":
			signer.until, err = parseSSHTime(value)
		}
		if err != nil {
			return signer, fmt.Errorf("%s is not a time; write YYYYMMDD or YYYYMMDDHHMM[SS], with a Z after it for UTC", name)
		}
	}
	return signer, nil
}

// admitsGit matches git's namespace against a list of patterns, where one with a ! excludes.
func admitsGit(patterns string) (admitted bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if matches, _ := path.Match(pattern, sshNamespace); matches && excludes {
			return false
		} else if matches {
			admitted = true
		}
	}
	return admitted
}

func parseSSHTime(text string) (time.Time, error) {
	const layout = "20060102150405"
	zone := time.Local
	if digits, ok := strings.CutSuffix(text, "Z"); ok {
		text, zone = digits, time.UTC
	}
	if len(text) == len("YYYYMMDD") || len(text) == len("YYYYMMDDHHMM") {
		return time.ParseInLocation(layout[:len(text)], text, zone)
	}
	return time.ParseInLocation(layout, text, zone)
}

// validAt takes the time of the check, not the commit's, which its signer chooses.
func (s sshSigner) validAt(now time.Time) bool {
	return !now.Before(s.from) && (s.until.IsZero() || !now.After(s.until))
}
