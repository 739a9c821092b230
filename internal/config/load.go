package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Flags is the command line. An empty field was not given.
type Flags struct {
	Source     string
	Config     string
	Ref        string
	Chart      string
	Helm       Helm // only Release, Namespace and Values
	Path       string
	Apps       []string
	Aliases    []string
	Follow     *bool // nil unless it is given
	State      string
	Listen     string
	KubeListen string
}

var errNoSource = errors.New(`nothing to sync. Name a directory or a git repository:

  syncd run ./manifests
  syncd run https://example.com/team/deploy.git --ref main

or add a source to config.toml:

  [[source]]
  url = "./manifests"`)

// Load reads the configuration file, if there is one, and lays the flags over
// it. The faults of a file come together, as object.Problems.
func Load(flags Flags) (*Config, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working folder: %w", err)
	}
	c, err := readFile(flags, workDir, false)
	if err != nil {
		return nil, err
	}
	if err := c.apply(flags, workDir); err != nil {
		return nil, err
	}
	return c, nil
}

// readFile returns the defaults with the configuration file, if there is one, laid over them. Offline, it asks for no credential.
func readFile(flags Flags, workDir string, offline bool) (*Config, error) {
	c := defaults()
	d, err := openFile(flags.Config, workDir)
	if d == nil {
		return c, err
	}
	c.File = absolute(workDir, d.name)
	return c, c.read(section{document: d, offline: offline}, flags.Source != "")
}

// openFile parses the named file, or else config.toml. It returns nil if that is absent.
func openFile(named, workDir string) (*document, error) {
	name := cmp.Or(named, "config.toml")
	content, err := os.ReadFile(name)
	switch {
	case err == nil:
		return parse(name, filepath.Dir(absolute(workDir, name)), content)
	case named != "" || !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	return nil, nil
}

func (c *Config) apply(flags Flags, workDir string) (err error) {
	c.State = absolute(workDir, cmp.Or(flags.State, c.State))
	// The file's addresses were checked as it was read, so a fault here is a flag's.
	if c.Listen, err = address(cmp.Or(flags.Listen, c.Listen)); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if c.KubeListen, err = address(cmp.Or(flags.KubeListen, c.KubeListen)); err != nil {
		return fmt.Errorf("--kube-listen: %w", err)
	}
	if flags.Source != "" {
		source := defaultSource()
		source.URL = location(workDir, flags.Source)
		c.Sources = []Source{source}
	}
	switch {
	case len(c.Sources) == 0:
		return errNoSource
	case flags.Ref+flags.Path+flags.Chart+flags.Helm.Release+flags.Helm.Namespace == "" && len(flags.Apps)+len(flags.Aliases)+len(flags.Helm.Values) == 0 && flags.Follow == nil && flags.Source == "":
		return nil
	case len(c.Sources) > 1:
		return fmt.Errorf("--ref, --path and --apps apply to one source, as the flags for a chart do, and %s has %d; set them there, or name a SOURCE", c.File, len(c.Sources))
	}
	source := &c.Sources[0]
	source.Ref = cmp.Or(flags.Ref, source.Ref)
	if source.Path, err = subPath(cmp.Or(flags.Path, source.Path)); err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	if len(flags.Apps) > 0 {
		if source.Apps, err = appGlobs(flags.Apps); err != nil {
			return fmt.Errorf("--apps: %w", err)
		}
	}
	source.Follow, source.Aliases = cmp.Or(flags.Follow, source.Follow), append(source.Aliases, flags.Aliases...)
	source.Chart = cmp.Or(flags.Chart, source.Chart)
	source.Helm.Release, source.Helm.Namespace = cmp.Or(flags.Helm.Release, source.Helm.Release), cmp.Or(flags.Helm.Namespace, source.Helm.Namespace)
	source.addValues(workDir, flags.Helm.Values)
	key, err := source.checkFetched()
	if err != nil {
		return fmt.Errorf("--%s: %w", key, err)
	}
	return nil
}
