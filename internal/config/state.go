package config

import (
	"fmt"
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
	c := defaults()
	root, err := openFile(flags.Config)
	if root == nil {
		return absolute(workDir, c.State), err
	}
	if c.readState(root, filepath.Dir(absolute(workDir, root.name))); len(root.problems) > 0 {
		return "", root.problems
	}
	return c.State, nil
}

func (c *Config) readState(root *table, dir string) {
	if root.text("state", &c.State); c.State == "" {
		root.refuse("state", "is empty; name a folder, such as \".syncd\"")
	}
	c.State = absolute(dir, c.State)
}
