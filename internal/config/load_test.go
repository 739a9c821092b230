package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const oneSource = "[[source]]\nurl = \"repo\"\n"

// enter makes a working folder that holds the given files.
func enter(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustLoad(t *testing.T, flags Flags) *Config {
	t.Helper()
	c, err := Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestShippedConfiguration(t *testing.T) {
	c := mustLoad(t, Flags{Config: "../../config.toml"})
	root, _ := filepath.Abs("../..")
	if c.Sources[0].URL != filepath.Join(root, "examples/repo") || c.Images.Env["localhost/sleep:v1"]["TIME"] != "60" {
		t.Errorf("got %+v", c)
	}
}

func TestDeployedConfigurations(t *testing.T) {
	for mode, observe := range map[string]bool{"apply": false, "observe": true} {
		t.Run(mode, func(t *testing.T) {
			manifests, err := os.ReadFile("../../deploy/" + mode + ".yaml")
			if err != nil {
				t.Fatal(err)
			}
			_, content, _ := strings.Cut(string(manifests), "config.toml: |\n")
			enter(t, map[string]string{"config.toml": content})
			if got := mustLoad(t, Flags{}).Target; got != (Target{Kind: "kubernetes", Runtime: "none", Observe: observe}) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestEverySetting(t *testing.T) {
	t.Setenv("CI_TOKEN", "two")
	dir := enter(t, map[string]string{"etc/token": "one\n", "etc/syncd.toml": `
listen = ":80"
kube_listen = "[::1]:0"
state = "var"
token = [{name = "a", file = "token"}, {name = "b", env = "CI_TOKEN"}, {name = "c", value = "three", access = "read"}]
[[source]]
url = "../repo"
exclude = []
[[source]]
name = "prod"
url = "git@example.com:team/deploy.git"
ref = "main"
path = "./apps/prod/"
interval = "1m"
timeout = "10s"
exclude = ["docs/**"]
apps = ["./teams/*/", "base"]
after = ["default"]
wait_timeout = "1h"
[target]
kind = "kubernetes"
kubeconfig = "kube/config"
context = "prod"
mode = "observe"
[drift]
hold = "never"
[[drift.ignore]]
kind = "Deployment"
field = "spec.replicas"
[override]
ttl = "2h"
[prune]
max_objects = 0
max_fraction = 1
[history]
limit = 7
[images]
lookup = false
env."a.b/c:1" = {lower = "x"}
`})
	want := &Config{
		File: dir + "/etc/syncd.toml", Listen: ":80", KubeListen: "[::1]:0", State: dir + "/etc/var",
		Sources: []Source{
			{Name: "default", URL: dir + "/repo", Interval: 5 * time.Second, Timeout: 2 * time.Minute, WaitTimeout: 10 * time.Minute},
			{Name: "prod", URL: "git@example.com:team/deploy.git", Ref: "main", Path: "apps/prod", Interval: time.Minute, Exclude: []string{"docs/**"}, Timeout: 10 * time.Second,
				Apps: []string{"teams/*", "base"}, After: []string{"default"}, WaitTimeout: time.Hour},
		},
		Target:   Target{"kubernetes", "none", dir + "/etc/kube/config", "prod", true},
		Podman:   Podman{Address: "127.0.0.1", HTTPPort: 80, HTTPSPort: 443},
		Drift:    Drift{Hold{Never: true}, []Ignore{{Kind: "Deployment", Field: "spec.replicas"}}},
		Override: Override{2 * time.Hour}, Prune: Prune{0, 1}, History: History{7},
		Images: Images{Env: map[string]map[string]string{"a.b/c:1": {"lower": "x"}}},
		Tokens: []Token{{"a", "one", false}, {"b", "two", false}, {"c", "three", true}},
	}
	if got := mustLoad(t, Flags{Config: "etc/syncd.toml"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestClusterDefaults(t *testing.T) {
	enter(t, map[string]string{"config.toml": oneSource + "[target]\nkind = \"kubernetes\"\nkubeconfig = \"\""})
	if got := mustLoad(t, Flags{}).Target; got != (Target{Kind: "kubernetes", Runtime: "none"}) {
		t.Errorf("got %+v", got)
	}
}

func TestFlagsWin(t *testing.T) {
	dir := enter(t, map[string]string{"etc/c.toml": "listen = \":80\"\n" + oneSource + "name = \"x\"\npath = \"a\"\n"})
	c := mustLoad(t, Flags{Config: "etc/c.toml", Ref: "v1", Apps: []string{"b/*/"}, State: "s", Listen: ":81"})
	if s := c.Sources[0]; s.Name != "x" || s.Ref != "v1" || s.Path != "a" || !reflect.DeepEqual(s.Apps, []string{"b/*"}) || c.State != dir+"/s" || c.Listen != ":81" {
		t.Errorf("got %+v", c)
	}
	for given, want := range map[string]string{"here": dir + "/here", "./a:b": dir + "/a:b", "file:///r": "file:///r"} {
		c = mustLoad(t, Flags{Config: "etc/c.toml", Source: given})
		if s := c.Sources[0]; len(c.Sources) != 1 || s.Name != "default" || s.URL != want || s.Path != "" {
			t.Errorf("%s gave %+v", given, c.Sources)
		}
	}
	if c = mustLoad(t, Flags{Source: "."}); c.File != "" || c.State != dir+"/.syncd" || c.Prune != (Prune{10, 0.5}) || !c.Images.Lookup {
		t.Errorf("without a file: %+v", c)
	}
}

func TestAReplacedSourceNeedsNoCredentials(t *testing.T) {
	enter(t, map[string]string{"config.toml": oneSource + `token_env = "SYNCD_TEST_UNSET"`})
	if _, err := Load(Flags{}); err == nil {
		t.Error("a source without its token was taken")
	}
	mustLoad(t, Flags{Source: "scratch"})
}

func TestAnEmptyListOfEventsIsNone(t *testing.T) {
	enter(t, map[string]string{"url": "https://chat.example/a", "config.toml": oneSource + "[[notify]]\nurl_file = \"url\"\nevents = []"})
	if events := mustLoad(t, Flags{}).Notify[0].Events; len(events) > 0 {
		t.Errorf("got %v", events)
	}
}

func TestEncodings(t *testing.T) {
	crlf := strings.ReplaceAll(oneSource, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, content := range []string{crlf, "\ufeff" + oneSource, little, big} {
		dir := enter(t, map[string]string{"config.toml": content})
		if got := mustLoad(t, Flags{}).Sources[0].URL; got != dir+"/repo" {
			t.Errorf("%q gave %s", content, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	const second, token = oneSource + "[[source]]\nname = \"b\"\nurl = \"b\"\n", "[[token]]\nname = \"a\"\n"
	for _, tt := range []struct {
		file  string
		flags Flags
		want  string
	}{
		{file: "", want: "syncd run ./manifests"},
		{flags: Flags{Config: "absent.toml"}, want: "absent.toml"},
		{flags: Flags{Source: ".", Listen: "7070"}, want: `--listen: "7070" is not an address`},
		{flags: Flags{Source: ".", Path: "../x"}, want: `--path: "../x" is outside the source`},
		{file: second, flags: Flags{Ref: "v1"}, want: "apply to one source"},
		{file: second, flags: Flags{Apps: []string{"a"}}, want: "apply to one source"},
		{flags: Flags{Source: ".", Apps: []string{"/a"}}, want: `--apps: "/a" is absolute`},
		{file: oneSource + `apps = [""]`, want: ":3: source.apps: a pattern is empty"},
		{file: oneSource + `apps = ["a/../b"]`, want: `has ".."`},
		{file: oneSource + `apps = ["a/**"]`, want: "one * for each level"},
		{file: oneSource + `apps = ["./"]`, want: "the source's path itself"},
		{file: oneSource + `apps = ["a*[b/c]"]`, want: "is not a glob"},
		{file: second + `after = ["c"]`, want: `:6: source.after: no source is named "c"; the sources are default, b`},
		{file: second + `after = ["b"]`, want: "can't wait for itself"},
		{file: oneSource + "after = ['b']\n[[source]]\nname = 'b'\nurl = 'b'\nafter = ['c']\n[[source]]\nname = 'c'\nurl = 'c'\nafter = ['default']", want: ":11: source.after: these sources wait for each other: c -> default -> b -> c;"},
		{file: oneSource + `wait_timeout = "0s"`, want: "must be at least"},
		{file: oneSource + "ref = 1\n[[source]]\nref = 'a'", want: ":3: source.ref: must be a string in quotes"},
		{file: second + "helm = {values = 'a'}", want: ":6: source.helm.values: must be a list of strings"},
		{file: second + "[source.helm]\nnamespace = 'A'", want: `:7: source.helm.namespace: "A" can't name a namespace`},
		{file: second + "[source.helm]\noptional = true", want: ":7: source.helm.optional: unknown key"},
		{file: oneSource + "URL = 'b'", want: `:3: source.URL: unknown key; did you mean "url"?`},
		{file: oneSource + "remote.username = 'b'", want: ":3: source.remote: unknown key"},
		{file: "prune = 1", want: ":1: prune: must be a section, written [prune]"},
		{file: "images.env = 1", want: ":1: images.env: must be a section"},
		{file: "[images.env]\nTIME = '1'", want: ":2: images.env.TIME: must be a section"},
		{file: "images.lookup = 'no'", want: "must be true or false"},
		{file: "[history]\nlimit = 0\n[prune]\nmax_fraction = nan", want: ":2: history.limit: must be at least 1\nconfig.toml:4: prune.max_fraction"},
		{file: token + "value = ['hunter2']", want: ":3: token.value: must be a string"},
		{file: "# note\n\nlisen = 1", want: `config.toml:3: lisen: unknown key; did you mean "listen"?`},
		{file: `Listen = ":80"`, want: `:1: Listen: unknown key; did you mean "listen"?`},
		{file: "\n[[sources]]\nurl = \"a\"", want: `:2: sources: unknown key; did you mean "source"?`},
		{file: second + "exclude = [\n\"a\",\n]\nbranch = [\n1]", want: ":9: source.branch: unknown key; the keys here are after, aliases, apps, ca_file, chart, destinations, exclude,"},
		{file: oneSource + `state = "x"`, want: ":3: source.state: unknown key; it belongs at the top"},
		{file: "[source]\nurl = \"a\"", want: ":1: source: must be a list of sections, each written [[source]]"},
		{file: oneSource + "interval = 5\n" + second, want: ":3: source.interval: must be a duration with a unit"},
		{file: second + `interval = "5"`, want: `:6: source.interval: "5" is not a duration`},
		{file: oneSource + `interval = "0s"`, want: `must be at least "10ms"`},
		{file: "drift.hold = \"-1s\"", want: `:1: drift.hold: must be at least "0s"`},
		{file: oneSource + oneSource, want: `:3: source.name: two sources are named "default"`},
		{file: oneSource + `name = "../x"`, want: "can't name a source"},
		{file: "[[source]]", want: ":1: source.url: is required"},
		{file: oneSource + `exclude = ["a["]`, want: `"a[" is not a glob`},
		{file: `listen = "localhost:99999"`, want: "is not an address"},
		{file: "[target]\nkind = \"k8s\"", want: `write "embedded" or "kubernetes"`},
		{file: "[target]\nkubeconfig = \"k\"", want: ":2: target.kubeconfig: needs a cluster"},
		{file: "[target]\ncontext = \"prod\"", want: ":2: target.context: needs a cluster"},
		{file: "[target]\nmode = \"observe\"", want: `:2: target.mode: "observe" needs a cluster`},
		{file: "[target]\nmode = \"watch\"", want: `write "apply" or "observe"`},
		{file: `mode = "observe"`, want: ":1: mode: unknown key; it belongs in the target section"},
		{file: oneSource + `mode = "observe"`, want: ":3: source.mode: unknown key; it belongs in the target section"},
		{file: "[target]\nruntime = \"docker\"", want: `write "none" or "podman"`},
		{file: "[podman]\nhttp_port = 0", want: ":2: podman.http_port: 0 is not a port"},
		{file: "[podman]\nhttps_port = 80", want: "is the same as http_port"},
		{file: "[podman]\nacme_email = \"yes\"", want: "is not an email address"},
		{file: "[podman]\nacme_directory = \"https://ca.example.com\"", want: "has no effect without acme_email"},
		{file: "[prune]\nmax_fraction = 50", want: "from 0 to 1"},
		{file: "[images.env.\"a:1\"]\nTIME = 60", want: `:2: images.env."a:1".TIME: must be a string in quotes`},
		{file: "\nlisten = :80", want: "config.toml:2: "},
		{file: "\r\n\r\nlisten = \":80\r\n\r\n", want: "config.toml:3: "},
		{file: token, want: "exactly one of file, env and value"},
		{file: token + `env = "hunter2"`, want: "is not set"},
		{file: token + `file = "absent"`, want: "no such file"},
		{file: token + "value = hunter2", want: ":3: not valid TOML"},
		{file: token + `value = "hunter2 x"`, want: "one word"},
		{file: token + "value = \"hunter2\"\naccess = \"readonly\"", want: `write "read" or "write"`},
		{file: token + "value = \"hunter2\"\n[[token]]\nname = \"b\"\nvalue = \"hunter2\"", want: `the same token as that of "a"`},
	} {
		enter(t, map[string]string{"config.toml": tt.file})
		if _, err := Load(tt.flags); err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q %+v\ngot  %v\nwant %s", tt.file, tt.flags, err, tt.want)
		}
	}
}

func TestHoldDeadline(t *testing.T) {
	since := time.Unix(100, 0)
	if at, ok := (Hold{Duration: time.Second}).Deadline(since); !ok || at.Unix() != 101 {
		t.Errorf("got %v, %v", at, ok)
	}
	if _, ok := (Hold{Never: true}).Deadline(since); ok {
		t.Error("never has a deadline")
	}
}

// The library would take a field without a tag for a key of its own name.
func TestEveryFieldSaysWhetherItIsAKey(t *testing.T) {
	var check func(reflect.Type)
	check = func(section reflect.Type) {
		if section.Kind() == reflect.Slice {
			section = section.Elem()
		}
		if section.Kind() != reflect.Struct {
			return
		}
		for field := range section.Fields() {
			if tag := field.Tag.Get("toml"); tag == "" && !field.Anonymous {
				t.Errorf("%s.%s has no toml tag", section, field.Name)
			} else if tag != "-" {
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[settings]())
}
