//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
)

// TestAReleaseIsAsHelmMakesIt gives testdata/helm/shop to syncd and then to Helm, on one control plane, and lastly has syncd take over from Helm.
func TestAReleaseIsAsHelmMakesIt(t *testing.T) {
	t.Parallel()
	h := newHelmWorld(t)
	h.kubectl("create", "configmap", "neighbour", "--from-literal=address=next-door")
	const second = "{image: 'registry.example.com/shop:2', archive: {enabled: true}}"

	d := h.follow("{}", "apply")
	installed := h.objects()
	h.land(d, second)
	upgraded := h.objects()
	h.same("syncd's passwords before and after its upgrade", installed.passwords("session", "shop-orders", "shop-stock"), upgraded.passwords("session", "shop-orders", "shop-stock"))
	d.stop()
	h.kubectl("delete", chartKinds, "--selector", "of=shop")

	h.helm("{}", "install")
	// Helm asks the cluster for its kinds as soon as it has made the CRDs, and a busy one may not list them yet.
	if facts := h.kubectl("get", "configmap/facts", "--output", "yaml"); !strings.Contains(facts, "v1/Shelf") || !strings.Contains(facts, "v1/Till") {
		h.run("helm", "uninstall", "shop", "--namespace", "shop", "--no-hooks")
		h.helm("{}", "install")
	}
	h.same("Helm's install and syncd's", h.objects().comparable(t), installed.comparable(t))
	h.helm(second, "upgrade")
	helms := h.objects()
	h.same("Helm's upgrade and syncd's", helms.comparable(t), upgraded.comparable(t))
	h.same("the objects", slices.Sorted(maps.Keys(helms)), strings.Fields(`
		ConfigMap/block ConfigMap/clipped ConfigMap/facts ConfigMap/joined-to-the-dashes ConfigMap/last ConfigMap/only-after-an-upgrade
		CustomResourceDefinition/shelves.example.com CustomResourceDefinition/tills.example.com Deployment/web
		Job/post-install Job/post-upgrade Job/pre-install Job/pre-upgrade Secret/session Secret/shop-archive Secret/shop-orders Secret/shop-stock
		Shelf/shop-archive Shelf/shop-orders Shelf/shop-stock Till/front`))

	// A hook that ran again would have another UID.
	d = h.follow(second, "observe")
	d.run(d.program, "drift", "--exit-code")
	d.stop()
	h.configure(d, "apply")
	d.start()
	h.land(d, second)
	d.expect(h.kubectl("get", "deployment/web", "--output", "jsonpath={.metadata.annotations}"), "syncd/source")
	h.same("Helm's objects before and after the takeover", helms, h.objects())

	h.land(d, "{image: 'registry.example.com/shop:3', archive: {enabled: true}}")
	d.expect(h.kubectl("get", "configmap/facts", "--output", "jsonpath={.data.revision}"), "^3 install=false upgrade=true$")
	d.expect(h.kubectl("get", "jobs", "--output", "jsonpath={range .items[*]}{.metadata.name}={..args[0]} {end}"), "^post-install=1 post-upgrade=3 pre-install=1 pre-upgrade=3 $")
	all := []string{"session", "shop-archive", "shop-orders", "shop-stock"}
	h.same("Helm's passwords and those after syncd's upgrade", helms.passwords(all...), h.objects().passwords(all...))

	d = newDaemon(t, "")
	h.configure(d, "apply")
	h.copyChart("token", d.repo.Dir)
	h.run("helm", "install", "token", d.repo.Dir, "--namespace", "shop")
	d.repo.Write("given.yaml", "{}")
	d.repo.Commit("chart")
	d.start()
	d.awaitGet("/v1/status", `"state": *"(held|synced)"`)
	d.expect(d.get("/v1/status"), `(?s)"held".*metadata\.annotations\.hash`)
}

func (h *helmWorld) same(what string, a, b any) {
	h.Helper()
	if !reflect.DeepEqual(a, b) {
		h.Errorf("%s differ:\n%s", what, diff.Diff(a, b))
	}
}

// land commits values, and waits until they are applied.
func (h *helmWorld) land(d *daemon, values string) {
	h.Helper()
	d.repo.Write("given.yaml", values)
	d.repo.Write("README.md", d.repo.Git("rev-list", "--all")) // there is something to commit
	revision := d.repo.Commit("values")
	_, _, err := d.send(http.MethodPost, "/v1/sync", "")
	d.must(err)
	d.awaitSynced(revision)
}

func (d *daemon) awaitSynced(revision string) {
	d.Helper()
	d.await("the source", "^synced "+revision, func() string {
		s := d.status().Sources[0]
		return fmt.Sprintf("%s %s: %+v", s.State, s.Revision, s)
	})
}

const chartKinds = "configmaps,secrets,deployments,jobs,shelves,tills,customresourcedefinitions"

// chartObjects has a release's objects by kind and name.
type chartObjects map[string]map[string]any

// bookkeeping matches the annotations in which Helm, syncd and the controllers keep their own notes.
var bookkeeping = regexp.MustCompile(`^(meta\.helm\.sh/|syncd/|kubectl\.kubernetes\.io/last-applied|deployment\.kubernetes\.io/revision)`)

// objects returns the chart's live objects, without their status or any mark of who wrote them.
func (h *helmWorld) objects() chartObjects {
	var list struct{ Items []unstructured.Unstructured }
	h.must(json.Unmarshal([]byte(h.kubectl("get", chartKinds, "--selector", "of=shop", "--output", "json")), &list))
	objects := chartObjects{}
	for _, item := range list.Items {
		annotations, labels := map[string]string{}, item.GetLabels()
		maps.Copy(annotations, item.GetAnnotations())
		maps.DeleteFunc(annotations, func(key, _ string) bool { return bookkeeping.MatchString(key) })
		delete(labels, "app.kubernetes.io/managed-by")
		item.Object["metadata"] = map[string]any{"uid": string(item.GetUID()), "namespace": item.GetNamespace(), "name": item.GetName(), "labels": labels, "annotations": annotations}
		delete(item.Object, "status")
		objects[item.GetKind()+"/"+item.GetName()] = item.Object
	}
	return objects
}

// passwords returns those of some Secrets, in base64.
func (objects chartObjects) passwords(secrets ...string) (passwords []string) {
	for _, name := range secrets {
		password, _, _ := unstructured.NestedString(objects["Secret/"+name], "data", "password")
		passwords = append(passwords, password)
	}
	return passwords
}

var passwordChecksum = regexp.MustCompile(`"checksum/session": "[0-9a-f]{64}"`)

// comparable returns each object as lines, without what is random: its UID, and all of a password but its length.
func (objects chartObjects) comparable(t *testing.T) map[string][]string {
	texts, seen := map[string][]string{}, map[string]bool{}
	for name, object := range objects {
		encoded, err := json.MarshalIndent(object, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		uid, _, _ := unstructured.NestedString(object, "metadata", "uid")
		text := strings.ReplaceAll(string(encoded), uid, "UID")
		text = passwordChecksum.ReplaceAllString(text, "the password's checksum")
		if password, found, _ := unstructured.NestedString(object, "data", "password"); found {
			if seen[password] {
				t.Errorf("%s has the password of another Secret", name)
			}
			seen[password] = true
			text = strings.ReplaceAll(text, password, fmt.Sprint(len(password), " characters"))
		}
		texts[name] = strings.Split(strings.ReplaceAll(text, `\n`, "\\n\n"), "\n")
	}
	return texts
}
