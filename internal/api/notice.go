package api

import (
	"slices"

	"syncd/internal/object"
)

// Notice is an error or a warning. Message names the object and the field too.
type Notice struct {
	App     string `json:"app,omitempty"` // set in a list of several apps
	File    string `json:"file"`
	Line    int    `json:"line"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (n Notice) String() string {
	return object.Problem{File: n.File, Line: n.Line, Message: n.Message}.Error()
}

// Distinct leaves out what an earlier notice says of the same file, as each release of one chart does.
func Distinct(notices []Notice) []Notice {
	seen := map[Notice]bool{}
	return slices.DeleteFunc(slices.Clone(notices), func(n Notice) bool {
		if n.File != "" {
			n.App = ""
		}
		repeated := seen[n]
		seen[n] = true
		return repeated
	})
}

// Notices gives problems the form in which they are reported.
func Notices(problems object.Problems) []Notice {
	notices := make([]Notice, len(problems))
	for i, p := range problems {
		notices[i] = Notice{File: p.File, Line: p.Line, Field: p.Field}
		p.File = ""
		notices[i].Message = p.Error()
	}
	return notices
}
