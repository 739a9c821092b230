package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var chartName = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*$`)

// checkFetched returns the key that doesn't fit a source which is a chart or an OCI artifact, and why.
func (s *Source) checkFetched() (key string, err error) {
	isOCI, isHTTPS := strings.HasPrefix(s.URL, "oci://"), strings.HasPrefix(s.URL, "https://")
	switch {
	case s.Chart == "" && !isOCI:
	case len(s.SignedBy) > 0:
		return "signed_by", errors.New("checks git commits, and syncd checks no signature of a chart or an artifact; remove it, and pin ref to a version or a digest that you have verified")
	case s.Remote.SSHKeyFile != "":
		return "ssh_key_file", errors.New("is only for a git source; use token_file or token_env")
	case s.Remote.KnownHostsFile != "":
		return "known_hosts_file", errors.New("is only for a git source; use ca_file")
	case s.Remote.CAFile != "" && !isOCI && !isHTTPS:
		return "ca_file", errors.New("is only for an https:// or oci:// url; remove it, or change the url")
	case s.Chart == "":
	case !isOCI && !isHTTPS && !strings.HasPrefix(s.URL, "http://"):
		return "chart", errors.New("needs the https:// or oci:// URL of a Helm repository; for a chart in git or in a folder, give its folder as the path")
	case !chartName.MatchString(s.Chart):
		return "chart", fmt.Errorf("%q can't name a chart; write its name alone, and its version as the ref", s.Chart)
	case s.Path != "":
		return "path", errors.New("can't be combined with a chart, which is rendered whole; remove it")
	case len(s.Apps) > 0:
		return "apps", errors.New("can't be combined with a chart, which is one app; remove it")
	case len(s.Exclude) > 0:
		return "exclude", errors.New("can't be combined with a chart, which is rendered whole; switch templates off in its values")
	}
	return "", nil
}

// addValues appends values files. Those of a fetched chart lie on this machine, and are named from a folder.
func (s *Source) addValues(folder string, files []string) {
	for _, file := range files {
		if s.Chart != "" {
			file = absolute(folder, file)
		}
		s.Helm.Values = append(s.Helm.Values, file)
	}
}
