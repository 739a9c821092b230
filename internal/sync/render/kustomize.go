package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"
)

// kustomizing serialises builds, since Kustomize keeps its schema in global variables.
var kustomizing sync.Mutex

// mount is where Kustomize sees the source. At / a path that climbs out would silently stay inside.
const mount = "/[source]"

func (b *build) kustomize() error {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	files := &kustomizeFiles{build: b, weights: map[string]weight{}, manifests: map[string]bool{}}
	if _, err := files.weigh(b.root, weight{}); err != nil {
		return err
	}
	defer func() {
		if files.customSchema {
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // the file system ends where the source does
	built, err := krusty.MakeKustomizer(options).Run(files, path.Join(mount, b.root))
	if err != nil {
		return files.explain(err)
	}
	outputs := map[string][]string{}
	for _, resource := range built.Resources() {
		file := files.top
		if origin, _ := resource.GetOrigin(); origin != nil { // without one, it is the kustomization's
			file = path.Join(b.root, cmp.Or(origin.Path, origin.ConfiguredIn))
		}
		if !files.wantsOrigins {
			if err := resource.SetOrigin(nil); err != nil {
				return files.explain(err)
			}
		}
		text, err := resource.MarshalJSON()
		if err != nil {
			return b.refuse(file, 0, fmt.Sprintf("%s %s has a key twice, or one that is not text; remove or quote it", resource.GetKind(), resource.GetName()))
		}
		outputs[file] = append(outputs[file], string(text))
	}
	for file, objects := range outputs {
		b.files[file] = strings.Join(objects, "\n")
	}
	return nil
}

// kustomizeFiles is the source as Kustomize's file system. A build calls only the methods below.
type kustomizeFiles struct {
	filesys.FileSystem
	*build
	top          string // the kustomization at the source's path
	wantsOrigins bool
	customSchema bool
	weights      map[string]weight // by folder
	manifests    map[string]bool   // the files that hold resources or patches, as opposed to a generator's data
}

func within(name string) (string, bool) {
	rest, ok := strings.CutPrefix(path.Clean(name)+"/", mount+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

func (k *kustomizeFiles) stat(name string) (exists, folder bool) {
	if name, ok := within(name); ok {
		return k.tree.Stat(name)
	}
	return false, false
}

func (k *kustomizeFiles) Exists(name string) bool {
	exists, _ := k.stat(name)
	return exists
}

func (k *kustomizeFiles) IsDir(name string) bool {
	_, folder := k.stat(name)
	return folder
}

func (k *kustomizeFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	switch exists, folder := k.stat(name); {
	case !exists:
		return "", "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case folder:
		return filesys.ConfirmedDir(path.Clean(name)), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}

func (k *kustomizeFiles) ReadFile(given string) ([]byte, error) {
	name, ok := within(given)
	if !ok {
		return nil, errors.New(outside(given))
	}
	content, err := k.read(name)
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
	if err != nil || !isKustomization && !k.manifests[name] {
		return content, err
	}
	screened, err := k.screen(name, content)
	if err != nil || !isKustomization {
		return screened.Text, err
	}
	var kustomization types.Kustomization
	if err := cmp.Or(kustomization.Unmarshal(screened.Text), kustomization.CheckEmpty()); err != nil {
		return nil, k.stop(k.refuse(name, 0, k.scrub(wrongType.ReplaceAllString(err.Error(), "$2: a $1 is given where Kustomize takes $3; check its quotes and its indentation"))))
	}
	if strings.Contains(kustomization.Namespace, ",") { // Kustomize panics
		return nil, k.stop(k.refuse(name, 0, "namespace: holds a comma; name one namespace"))
	}
	for _, generator := range kustomization.SecretGenerator {
		k.secrets = append(k.secrets, []byte(strings.Join(generator.LiteralSources, "\n")))
		for _, file := range slices.Concat(generator.EnvSources, generator.FileSources, []string{generator.EnvSource}) {
			k.secretFiles[path.Join(path.Dir(name), file[strings.Index(file, "=")+1:])] = true
		}
	}
	k.customSchema = k.customSchema || len(kustomization.OpenAPI) > 0
	if reason := k.confine(path.Dir(name), &kustomization); reason != "" {
		return nil, k.stop(k.refuse(name, 0, reason))
	}
	if k.top == "" {
		// Origins give each object its file.
		k.top, k.wantsOrigins = name, slices.Contains(kustomization.BuildMetadata, types.OriginAnnotations)
		kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	}
	// Kustomize prints a warning, outside the log, for each deprecated field that is not respelled.
	kustomization.FixKustomization()
	if faults := kustomization.EnforceFields(); faults != nil {
		return nil, k.stop(k.refuse(name, 0, strings.Join(faults, "; ")))
	}
	//nolint:staticcheck // it is deprecated, which is why it is respelled
	if kustomization.CommonLabels != nil {
		kustomization.Labels = append(kustomization.Labels, types.Label{Pairs: kustomization.CommonLabels, IncludeSelectors: true})
		kustomization.CommonLabels = nil
	}
	return yaml.Marshal(kustomization)
}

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
