package config

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"syncd/internal/object"
)

// FuzzRead checks that a file is refused at lines that it has, or gives usable
// settings, and the same ones once an editor has added a byte-order mark.
func FuzzRead(f *testing.F) {
	shipped, err := os.ReadFile("../../config.toml")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{string(shipped), oneSource + "helm = {values = ['a']}\n[[source]]\nnme = 1", "drift.ignore = [{field = 'a'}]\n[images.env.a.b]\n[[token]]"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if decoded, _ := decode([]byte(text)); string(decoded) != text {
			return
		}
		c := defaults()
		err := readText(c, text, dir)
		if problems, ok := errors.AsType[object.Problems](err); ok {
			for _, p := range problems {
				if p.Message == "" || p.Line < 1 || p.Line > strings.Count(text, "\n")+1 {
					t.Errorf("misplaced: %#v", p)
				}
			}
			return
		} else if err != nil {
			t.Fatalf("an error without a place: %v", err)
		}
		for _, s := range c.Sources {
			if !sourceName.MatchString(s.Name) || s.URL == "" || s.Interval <= 0 || strings.HasPrefix(s.Path+"/", "../") {
				t.Errorf("unusable: %+v", s)
			}
		}
		if marked := defaults(); readText(marked, "\uFEFF"+text, dir) != nil || !reflect.DeepEqual(c, marked) {
			t.Errorf("got %+v, and with a mark %+v", c, marked)
		}
	})
}

func TestPastedText(t *testing.T) {
	for text, want := range map[string]string{
		"state = 'a'\nlisten =\u00a0':1'\n": "c.toml:2: this line has a no-break space",
		"state = 'a'\rlisten = ':1'\r":      "c.toml:1: a line ends in CR alone",
		"```toml\nstate = 'a'\n```\n":       "c.toml:1: this line is a Markdown code fence",
	} {
		if err := readText(defaults(), text, t.TempDir()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func readText(c *Config, text, dir string) error {
	d, err := parse("c.toml", dir, []byte(text))
	if err != nil {
		return err
	}
	return c.read(section{document: d, offline: true}, false)
}
