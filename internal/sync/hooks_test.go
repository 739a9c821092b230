package sync_test

import (
	"context"
	"fmt"
	"strings"
	gosync "sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

// hookJob takes the name field and the annotations, each as in a flow mapping.
func hookJob(name, annotations, image string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {%s}},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: %q}]}}}}`, name, annotations, image)
}

func argoJob(name, phase, image string) string {
	return hookJob("name: "+name, "argocd.argoproj.io/hook: '"+phase+"'", image)
}

func helmJob(name, phase string, weight int) string {
	return hookJob("name: "+name, fmt.Sprintf("helm.sh/hook: '%s', helm.sh/hook-weight: '%d'", phase, weight), "a")
}

// newHookWorld is a world whose Jobs run until the test ends them.
func newHookWorld(t *testing.T, adjust ...func(*config.Config)) *world {
	w := newWorld(t, adjust...)
	w.hasRuntime = true
	w.restart()
	return w
}

// endJob has a Job that is running succeed or fail.
func (w *world) endJob(name string, succeeds bool) {
	w.Helper()
	if w.cluster != nil {
		w.cluster.endJob(w, name, succeeds)
		return
	}
	phase, code := corev1.PodFailed, int32(1)
	if succeeds {
		phase, code = corev1.PodSucceeded, 0
	}
	w.reportPod(name, corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "c", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}},
	}})
}

func (w *world) reportPod(job string, status corev1.PodStatus) {
	w.Helper()
	live := w.View().Store
	owner := live.Get(object.Job.Key("default", job))
	if owner == nil || len(live.Owned(owner.UID)) != 1 {
		w.Fatalf("Job %s has no one Pod; the source is %+v", job, w.Status().Sources[0].Standing)
	}
	pod := live.Owned(owner.UID)[0].Decode().(*corev1.Pod)
	status.PodIP = "192.0.2.1"
	pod.Status = status
	for range 2 { // the first report only gives it its address
		w.must(w.embedded.Report(w.Context(), w.Record, []object.Typed{pod.DeepCopy()}))
	}
}

// runUntil lets the engine work by itself, with nobody asking for a sync, until the source's standing mentions something.
func (w *world) runUntil(want api.State, mention string) {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	var running gosync.WaitGroup
	since := time.Now()
	running.Go(func() { w.Engine.Run(ctx) })
	defer running.Wait()
	defer cancel()
	w.await(fmt.Sprint(want, " ", mention), func() bool {
		source := w.Status().Sources[0]
		return source.CheckedAt.After(since) && source.State == want && strings.Contains(fmt.Sprint(source.WaitingFor, source.Errors), mention)
	})
}

// expectStarted checks the hooks that have ever started, oldest first.
func (w *world) expectStarted(want string) {
	w.Helper()
	var started []string
	for _, entry := range state.Journal.All(w.View().Store, "") {
		for _, hook := range entry.Hooks {
			started = append(started, strings.TrimSuffix(hook.Key.Name, hook.Mark[:5]))
		}
	}
	if got := strings.Join(started, " "); got != want {
		w.Fatalf("the hooks that have started are %q, want %q", got, want)
	}
}

var retry = api.SyncRequest{Retry: true}

func (w *world) commitApp(documents ...string) { w.commit("app.yaml", stream(documents...)) }

func TestHooksRunAroundTheObjectsAndBeforeThePrune(t *testing.T) {
	w := newHookWorld(t)
	w.push(configMap("old", ""), configMap("stays", ""))
	w.commitApp(configMap("stays", ""), configMap("new", ""), inWave(2, configMap("late", "")),
		argoJob("pre", "PreSync", "a"), argoJob("post", "PostSync", "a"), argoJob("undo", "SyncFail", "a"), argoJob("never", "Skip", "a"), argoJob("drop", "PostDelete", "a"),
		hookJob("name: mid", "argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: '1'", "a"))
	for _, step := range [][2]string{{"pre", "old stays"}, {"mid", "new old stays"}, {"post", "late new old stays"}} {
		w.runUntil(api.Waiting, "hook Job "+step[0])
		w.expect("ConfigMap", names, step[1])
		w.restart()
		w.endJob(step[0], true)
	}
	w.runUntil(api.Synced, "")
	w.expect("ConfigMap", names, "late new stays")
	w.expectStarted("pre mid post")
	unmanaged, err := w.List(api.Query{Kind: "Job", Unmanaged: true, Limit: 10})
	w.must(err)
	if source := w.Status().Sources[0]; source.Objects != 3 || source.Drift != 0 || len(unmanaged.Items) > 0 {
		t.Errorf("hooks count as objects: %+v, %+v", source.Standing, unmanaged)
	}
}

func TestAHookRunsOnceForEachRevisionThatChangesItsApp(t *testing.T) {
	w := newWorld(t)
	migrate := argoJob("migrate", "PreSync", "v1")
	w.push(configMap("app", "k: a"), migrate)
	w.commit("README.md", "text")
	w.sync(api.SyncRequest{}, api.Synced)
	w.push(migrate, "# reordered\n"+configMap("app", "k: a"), argoJob("drop", "PostDelete", "a"), argoJob("undo", "SyncFail", "a"))
	w.restart()
	w.override(api.Edit{Action: api.Delete, Kind: "cm", Name: "app", TTL: "1m"})
	w.pass(2 * time.Minute)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectStarted("migrate")

	w.commit("other.yaml", configMap("other", "")) // the hook's own file is as it was
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectStarted("migrate migrate")
	w.push(configMap("app", "k: a"), argoJob("migrate", "PreSync", "v2"))
	w.expectStarted("migrate migrate migrate")
	w.expect("Job", main0+".image", "v2")
	w.override(setKey("app", "kept"))
	w.push(configMap("app", "k: kept"), argoJob("migrate", "PreSync", "v2")) // the object has that value already
	w.expectStarted("migrate migrate migrate migrate")
}

func TestAFailedPreHookStopsTheRevisionUntilSomeoneAsks(t *testing.T) {
	w := newHookWorld(t)
	w.push(configMap("app", "k: old"))
	w.commitApp(configMap("app", "k: new"), helmJob("first", "pre-upgrade", -1), helmJob("second", "pre-upgrade", 0), helmJob("seed", "pre-install", 0))
	w.runUntil(api.Waiting, "Job first")
	w.endJob("first", true)
	w.runUntil(api.Waiting, "Job second")
	w.endJob("second", false)
	w.runUntil(api.Failed, "pre-upgrade hook Job second has failed")
	w.restart()
	w.commit("README.md", "text")
	w.runUntil(api.Failed, "syncd sync")
	w.expect("ConfigMap", ".data.k", "old")
	w.expectStarted("first second")

	w.sync(api.SyncRequest{}, api.Failed) // as after another app's rollback is released
	w.sync(retry, api.Waiting)
	w.endJob("second", true)
	w.runUntil(api.Synced, "")
	w.expect("ConfigMap", ".data.k", "new")
	w.expectStarted("first second second")
}

func TestARevertEndsAFailureAndRunsNoHook(t *testing.T) {
	w := newHookWorld(t)
	w.pushTo(api.Waiting, configMap("app", "k: old"), argoJob("migrate", "PreSync", "v1"))
	w.endJob("migrate", true)
	w.runUntil(api.Synced, "")
	w.pushTo(api.Waiting, configMap("app", "k: new"), argoJob("migrate", "PreSync", "v2"))
	w.endJob("migrate", false)
	w.runUntil(api.Failed, "migrate")
	w.push(configMap("app", "k: old"), argoJob("migrate", "PreSync", "v1"))
	w.expectStarted("migrate migrate")
}

func TestSyncFailHooksRunOnceAndARetryStartsOver(t *testing.T) {
	w := newHookWorld(t)
	w.pushTo(api.Waiting, configMap("app", ""), argoJob("pre", "PreSync", "a"), argoJob("check", "PostSync", "a"), argoJob("undo", "SyncFail", "a"))
	w.endJob("pre", true)
	w.runUntil(api.Waiting, "Job check")
	w.endJob("check", false)
	w.runUntil(api.Failed, "Job check")
	w.endJob("undo", true)
	w.restart()
	w.runUntil(api.Failed, "Job check")
	w.expectStarted("pre check undo")
	w.sync(retry, api.Waiting)
	w.expectStarted("pre check undo pre")
}

func TestAWaveThatTimesOutStartsTheSyncFailHooks(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].WaitTimeout = time.Nanosecond })
	w.commitApp(blocked, argoJob("check", "PostSync", "a"), argoJob("undo", "SyncFail", "a"))
	w.runUntil(api.Failed, "syncd sync")
	w.openGate()
	w.runUntil(api.Failed, "Deployment web")
	w.expectStarted("undo")
	w.sync(retry, api.Synced)
	w.expectStarted("undo check")
}

func TestANewerRevisionWaitsForAHookThatIsAtWork(t *testing.T) {
	w := newHookWorld(t, func(c *config.Config) { c.Sources[0].WaitTimeout = time.Nanosecond })
	w.pushTo(api.Failed, configMap("app", "k: a"), argoJob("migrate", "PreSync", "v1"))
	w.reportPod("migrate", corev1.PodStatus{Phase: corev1.PodRunning})
	w.commitApp(configMap("app", "k: b"), argoJob("migrate", "PreSync", "v2"))
	w.mentions(w.sync(api.SyncRequest{}, api.Failed).WaitingFor, "earlier revision")
	w.expect("Job", main0+".image", "v1")
	w.endJob("migrate", true)
	w.sync(api.SyncRequest{}, api.Failed)
	w.expect("Job", main0+".image", "v2")
	w.expect("ConfigMap", names, "")
}

func TestANewerRevisionCutsShortAHookThatCannotStart(t *testing.T) {
	w := newHookWorld(t)
	w.pushTo(api.Waiting, configMap("app", "k: a"), argoJob("typo", "PreSync", "v1"))
	w.reportPod("typo", corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "c", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
	}})
	w.mentions(w.sync(api.SyncRequest{}, api.Waiting).WaitingFor, "ImagePullBackOff")
	w.push(configMap("app", "k: b"))
	w.expect("Job", names, "")
}

func TestDeletePoliciesAndGeneratedNames(t *testing.T) {
	w := newWorld(t)
	hooks := []string{
		hookJob("generateName: fresh-", "argocd.argoproj.io/hook: PreSync", "a"),
		hookJob("name: tidy", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded", "a"),
		"{apiVersion: v1, kind: Secret, metadata: {name: early, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: hook-succeeded}}," +
			" spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
	}
	w.push(append(hooks, configMap("app", "k: a"))...)
	first, claim := w.get("Job", names), w.get("PersistentVolumeClaim", uid)
	w.push(append(hooks, configMap("app", "k: b"))...)
	if second := w.get("Job", names); second == first || len(second) != len("fresh-12345") || claim == "" {
		t.Errorf("the Jobs were %q and then %q, and the claim is %q", first, second, claim)
	}
	w.expect("PersistentVolumeClaim", uid, claim)
	w.push(configMap("app", "k: b"))
	w.expect("Job", names, "")
	w.expect("Secret", names, "early")
}

func TestDeleteHooksRunOnlyWhenTheAppIsDeleted(t *testing.T) {
	w := newHookWorld(t, withApps)
	shop := stream(configMap("shop", ""), argoJob("drop", "PostDelete", "a"), helmJob("drain", "pre-delete", 0))
	w.commit("apps/shop/a.yaml", shop, "apps/other/a.yaml", stream(configMaps(3)...))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/shop", "", "apps/store/a.yaml", shop)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectApps("other synced, store synced")
	w.expectStarted("")

	w.commit("apps/store", "")
	for _, step := range [][2]string{{"drain", "c0 c1 c2 shop"}, {"drop", "c0 c1 c2"}} {
		w.runUntil(api.Waiting, step[0])
		w.expect("ConfigMap", names, step[1])
		w.restart()
		w.endJob(step[0], true)
	}
	w.runUntil(api.Synced, "")
	w.expectApps("other synced")
	w.expectStarted("drain drop")
}

func TestAnAppIsCheckedWholeBeforeItsFirstHook(t *testing.T) {
	w := newWorld(t)
	const taken = "ports: [{port: 80}], clusterIP: 10.96.0.9"
	w.push(strings.Replace(service(taken), "web", "other", 1))
	w.override(api.Edit{Action: api.Create, Manifest: configMap("mine", "")})
	for bad, message := range map[string]string{
		service(taken):                     "Service web",
		argoJob("other", "Presync", "a"):   "is not a hook; use one of",
		argoJob("migrate", "PreSync", "b"): "also declared as a PreSync hook",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, annotations: {helm.sh/hook: pre-delete}}}": "that no hook made",
		argoJob("other", "PostSync", ""): "image",
		hookJob("name: x", "argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: Always", "a"): "is not a policy",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, annotations: {helm.sh/hook: post-upgrade}}}":  "that no hook made",
	} {
		w.commit("new.yaml", stream(argoJob("migrate", "PreSync", "a"), bad))
		w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "new.yaml", message)
	}
	w.expectStarted("")
}

func TestAHookRunsInTheNamespaceThatItsAppBrings(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", hookJob("name: seed, namespace: shop", "helm.sh/hook: pre-install", "a"))
	w.expectStarted("seed")
}

func TestAnObjectThatBecomesAHookIsNotPruned(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("app", ""), "{apiVersion: v1, kind: Secret, metadata: {name: s}}")
	before := w.get("Secret", uid)
	w.push(configMap("app", ""), "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {argocd.argoproj.io/hook: Skip}}}")
	w.expect("Secret", uid, before)
}

func TestUpgradingSyncdRunsNoHook(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("app", ""), strings.Replace(argoJob("migrate", "PreSync", "a"), "argocd.argoproj.io/hook", "was", 1))
	w.commitApp(configMap("app", ""), argoJob("migrate", "PreSync", "a"))
	w.must(w.store.Write(func(txn *state.WriteTxn) error {
		txn.UpdateApp("default", func(stored *state.App) { stored.Reader = 0 })
		return nil
	}))
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectStarted("")
}

func TestAHookThatWasCutOffIsNotCreatedTwice(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	w.push(configMap("app", "k: a"))
	w.commitApp(configMap("app", "k: b"), hookJob("generateName: migrate-", "argocd.argoproj.io/hook: PreSync", "a"))
	w.cutOff(server, func() { w.sync(api.SyncRequest{}, api.Waiting) })
	var written []string
	server.beforeWrite.Store(new(func(name string) bool { written = append(written, name); return true }))
	w.mentions(w.sync(api.SyncRequest{}, api.Waiting).WaitingFor, "Job migrate-")
	if len(written) > 0 {
		t.Errorf("after the kill %q were written", written)
	}
}

func TestARenamedAppGoesOnWithItsHooks(t *testing.T) {
	w := newHookWorld(t, withApps)
	shop := stream(configMap("shop", ""), hookJob("generateName: migrate-", "argocd.argoproj.io/hook: PreSync", "a"), argoJob("check", "PostSync", "a"))
	w.commit("apps/a/a.yaml", shop)
	w.sync(api.SyncRequest{App: "apps/a"}, api.Waiting) // it is named before its commit has been read
	w.commit("apps/a", "", "apps/b/a.yaml", shop)
	w.sync(api.SyncRequest{}, api.Waiting)
	w.expectApps("b waiting")
	w.endJob(w.get("Job", names), true)
	w.runUntil(api.Waiting, "Job check")
	w.endJob("check", false)
	w.runUntil(api.Failed, "Job check")
	w.commit("apps/b", "", "apps/c/a.yaml", shop)
	w.runUntil(api.Failed, "Job check")
	w.expectStarted("migrate- check")
	w.sync(retry, api.Waiting)
	w.endJob("check", true)
	w.runUntil(api.Synced, "")
	w.expectApps("c synced")
}

func TestAnAppCanBeDeletedWithoutAHookThatFails(t *testing.T) {
	w := newHookWorld(t, withApps)
	w.commit("apps/shop/a.yaml", stream(configMap("shop", ""), argoJob("drain", "PreDelete", "a")), "apps/other/a.yaml", stream(configMaps(3)...))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/shop", "")
	w.sync(api.SyncRequest{App: "apps/shop", Confirm: true}, api.Waiting)
	w.endJob("drain", false)
	w.runUntil(api.Failed, "--app apps/shop --confirm")
	w.sync(api.SyncRequest{Confirm: true}, api.Failed)
	w.sync(api.SyncRequest{App: "apps/shop", Confirm: true}, api.Synced)
	w.expect("ConfigMap", names, "c0 c1 c2")
}

func TestDriftInAFileWithHooksCanBeExported(t *testing.T) {
	w := newWorld(t)
	w.push(hookJob("generateName: migrate-", "argocd.argoproj.io/hook: PreSync", "a"), helmJob("check", "test", 0), configMap("app", "k: git"))
	w.override(setKey("app", "hand"))
	exported, err := w.Export(w.Context(), api.Selection{})
	w.must(err)
	w.mentions(exported, "+"+configMap("app", "k: hand"))
}

func TestARollbackRunsTheHooksOfItsRevision(t *testing.T) {
	w := newHookWorld(t)
	good := w.push(configMap("app", "k: good"), helmJob("restore", "pre-rollback", 0), helmJob("announce", "post-rollback", 0)).Revision
	w.push(configMap("app", "k: bad"), helmJob("newer", "pre-rollback", 0))
	rollBack := func() api.Effect {
		effect, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good})
		w.must(err)
		return effect
	}
	w.mentions(rollBack().Summary, "began", "Job restore")
	w.endJob("restore", false)
	w.runUntil(api.Failed, "--no-hooks")
	w.expect("ConfigMap", ".data.k", "bad")

	rollBack()
	w.commit("README.md", "text")
	w.restart()
	w.runUntil(api.Waiting, "Job restore")
	w.endJob("restore", true)
	w.runUntil(api.Waiting, "Job announce")
	w.expect("ConfigMap", ".data.k", "good")
	w.endJob("announce", true)
	w.runUntil(api.Pinned, "")
	w.expectStarted("restore restore announce")
}

func TestARollbackCanLeaveItsHooksOut(t *testing.T) {
	w := newHookWorld(t)
	good := w.push(configMap("app", "k: good"), helmJob("restore", "pre-rollback", 0)).Revision
	w.push(configMap("app", "k: bad"))
	for _, noHooks := range []bool{false, true} {
		_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good, NoHooks: noHooks})
		w.must(err)
	}
	w.runUntil(api.Pinned, "")
	w.expect("ConfigMap", ".data.k", "good")
	w.expectStarted("restore")
}

func TestAPushEndsARollbackWhoseHookCannotStart(t *testing.T) {
	w := newWorld(t)
	stuck := strings.Replace(helmJob("restore", "pre-rollback", 0), "name: c,", "name: c, envFrom: [{secretRef: {name: absent}}],", 1)
	good := w.push(configMap("app", "k: good"), stuck).Revision
	w.push(configMap("app", "k: bad"))
	_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good})
	w.must(err)
	w.sync(api.SyncRequest{}, api.Waiting)
	fix := w.commit("app.yaml", configMap("app", "k: fixed"))
	w.runInBackground()
	w.await("the fix", func() bool { return w.Status().Sources[0].Revision == fix })
	w.expect("ConfigMap", ".data.k", "fixed")
	w.expect("Job", names, "")
}
