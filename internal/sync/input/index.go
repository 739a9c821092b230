package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxParsedSize is the most YAML that is parsed at once. The parser takes some thirty times as much memory.
const maxParsedSize = 4 << 20

var errNotIndex = errors.New("its index.yaml is not the index of a Helm repository; give the URL that `helm repo add` takes")

// readIndex returns the releases of each chart. It never holds the whole of a large index.
func readIndex(body io.Reader) (map[string][]release, error) {
	reader := bufio.NewReader(body)
	start, _ := reader.Peek(512) // a failure comes again at the next read
	if bytes.HasPrefix(start, []byte("\uFEFF")) {
		start = start[3:]
		_, _ = reader.Discard(3) // they have been read
	}
	read := readYAMLIndex
	if bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte(`{"`)) {
		read = readJSONIndex
	}
	charts, err := read(reader)
	if err != nil {
		return nil, err
	}
	if charts == nil {
		return nil, errNotIndex
	}
	for name, releases := range charts {
		charts[name] = slices.DeleteFunc(releases, func(r release) bool { return r.Version == "" || len(r.URLs) == 0 })
	}
	return charts, nil
}

func readJSONIndex(body io.Reader) (charts map[string][]release, err error) {
	decoder := json.NewDecoder(body)
	err = eachMember(decoder, func(key string) error {
		if key != "entries" {
			return decoder.Decode(new(json.RawMessage))
		}
		charts = map[string][]release{}
		return eachMember(decoder, func(name string) error {
			return eachItem(decoder, '[', func() error {
				var r release
				err := decoder.Decode(&r)
				charts[name] = append(charts[name], r)
				return err
			})
		})
	})
	if err != nil {
		return nil, fmt.Errorf("reading index.yaml: %w", err)
	}
	return charts, nil
}

// eachMember calls read at the value of each member of the JSON object that comes next.
func eachMember(decoder *json.Decoder, read func(key string) error) error {
	return eachItem(decoder, '{', func() error {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		return read(fmt.Sprint(key))
	})
}

// eachItem calls read at each item of the JSON array or object that comes next, which may be null.
func eachItem(decoder *json.Decoder, opening json.Delim, read func() error) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return errNotIndex
	}
	for decoder.More() {
		err = read()
		if err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// readYAMLIndex parses a small index whole, so that it may use all of YAML, and a large one a release at a time.
func readYAMLIndex(body io.Reader) (map[string][]release, error) {
	var start bytes.Buffer
	_, err := start.ReadFrom(io.LimitReader(body, maxParsedSize))
	if err != nil {
		return nil, err
	}
	if start.Len() == maxParsedSize {
		charts, err := scanIndex(io.MultiReader(&start, body))
		if err == nil && charts == nil {
			return nil, errIndexLayout
		}
		return charts, err
	}
	charts, err := scanIndex(bytes.NewReader(start.Bytes()))
	if err == nil && charts != nil {
		return charts, nil
	}
	var whole struct{ Entries map[string][]release }
	if yaml.Unmarshal(start.Bytes(), &whole) != nil {
		return nil, errNotIndex
	}
	return whole.Entries, nil
}

var errIndexLayout = fmt.Errorf("its index.yaml is larger than %d MiB, and not laid out as Helm writes it; have it written by `helm repo index`", maxParsedSize>>20)

// scanIndex follows the indentation of an index in YAML's block style. Of each release it hands
// the parser only the lines of the three fields that are needed, which are a small part of the whole.
func scanIndex(body io.Reader) (charts map[string][]release, err error) {
	var (
		inEntries, wanted        bool
		chart                    string
		nameAt, dashAt, fieldsAt = -1, -1, -1 // the columns of a chart's name, a release's dash and its fields
		fields                   []byte
	)
	endRelease := func() error {
		if len(fields) == 0 {
			return nil
		}
		var r release
		err := yaml.Unmarshal(fields, &r)
		charts[chart], fields = append(charts[chart], r), fields[:0]
		return err
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxParsedSize)
	for err == nil && lines.Scan() {
		line := lines.Bytes()
		text := bytes.TrimLeft(line, " ")
		column := len(line) - len(text)
		switch {
		case len(text) == 0 || text[0] == '#':
			continue
		case column == 0:
			err = endRelease()
			inEntries = string(bytes.TrimSpace(text)) == "entries:"
			if inEntries {
				charts = map[string][]release{}
			}
			continue
		case !inEntries:
			continue
		case startsItem(text) && nameAt >= 0 && (dashAt < 0 || column == dashAt):
			err = endRelease()
			text = bytes.TrimLeft(text[1:], " ")
			dashAt, column = column, len(line)-len(text)
			fieldsAt = column
		case nameAt < 0 || column == nameAt:
			var named map[string][]release // with none, unless they are on this line
			err = errors.Join(endRelease(), yaml.Unmarshal(text, &named))
			for chart = range named {
				charts[chart] = named[chart]
			}
			nameAt, dashAt, fieldsAt = column, -1, -1
			continue
		}
		if fieldsAt < 0 || column < fieldsAt || len(fields) > maxParsedSize {
			err = errIndexLayout
			continue
		}
		if column == fieldsAt && !startsItem(text) {
			key, _, _ := bytes.Cut(text, []byte(":"))
			if len(key) == 0 || bytes.ContainsAny(key[:1], "{[&*<?!") {
				err = errIndexLayout
			}
			key = bytes.Trim(key, `"' `)
			wanted = string(key) == "version" || string(key) == "urls" || string(key) == "digest"
		}
		if wanted {
			fields = append(append(fields, line[fieldsAt:]...), '\n')
		}
	}
	switch {
	case lines.Err() != nil && !errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, lines.Err()
	case err != nil || lines.Err() != nil || endRelease() != nil:
		return nil, errIndexLayout
	}
	return charts, nil
}

// startsItem tells an item of a list from a key that starts with a dash.
func startsItem(text []byte) bool { return string(text) == "-" || bytes.HasPrefix(text, []byte("- ")) }
