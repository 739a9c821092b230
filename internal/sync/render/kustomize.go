package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
)

// mount is where Kustomize sees the source. At / a path that climbs out would silently stay inside.
const mount = "/[source]"

// built is one object of Kustomize's output.
type built struct{ file, json string }

// originKey is the annotation in which Kustomize says where an object came from.
const originKey = "config.kubernetes.io/origin"

func (b *build) kustomize() error {
	objects, err := b.kustomizeObjects()
	b.keep(objects)
	return err
}

func (b *build) kustomizeObjects() ([]built, error) {
	objects, err := b.runKustomize(true)
	if err != nil {
		return nil, err
	}
	// A replacement or a patch may have copied the annotation that syncd asked for. Only a build without it is exact.
	if slices.ContainsFunc(objects, func(o built) bool { return strings.Contains(o.json, originKey) }) {
		exact, err := b.runKustomize(false)
		if err != nil {
			return nil, err
		}
		for i := 0; len(exact) == len(objects) && i < len(exact); i++ {
			exact[i].file = objects[i].file
		}
		objects = exact
	}
	return objects, nil
}

// keep makes some objects the build's files.
func (b *build) keep(objects []built) {
	outputs := map[string][]string{}
	for _, o := range objects {
		outputs[o.file] = append(outputs[o.file], o.json)
	}
	for file, texts := range outputs {
		b.files[file] = strings.Join(texts, "\n")
	}
}

func (b *build) runKustomize(addOrigins bool) (objects []built, err error) {
	files := &kustomizeFiles{
		build: b, addOrigins: addOrigins,
		manifests: map[string]bool{}, origins: map[string]string{}, spellings: map[string][]string{}, made: map[string][]byte{},
		inflated: map[string]inflatedTemplate{},
	}
	folder := path.Clean(b.daemon.Resolve(b.root))
	b.daemon.prefetch(kustomizationsIn(folder)...)
	files.spellings[folder] = []string{b.root}
	defer func() {
		if files.customSchema { // Kustomize keeps it in a global variable, where the worker's next task would find it
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // the file system ends where the source does
	resources, err := krusty.MakeKustomizer(options).Run(files, path.Join(mount, b.root))
	if err != nil {
		return nil, files.explain(err)
	}
	for _, resource := range resources.Resources() {
		file := files.top
		origin, _ := resource.GetOrigin() // without one, it is the kustomization's
		if origin != nil {
			file = path.Join(b.root, cmp.Or(origin.Path, origin.ConfiguredIn))
			file = cmp.Or(files.origins[file], file)
		}
		err = resource.SetOrigin(files.originToKeep(origin, file))
		if err != nil {
			return nil, files.explain(err)
		}
		file = cmp.Or(files.inflated[file].template, file)
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, b.refuse(file, 0, fmt.Sprintf("%s %s has a key twice, or one that is not text; remove or quote it", resource.GetKind(), resource.GetName()))
		}
		objects = append(objects, built{file, string(text)})
	}
	return objects, nil
}

// originToKeep returns an object's origin as Kustomize would give it had it fetched the file, or nil unless the kustomization asks for origins.
func (k *kustomizeFiles) originToKeep(origin *resource.Origin, file string) *resource.Origin {
	if !k.wantsOrigins || origin == nil {
		return nil
	}
	if from, ok := k.inflated[file]; ok {
		file, origin.ConfiguredIn, origin.Path = from.kustomization, path.Join(path.Dir(origin.Path), path.Base(from.kustomization)), ""
		origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, "HelmChartInflationGenerator"
	}
	top, inside := splitInputPath(file)
	switch pin := k.daemon.fetched[top]; {
	case pin.Kind == input.File:
		origin.Path = pin.URL
	case pin.Kind == input.Git && origin.Path != "":
		origin.Repo, origin.Ref, origin.Path = pin.URL, pin.Version, inside
	case pin.Kind == input.Git:
		origin.Repo, origin.Ref, origin.ConfiguredIn = pin.URL, pin.Version, inside
	}
	return origin
}

// kustomizeFiles is the source as Kustomize's file system. A build calls only the methods below.
type kustomizeFiles struct {
	filesys.FileSystem
	*build
	top          string // the kustomization at the source's path
	addOrigins   bool   // to learn each object's file
	wantsOrigins bool   // the kustomization itself asks for them
	customSchema bool
	manifests    map[string]bool // the files that hold resources or patches, as opposed to a generator's data
	// made has what Kustomize is to read in place of a file, or beside the files.
	made     map[string][]byte
	inflated map[string]inflatedTemplate // those of them that are a chart's output
	visits   []visit

	// Kustomize reads a path with its folder's links resolved, but gives as an object's origin the entries that led to it, joined as text.
	origins   map[string]string   // the path that is read, by the joined one
	spellings map[string][]string // the joined paths of each folder
}

func within(name string) (string, bool) {
	rest, ok := strings.CutPrefix(path.Clean(name)+"/", mount+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

func (k *kustomizeFiles) stat(name string) (exists, folder bool) {
	if name, ok := within(name); ok {
		return k.daemon.Stat(name)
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
	actual := path.Join(mount, k.daemon.Resolve(name))
	if k.IsDir(given) {
		return filesys.ConfirmedDir(actual), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(actual)), path.Base(actual), nil
}

func (k *kustomizeFiles) ReadFile(given string) ([]byte, error) {
	name, ok := within(given)
	if !ok {
		return nil, errors.New(k.outside("", given))
	}
	if content, isMade := k.made[name]; isMade {
		return content, nil
	}
	if k.fluxTop != nil && name == k.fluxTop.name {
		return k.checkKustomization(name, k.fluxTop.text)
	}
	isKustomization := manifest.IsKustomization(name)
	if !isKustomization && !k.manifests[name] {
		return k.read(name, asData)
	}
	content, err := k.read(name, asYAML)
	if err != nil {
		return nil, err
	}
	screened, err := k.screen(name, content)
	if err != nil || !isKustomization {
		return screened, err
	}
	return k.checkKustomization(name, screened)
}
