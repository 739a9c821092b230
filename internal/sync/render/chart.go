package render

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"syncd/internal/sync/manifest"
)

const (
	chartFile = "Chart.yaml"
	// maxChartFiles also ends a walk through links that lead back.
	maxChartFiles = 20_000
)

// loadChart reads the chart at the source's path, with its dependencies.
func (b *build) loadChart() (*chart.Chart, error) {
	c, err := b.loadFolder(b.root)
	if err != nil {
		return nil, err
	}
	return c, b.completeChart(c)
}

// completeChart readies the chart that is to be rendered.
func (b *build) completeChart(c *chart.Chart) error {
	if c.Metadata.Type == "library" {
		return b.refuse(path.Join(b.root, chartFile), 0, "a library chart has no objects; point the source's path at a chart that uses it")
	}
	return b.addDependencies(c, b.root, nil)
}

// loadFolder reads a chart as Helm reads a folder.
func (b *build) loadFolder(folder string) (*chart.Chart, error) {
	files, err := b.chartFiles(folder)
	if err != nil {
		return nil, err
	}
	return b.loadFiles(folder, files)
}

func (b *build) loadFiles(folder string, files []*archive.BufferedFile) (*chart.Chart, error) {
	c, err := loader.LoadFiles(files)
	if err == nil {
		return c, nil
	}
	for _, file := range files { // Helm's error has no field for the file
		if file.Name != "values.yaml" {
			continue
		}
		if _, err := loader.LoadValues(bytes.NewReader(file.Data)); err != nil {
			return nil, b.refuse(path.Join(folder, file.Name), 0, b.scrub(err.Error()))
		}
	}
	return nil, b.refuse(path.Join(folder, chartFile), 0, b.scrub(err.Error()))
}

func (b *build) chartFiles(root string) ([]*archive.BufferedFile, error) {
	rules := ignore.Empty()
	if content, err := b.read(path.Join(root, ignore.HelmIgnore), asData); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(manifest.WithoutMark(content))); err != nil {
			return nil, b.refuse(path.Join(root, ignore.HelmIgnore), 0, err.Error())
		}
	}
	rules.AddDefaults()
	loaded := chartContent{build: b}
	for seen, folders := 0, []string{""}; len(folders) > 0; folders = folders[1:] {
		names, err := b.daemon.List(path.Join(root, folders[0]))
		if err != nil {
			return nil, err
		}
		if seen += len(names); seen > maxChartFiles {
			return nil, b.refuseLargeChart()
		}
		var wanted, fileNames []string
		var stats, reads []fileQuery
		for _, name := range names {
			// A name that is ignored as a file and as a folder is not looked at, since it may be a broken link.
			if name = path.Join(folders[0], name); !rules.Ignore(name, kindOnly{}) || !rules.Ignore(name, kindOnly{folder: true}) {
				wanted, stats = append(wanted, name), append(stats, fileQuery{statFile, path.Join(root, name)})
			}
		}
		b.daemon.prefetch(stats...)
		for _, name := range wanted {
			exists, folder := b.daemon.Stat(path.Join(root, name))
			switch {
			case rules.Ignore(name, kindOnly{folder: folder}):
			case !exists:
				return nil, b.refuse(path.Join(root, name), 0, "the symbolic link leads nowhere; restore its target, remove it or list it in .helmignore")
			case folder:
				folders = append(folders, name)
			default:
				fileNames, reads = append(fileNames, name), append(reads, fileQuery{readFile, path.Join(root, name)})
			}
		}
		b.daemon.prefetch(reads...)
		for _, name := range fileNames {
			content, err := b.daemon.Read(path.Join(root, name))
			if err == nil {
				err = loaded.add(name, path.Join(root, name), content)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return loaded.files, nil
}

var largeChart = fmt.Sprintf("the chart has more than %d files or %d MiB", maxChartFiles, archive.MaxDecompressedChartSize>>20)

func (b *build) refuseLargeChart() error {
	return b.refuse(path.Join(b.root, chartFile), 0, largeChart+"; list what it doesn't need in .helmignore")
}

// inAnyChart is the start of a path in a chart or in one of its dependencies. Helm passes over one whose name starts with _ or a dot.
const inAnyChart = `^(charts/[^/_.][^/]*/)*`

var (
	// chartText matches the files that Helm parses as it loads a chart. Any other is decrypted only when it is used.
	chartText    = regexp.MustCompile(inAnyChart + `((Chart|requirements)\.(yaml|lock)|values\.yaml|values\.schema\.json)$`)
	chartArchive = regexp.MustCompile(inAnyChart + `charts/[^/_.][^/]*\.tgz$`)
)

// unpacked ends the name of the folder that stands for a dependency's archive, which Helm would otherwise try to unpack.
const unpacked = " (unpacked)"

// chartContent gathers the files of a chart.
type chartContent struct {
	*build
	files []*archive.BufferedFile
	size  int64
}

// add takes a file by its name in the chart and its path in the source.
func (c *chartContent) add(name, file string, content []byte) (err error) {
	if c.size += int64(len(content)); c.size > archive.MaxDecompressedChartSize || len(c.files) == maxChartFiles {
		return c.refuseLargeChart()
	}
	switch {
	case chartArchive.MatchString(name):
		return c.unpack(name, file, content)
	case chartText.MatchString(name):
		if content, err = c.actual(file, content, asYAML); err != nil {
			return err
		}
		isPublished := strings.Contains(name, unpacked) || c.daemon.inputOf(file) != "" // so its user can't mend it
		if content = manifest.WithoutMark(content); path.Base(name) == "values.yaml" && !isPublished {
			content, err = c.screen(file, content)
		}
	}
	c.files = append(c.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(content, []byte("\uFEFF"))})
	return err
}

// unpack adds the files of a dependency's archive, so that they are read as those of a folder are.
func (c *chartContent) unpack(name, file string, content []byte) error {
	content, err := c.actual(file, content, asData)
	if err != nil {
		return err
	}
	members, err := c.archiveMembers(file, content, "run `helm dependency build` again")
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := c.add(path.Join(name+unpacked, member.Name), path.Join(file, member.Name), member.Data); err != nil {
			return err
		}
	}
	return nil
}

// archiveMembers returns the files of a chart's archive. Remedy is for one that is damaged.
func (b *build) archiveMembers(file string, content []byte, remedy string) ([]*archive.BufferedFile, error) {
	members, err := archive.LoadArchiveFiles(bytes.NewReader(content))
	switch {
	case len(members) > maxChartFiles, err != nil && strings.Contains(err.Error(), "larger than the maximum size"): // Helm's error has no type
		return nil, b.refuse(file, 0, largeChart+"; use a smaller one")
	case err != nil:
		return nil, b.refuse(file, 0, fmt.Sprintf("this is no archive of a chart (%v); %s", err, remedy))
	}
	return members, nil
}

// kindOnly is all that Helm's ignore rules ask of a file.
type kindOnly struct {
	fs.FileInfo
	folder bool
}

func (k kindOnly) IsDir() bool { return k.folder }
