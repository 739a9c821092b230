package render

import (
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

var (
	wrongType     = regexp.MustCompile(`^.*json: cannot unmarshal (\w+) into Go struct field \w*\.(\S+) of type (\S+)$`)
	malformedFile = regexp.MustCompile(`MalformedYAMLError: (.*) in File: (\S+)`)
	accumulating  = regexp.MustCompile(`accumulating resources from '([^']+)': `)
	configDump    = regexp.MustCompile("(?s) with config: `.*`")
	// wrappers are the steps of the descent, which Kustomize recounts before each cause.
	wrappers = regexp.MustCompile(`accumulating (resources|components): |accumulateDirectory: "|accumulation err='.*? is a folder': |accumulation err='|recursed (accumulation|merging) (of|from) path '[^']*': |': must build at directory.*|couldn't make target for path '[^']*': `)
)

// explain places a failure in the file that it names, or else in the innermost kustomization that it passed through.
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
	if match := malformedFile.FindStringSubmatch(message); match != nil {
		// The line counts from the start of its document, which may not be the file's first.
		return k.refuse(path.Join(path.Dir(file), strings.TrimRight(match[2], `'"`)), 0, "not valid YAML: "+k.scrub(strings.TrimPrefix(match[1], "yaml: ")))
	}
	if match := accumulating.FindStringSubmatchIndex(message); match != nil {
		file, message = path.Join(path.Dir(file), message[match[2]:match[3]]), message[match[1]:]
	}
	return k.refuse(file, 0, "Kustomize: "+k.scrub(strings.TrimSuffix(configDump.ReplaceAllString(message, ""), `'"`)))
}

// explainUnreadable words why a kustomization's text did not fit Kustomize's types.
func (k *kustomizeFiles) explainUnreadable(err error) string {
	return k.scrub(wrongType.ReplaceAllString(err.Error(), "$2: a $1 is given where Kustomize takes $3; check its quotes and its indentation"))
}
