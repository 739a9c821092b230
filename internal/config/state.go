package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// StateFolder returns the state folder that Load would choose. It reads no other
// setting, so it needs neither a source nor the named tokens.
func StateFolder(flags Flags) (string, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the working folder: %w", err)
	}
	if flags.State != "" {
		return absolute(workDir, flags.State), nil
	}
	folder, name := defaults().State, cmp.Or(flags.Config, "config.toml")
	content, err := os.ReadFile(name)
	if flags.Config == "" && errors.Is(err, fs.ErrNotExist) {
		return absolute(workDir, folder), nil
	} else if err != nil {
		return "", fmt.Errorf("reading the configuration: %w", err)
	}
	root, err := parse(name, content)
	if err != nil {
		return "", err
	}
	if root.text("state", &folder); len(root.problems) > 0 {
		return "", root.problems
	}
	return absolute(filepath.Dir(absolute(workDir, name)), folder), nil
}
