package render

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"syncd/internal/gittest"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

const chartYAML = "apiVersion: v2\nname: c\nversion: 1.0.0\n"

func TestKustomizeDownloadsNothingItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	for _, kustomization := range []string{
		`configMapGenerator: [{name: a, files: ["URL#\t"]}]`,
		`configMapGenerator: [{name: a, files: ["key=URL#\n"]}]`,
		`configMapGenerator: [{name: a, files: ["key=URL?token=s3cret"]}]`,
		`patches: [{path: "URL#\tx"}]`,
		`patches: [{path: "URL/%?token=s3cret"}]`,
		`transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: "URL#\t"}']`,
	} {
		got := rendered(t, files{"kustomization.yaml": strings.ReplaceAll(kustomization, "URL", server.URL+"/a")})
		if !strings.Contains(got, "can't be fetched") || strings.Contains(got, "s3cret") {
			t.Errorf("%s: got %s", kustomization, got)
		}
	}
}

func TestDanglingLinkInChart(t *testing.T) {
	given := files{"Chart.yaml": chartYAML, "templates/a.yaml": configMap("a"), "files/app.conf": link + "missing"}
	if got := rendered(t, given); !strings.HasPrefix(got, "files/app.conf:0: the symbolic link leads nowhere") {
		t.Errorf("got %s", got)
	}
	given[".helmignore"] = "app.conf\n"
	if got := rendered(t, given); !strings.Contains(got, `"name":"a"`) {
		t.Errorf("ignored, got %s", got)
	}
}

// loaded returns the files of a source's newest rendering, by path.
func loaded(t *testing.T, s *Source) map[string]manifest.File {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	all, _ := snapshot.Changes(nil)
	list, err := manifest.LoadFor(t.Context(), "", snapshot, all, s.Open, nil)
	if err != nil {
		t.Fatal(err)
	}
	byPath := map[string]manifest.File{}
	for _, file := range list {
		byPath[file.Path] = file
	}
	return byPath
}

func TestKustomizeStartsFromALinksTarget(t *testing.T) {
	for _, path := range []string{"envs/prod", ""} {
		repo := written(t, files{"kustomization.yaml": "resources: [envs/prod]", "envs/prod": link + "../overlays/eu/prod"})
		for _, folder := range []string{"envs", "overlays/eu", "overlays/us"} {
			repo.Write(folder+"/base/kustomization.yaml", "resources: [r.yaml]")
			repo.Write(folder+"/base/r.yaml", configMap("a"))
		}
		repo.Write("overlays/eu/prod/kustomization.yaml", "resources: [../base]")
		repo.Write("overlays/us/prod/kustomization.yaml", "resources: [../base]")
		s := &Source{Files: source.NewDirectory(source.Options{URL: repo.Dir, Path: path})}
		s.Settings.Path = path
		for _, region := range []string{"eu", "us"} {
			repo.Remove("envs/prod")
			repo.Symlink("envs/prod", "../overlays/"+region+"/prod")
			if got := loaded(t, s); len(got) != 1 || len(got["overlays/"+region+"/base/r.yaml"].Manifests) != 1 {
				t.Errorf("path %q, region %s: got %v", path, region, got)
			}
		}
		_ = s.Files.(io.Closer).Close()
	}
	for want, given := range map[string]files{
		"cycle detected": {"kustomization.yaml": "resources: [a]", "a/kustomization.yaml": "resources: [.self]", "a/.self": link + "."},
		"x/base/r.yaml:1: aliases expand": {
			"kustomization.yaml": "resources: [prod]", "prod": link + "x/prod", "x/prod/kustomization.yaml": "resources: [../base]",
			"x/base/kustomization.yaml": "resources: [r.yaml]", "x/base/r.yaml": configMap("a") + "a: &a {<<: *a}",
		},
	} {
		if got := rendered(t, given); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFileEncryptedWholeIsOpaque(t *testing.T) {
	const sealed = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"
	whole := "apiVersion: " + sealed + "\nkind: " + sealed + "\nsops:\n  mac: " + sealed + "\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	for name, given := range map[string]files{
		"s.yaml":           {"kustomization.yaml": "resources: [s.yaml]", "s.yaml": whole},
		"wide.yaml":        {"kustomization.yaml": "resources: [wide.yaml]", "wide.yaml": wide},
		"templates/s.yaml": {"Chart.yaml": chartYAML, "templates/s.yaml": whole},
	} {
		s := &Source{Files: source.NewDirectory(source.Options{URL: written(t, given).Dir}), Open: sops.NewConcealer(), Generated: forgetful{}}
		if file := loaded(t, s)[name]; !file.Opaque || len(file.Warnings) != 1 {
			t.Errorf("%s: got %+v", name, file)
		}
		_ = s.Files.(io.Closer).Close()
	}
}

// slow stands for a busy machine.
type slow struct {
	forgetful
	delay      time.Duration
	renderings int
}

func (s *slow) Get(string) (json.RawMessage, bool) {
	s.renderings++
	time.Sleep(s.delay)
	return nil, false
}

func TestLateChartIsTriedAgain(t *testing.T) {
	repo := gittest.New(t)
	repo.Write("Chart.yaml", chartYAML)
	repo.Write("templates/a.yaml", configMap("a{{ randNumeric 3 }}"))
	repo.Commit("chart")
	synctest.Test(t, func(t *testing.T) {
		machine := &slow{delay: 2 * maxTime}
		s := &Source{Files: source.NewGit(source.Options{URL: repo.Dir}), Git: true, Generated: machine}
		defer s.Files.(io.Closer).Close()
		lateAfter := func(wait time.Duration, renderings int) {
			t.Helper()
			time.Sleep(wait)
			if _, err := s.Snapshot(t.Context()); err == nil || !strings.Contains(err.Error(), "takes longer") || machine.renderings != renderings {
				t.Fatalf("got %v after %d renderings, want %d", err, machine.renderings, renderings)
			}
		}
		lateAfter(0, 1)
		lateAfter(5*time.Second, 1)
		lateAfter(time.Minute, 2)
		lateAfter(time.Minute, 2)
		s.Retry()
		lateAfter(0, 3)
		lateAfter(0, 3)
		machine.delay = 0
		time.Sleep(time.Hour)
		if got := loaded(t, s); len(got["templates/a.yaml"].Manifests) != 1 {
			t.Errorf("got %v", got)
		}
	})
}
