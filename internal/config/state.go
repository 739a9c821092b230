package config

import (
	"fmt"
	"os"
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
	file := struct {
		State string `toml:"state"`
	}{defaults().State}
	d, err := openFile(flags.Config, workDir)
	if d == nil {
		return absolute(workDir, file.State), err
	}
	if _, err := decodeInto(d, &file); err != nil {
		return "", err
	}
	folder := section{document: d}.stateFolder(file.State)
	return folder, d.err()
}

func (t section) stateFolder(name string) string {
	if name == "" {
		t.refuse("state", "is empty; name a folder, such as \".syncd\"")
	}
	return absolute(t.dir, name)
}
