package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"syncd/internal/sync/manifest"
)

// kustomizing serialises builds, since Kustomize keeps its schema in global variables.
var kustomizing sync.Mutex

// mount is where Kustomize sees the source. At / a path that climbs out would silently stay inside.
const mount = "/[source]"

func (b *build) kustomize() error {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	files := &kustomizeFiles{build: b, weights: map[place]weight{}, weighing: map[string]bool{}, manifests: map[string]bool{}, origins: map[string]string{}}
	if _, err := files.weigh(place{b.root, b.root}, weight{}); err != nil {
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
			file = cmp.Or(files.origins[file], file)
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
	weights      map[place]weight  // by folder
	weighing     map[string]bool   // the folders that weigh is within
	origins      map[string]string // each file's actual path, by its listed one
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

// CleanedAbs resolves links, as on a disk: what a linked folder lists starts from the link's target.
func (k *kustomizeFiles) CleanedAbs(given string) (filesys.ConfirmedDir, string, error) {
	if !k.Exists(given) {
		return "", "", fmt.Errorf("%s: %w", given, fs.ErrNotExist)
	}
	name, _ := within(given)
	actual := path.Join(mount, k.tree.Resolve(name))
	if k.IsDir(given) {
		return filesys.ConfirmedDir(actual), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(actual)), path.Base(actual), nil
}

func (k *kustomizeFiles) ReadFile(given string) ([]byte, error) {
	name, ok := within(given)
	if !ok {
		return nil, errors.New(outside(given))
	}
	content, err := k.read(name)
	isKustomization := manifest.IsKustomization(name)
	if err != nil || !isKustomization && !k.manifests[name] {
		return content, err
	}
	screened, err := k.screen(name, content)
	if err != nil || !isKustomization {
		return screened.Text, err
	}
	return k.admit(name, screened.Text)
}
