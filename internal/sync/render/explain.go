package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

var (
	accumulating = regexp.MustCompile(`accumulating resources from '([^']+)': `)
	configDump   = regexp.MustCompile("(?s) with config: `.*`")
	// wrappers match what Kustomize puts before an error for each base that it went through.
	wrappers = regexp.MustCompile(`accumulating (resources|components): |accumulateDirectory: "|accumulation err='.*? is a folder': |accumulation err='|recursed (accumulation|merging) (of|from) path '[^']*': |': must build at directory.*|couldn't make target for path '[^']*': `)
)

// explain places a failure in the file that it names, or else in the innermost kustomization that it passed through.
// It has to read the text: Kustomize joins its errors as strings, and their types are internal to it.
func (k *kustomizeFiles) explain(err error) error {
	message, file := err.Error(), k.top
	if at := strings.LastIndex(message, "recursed accumulation of path '"); at >= 0 {
		folder, _, _ := strings.Cut(message[at:][strings.Index(message[at:], "'")+1:], "'")
		for _, name := range konfig.RecognizedKustomizationFileNames() {
			if k.Exists(path.Join(folder, name)) {
				file, _ = within(path.Join(folder, name))
			}
		}
	}
	message = strings.ReplaceAll(wrappers.ReplaceAllString(message, ""), mount+"/", "")
	if match := accumulating.FindStringSubmatchIndex(message); match != nil {
		file, message = path.Join(path.Dir(file), message[match[2]:match[3]]), message[match[1]:]
	}
	file = cmp.Or(k.inflated[file].template, file)
	return k.refuse(file, 0, "Kustomize: "+k.scrub(strings.TrimSuffix(configDump.ReplaceAllString(message, ""), `'"`)))
}

// explainUnreadable words why a kustomization's text did not fit Kustomize's types.
func (b *build) explainUnreadable(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		given, _, _ := strings.Cut(wrong.Value, " ") // a number's digits follow
		return fmt.Sprintf("%s: a %s is given where Kustomize takes %s; check its quotes and its indentation", wrong.Field, given, wrong.Type)
	}
	return b.scrub(err.Error())
}
