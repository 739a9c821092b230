package plan

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/object"
)

// mergeFrom is the number of files or objects from which the same words are said of them all at once.
const mergeFrom = 4

// notices gives the same words about many objects from one place in a file, such as a shared component, as one line.
func notices(title string, all []api.Notice) section {
	type cause struct{ place, words string }
	causeOf := func(notice api.Notice) cause {
		_, words, _ := strings.Cut(notice.Message, ": ")
		return cause{object.Place(notice.File, notice.Line), words}
	}
	objects := map[cause][]string{}
	for _, notice := range all {
		name, _, found := strings.Cut(notice.Message, ": ")
		if found && notice.App != "" && notice.File != "" && !slices.Contains(objects[causeOf(notice)], name) {
			objects[causeOf(notice)] = append(objects[causeOf(notice)], name)
		}
	}
	lines, apps := make([]line, len(all)), make([]string, len(all))
	for i, notice := range all {
		alike := objects[causeOf(notice)]
		if len(alike) >= mergeFrom {
			notice.Message = firstAndCount(alike) + ": " + causeOf(notice).words
		}
		lines[i], apps[i] = line{mark: '!', text: notice.String()}, notice.App
	}
	s := section{title: title}
	s.addGrouped("app", lines, apps)
	return s
}

// addGrouped adds each line with the name of its app, which may be empty. A line that many apps have, as for a broken base or a shared chart, is added once.
func (s *section) addGrouped(noun string, lines []line, apps []string) {
	sharing := map[line][]string{}
	var distinct []line
	for i, l := range lines {
		if apps[i] == "" || sharing[l] == nil {
			distinct = append(distinct, l)
		}
		if apps[i] != "" {
			sharing[l] = append(sharing[l], apps[i])
		}
	}
	for _, l := range distinct {
		if sharing[l] != nil {
			l.text = noun + " " + firstAndCount(slices.Compact(sharing[l])) + ": " + l.text
		}
		s.lines = append(s.lines, l)
	}
}

// firstAndCount reads "web and 2 more".
func firstAndCount(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
