package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Secret says where a credential is kept. It is read when it is needed, so a
// rotated file takes effect at once, and a command that needs none runs without it.
type Secret struct {
	File string
	Env  string
	// Value is the credential itself, if a pointer has taken it from a Secret.
	Value string
}

// IsSet reports whether the configuration names a place.
func (s Secret) IsSet() bool { return s != Secret{} }

// Read returns the credential without the space around it, or nothing if it is not set.
func (s Secret) Read() (string, error) {
	switch {
	case s.File != "":
		content, err := os.ReadFile(s.File)
		if err != nil {
			return "", err
		}
		if content, err = decode(content); err != nil {
			return "", fmt.Errorf("%s: %w; save it as UTF-8", s.File, err)
		}
		if value := strings.TrimSpace(string(content)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("%s is empty", s.File)
	case s.Env != "":
		if value := strings.TrimSpace(os.Getenv(s.Env)); value != "" {
			return value, nil
		}
		// The name is not repeated, in case it is the credential itself.
		return "", errors.New("the variable is not set in syncd's environment")
	}
	return s.Value, nil
}

// secret checks the values of the keys NAME_file and NAME_env.
func (t section) secret(name, file, env string) Secret {
	s := Secret{File: file, Env: env}
	t.file(name+"_file", &s.File)
	key := name + "_file"
	if s.File == "" {
		key = name + "_env"
	}
	if s.File != "" && s.Env != "" {
		t.refuse(name+"_env", "can't be set beside %s_file; keep one of the two", name)
	} else if _, err := s.Read(); err != nil && !t.offline {
		t.refuse(key, "%v", err)
	}
	return s
}

// file makes a path absolute, unless it is empty, and refuses it if there is no such file.
func (t section) file(key string, name *string) {
	if *name != "" {
		*name = t.existing(key, *name)
	}
}

func (t section) existing(key, name string) string {
	name = absolute(t.dir, name)
	// The path is not repeated, in case it is the credential itself.
	if _, err := os.Stat(name); err != nil && !t.offline {
		t.refuse(key, "the file can't be read (%v); give its path, from the folder of this file", errors.Unwrap(err))
	}
	return name
}
