//go:build e2e

package sync_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/target/embedded"
)

// sharedSuite is the tests that hold for both targets. The rest are about what only the embedded store does.
var sharedSuite = []func(*testing.T){
	TestAPortIsKnownByNumberAndProtocol, TestAServiceKeepsItsAddressAcrossTypes, TestANullLabelIsNoLabel,
	TestAKeyThatLeavesStringDataLeavesTheSecret, TestAnObjectTooLargeForItsAnnotationStillMerges,
	TestAnImmutableFieldNeedsTheReplaceAnnotation, TestAnObjectInAnUnchangedFileCannotBeDeclaredAgain, TestAllErrorsAreReportedTogether,
	TestAnEmptiedSourceIsHeldUntilConfirmed, TestAMassPruneIsHeld, TestAMissingPathIsAnErrorEvenWithConfirmation,
	TestASourceThatPointsElsewherePrunesNothingUnasked, TestASourceThatReturnsPrunesAsBefore, TestIdentityIsNeitherFileNorVersion,
	TestAnObjectMovesBetweenSources, TestTwoSourcesCannotDeclareOneObject, TestAnObjectThatNoSourceTakesOverIsPruned,
	TestDeclaredDriftHealsAfterTheHoldAndAddedDriftStays, TestSpellingsAndDefaultsAreNoDrift, TestAlternativesAreOneField,
	TestAnIgnoredFieldIsGivenAway, TestAJobsGeneratedSelectorIsNoDrift, TestAnOverrideSurvivesUntilItsDeadline,
	TestTheNewestIntentWinsFieldByField, TestAnOverrideNeverBlocksASource, TestChangingAnAddedContainerLeavesItsOverride,
	TestASecretStaysHiddenThroughAnEdit, TestAPauseKeepsRevisionsAndHealingOut, TestARollbackHoldsUntilTheBadObjectChanges,
	TestAnAddedFieldThatAnOverrideRemovedIsListedOnItsReturn, TestAnAddedFieldReturnsWithItsObject, TestAServiceAccountSetByHandIsDrift,
	TestARevertDoesOnlyWhatItsPreviewShowed, TestAPreviewSaysWhenNewPodsCannotStart, TestAReleaseDoesWhatItsPreviewShowed,
	TestPruneTakesDependentsAndSparesTheAnnotated, TestPruneObeysTheMarksOfOtherTools, TestPruneConfirmIsHeld,
	TestPruningAClaimIsHeld, TestReplacingAClaimIsHeld, TestWhatTakesClaimsWithItIsHeld, TestANamespaceStaysWhileItHoldsSomething,
	TestHooksRunAroundTheObjectsAndBeforeThePrune, TestAFailedPreHookStopsTheRevisionUntilSomeoneAsks, TestDeleteHooksRunOnlyWhenTheAppIsDeleted,
}

func TestOnACluster(t *testing.T) {
	p := startControlPlane(t)
	onCluster = p
	defer func() { onCluster = nil }()
	for _, test := range append(sharedSuite,
		p.definitionWithItsResources, p.refusalWritesNothing, p.failureMidway, p.crashMidway, p.admissionIsNoDrift, p.driftWhileStopped,
		p.restartOnConfigChange, p.observeMode, p.lostState, p.someoneElsesObject, p.refusedSecret, p.healingTriesAgain, p.credentials, p.otherCluster, p.restartInMidSync,
		p.editsMergeAsUnderKubectl, p.aggregatedRole, p.builtinManagers, p.leftoversOfATakeover, p.defaultsAreNoLeftovers,
		p.podWithItsClasses, p.newNamespaceIsChecked, p.addressesMove, p.hostMoves, p.admissionRulesChange, p.renameInAFullQuota, p.editedDefinition,
		p.expiredJob, p.jobExpiredWhileObserving,
		p.jobDeletedOrUnseen, p.finalizer, p.anotherDaemon, p.handOver, p.claimsOfOtherKinds,
		p.waveWaitsForAJob, p.waveWaitsForADeployment, p.lastWaveIsCheckedFirst, p.kindThatAnEarlierWaveInstalls, p.appsBringWhatOthersNeed,
		p.hookThatExpiresAtOnce, p.migrationFromFluxAndArgo, p.pointersAccount, p.pointersLiveTwin, p.restoredEtcd,
	) {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "-fm"), test)
	}
}

func (p *controlPlane) definitionWithItsResources(t *testing.T) {
	w := newWorld(t)
	widget := "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}, spec: {parts: [{}]}}"
	w.mentions(w.pushTo(api.Refused, widget).Errors, "app.yaml:2", "add its CRD")
	namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	crd := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
  properties: {spec: {type: object, properties: {size: {type: integer, default: 1}, parts: {type: array, items: {type: object, properties: {count: {type: integer, default: 2}}}}}}}}}}]}}`
	w.mentions(w.pushTo(api.Refused, strings.Replace(widget, "parts", "partz", 1), namespace, crd).Errors, "spec.partz: unknown field")
	if got := p.kubectl(t, "", "get", "crd", "-o", "name"); strings.Contains(got, "widgets") {
		t.Errorf("the cluster has %s", got)
	}
	w.push(widget, namespace, crd)
	w.expect("Widget", ".spec", `{"parts":[{"count":2}],"size":1}`)
	p.kubectl(t, "", "patch", "widget/w", "-n", "shop", "--type", "merge", "-p", `{"spec":{"size":5}}`)
	w.expectDrift("added spec.size 5 kubectl-patch")
}

func (p *controlPlane) refusalWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.pushTo(api.Refused, configMap("a", ""), configMap("b, namespace: absent", "")).Errors, "app.yaml:4", `"absent" not found`)
	if got := p.kubectl(t, "", "get", "cm", "-o", "name"); got != "" {
		t.Errorf("the cluster has %s", got)
	}
}

// The quota lets each ConfigMap pass its dry run, but not all of them land.
func (p *controlPlane) failureMidway(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("old", ""))
	p.kubectl(t, "", "create", "quota", "q", "--hard", "configmaps=2")
	p.kubectl(t, "", "patch", "quota/q", "--subresource", "status", "-p", `{"status":{"hard":{"configmaps":"2"},"used":{"configmaps":"1"}}}`)
	w.eventually(func() bool { return strings.Contains(p.kubectl(t, "", "get", "quota"), "1/2") })
	w.commit("app.yaml", strings.Join(configMaps(3), "\n---\n"))
	results, err := w.Sync(w.Context(), api.SyncRequest{})
	if w.must(err); results[0].State != api.Partial || len(results[0].Landed) != 1 {
		t.Fatalf("got %+v", results[0])
	}
	w.mentions(results[0].Errors, "exceeded quota")
	w.expect("ConfigMap", names, strings.TrimPrefix(results[0].Landed[0], "ConfigMap ")+" old")
	p.kubectl(t, "", "delete", "quota", "q")
	w.restart()
	if result := w.sync(api.SyncRequest{}, api.Synced); result.Objects != 3 {
		t.Errorf("it counts %d objects", result.Objects)
	}
	w.expect("ConfigMap", names, "c0 c1 c2")
}

// A copy of the store from the moment of the first write is what a crash would leave.
func (p *controlPlane) crashMidway(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", "k: old"))
	w.commit("app.yaml", strings.Join(append(configMaps(9), configMap("a", "k: new")), "\n---\n"))
	file, done := filepath.Join(w.settings.State, state.FileName), make(chan struct{})
	go func() { _, _ = w.Sync(w.Context(), api.SyncRequest{}); close(done) }()
	for deadline := time.Now().Add(30 * time.Second); state.Intents.Len(w.View().Store) == 0 && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	crashed, err := os.ReadFile(file)
	if w.must(err); state.Intents.Len(w.View().Store) != 10 {
		t.Fatal("the copy is not from the middle of the sync")
	}
	<-done
	w.stop()
	w.must(os.WriteFile(file, crashed, 0o600))
	w.start()
	w.push(configMap("a", "k: old"))
	w.expect("ConfigMap", ".data.k", "old")
}

func (p *controlPlane) admissionIsNoDrift(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {tolerations: [{key: a, operator: Exists}], containers: [{name: c, image: a}]}}")
	w.expect("Pod", ".spec.tolerations[*].key", "a node.kubernetes.io/not-ready node.kubernetes.io/unreachable")
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	if !w.eventually(func() bool { return w.Status().Sources[0].UnhealthyCount == 0 }) {
		t.Errorf("unhealthy: %v", w.Status().Sources[0].Unhealthy)
	}
}

func (p *controlPlane) driftWhileStopped(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", "k: v"), configMap("b", ""), // the server returns the empty lists as null
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: empty}, rules: []}",
		"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: empty}, addressType: IPv4, endpoints: [], ports: []}")
	w.stop()
	p.kubectl(t, "", "patch", "cm/a", "-p", `{"data":{"k":"w"}}`)
	p.kubectl(t, "", "delete", "cm/b")
	w.start()
	w.mentions(w.sync(api.SyncRequest{}, api.Drifted).Unhealthy, "NotFound")
	w.expectDrift(`changed data.k "v" "w" kubectl-patch`, "missing unknown")
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
}

func (p *controlPlane) restartOnConfigChange(t *testing.T) {
	w := newWorld(t)
	plain := deployment("", "image: a, envFrom: [{secretRef: {name: s}}]")
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {A: " + value + "}}"
	}
	stale := func(want int) {
		t.Helper()
		if !w.eventually(func() bool { return w.Status().Pods == api.PodCounts{Total: 1, Ready: 1, Stale: want} }) {
			t.Fatalf("Pods: %+v", w.Status().Pods)
		}
		w.pass(0)
	}
	rolling := strings.Replace(plain, "{name: web}", `{name: web, annotations: {syncd/restart-on-config-change: "true"}}`, 1)
	w.push(plain, secret("one"))
	stale(0)
	w.push(plain, secret("two"))
	stale(1)
	w.mentions(w.env(), `"stale":true`, `"origin":"secret"`)
	w.push(rolling, secret("three"))
	w.expect("Deployment", `.metadata.annotations.deployment\.kubernetes\.io/revision`, "2")
	stale(0)
	w.expectDrift()
}

// as returns a kubeconfig for a new ServiceAccount that has one rule.
func (p *controlPlane) as(t *testing.T, name, rule string) string {
	p.kubectl(t, fmt.Sprintf(`{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [%s]},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
   roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]}]}`, name, rule),
		"create", "--validate=false", "-f", "-")
	return p.withToken(t, filepath.Join(t.TempDir(), "kubeconfig"), p.kubectl(t, "", "create", "token", name))
}

func (p *controlPlane) withToken(t *testing.T, path, token string) string {
	content, err := os.ReadFile(p.kubeconfig)
	if err == nil {
		err = os.WriteFile(path, regexp.MustCompile(`token: "\w+"`).ReplaceAll(content, []byte("token: "+token)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (p *controlPlane) observeMode(t *testing.T) {
	reader := p.as(t, "reader", `{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}`)
	w := newWorld(t, func(c *config.Config) {
		c.Target.Kubeconfig, c.Target.Observe, c.Drift.Hold = reader, true, config.Hold{}
	})
	p.kubectl(t, strings.Replace(deployment("replicas: 2", "image: a"), "{name: web}", "{name: web, labels: {tracked: by-argo}}", 1),
		"apply", "--field-manager", "argocd-controller", "-f", "-")
	w.push(deployment("replicas: 2", "image: a"))
	w.pushTo(api.Drifted, deployment("replicas: 3", "image: a"), configMap("new", ""))
	w.kubectl(inMain(`"args":["x"]`))
	w.pass(time.Hour)
	w.expectDrift("missing unknown", "changed spec.replicas 3 2 argocd-controller", `added args ["x"] kubectl`)
	if _, err := w.try(scale(5, "")); err == nil || !strings.Contains(err.Error(), "observe mode") {
		t.Errorf("got %v", err)
	}

	w.settings.Target.Kubeconfig, w.settings.Target.Observe = p.kubeconfig, false
	w.restart()
	w.sync(api.SyncRequest{}, api.Drifted)
	w.expectDrift(`added args ["x"] kubectl`)
}

func (p *controlPlane) lostState(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", "k: v, old: x"), configMap("b", ""))
	first := w.get("ConfigMap/a", uid)
	w.settings.State = t.TempDir()
	w.restart()
	w.pushTo(api.Refused, configMap("a", "k: v"), configMap("b", ""), configMap("c, namespace: absent", ""))
	w.push(configMap("a", "k: v"))
	w.expect("ConfigMap/a", "['metadata.uid','data']", first+` {"k":"v"}`)
	w.expect("ConfigMap", names, "a b")
}

func (p *controlPlane) someoneElsesObject(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), configMap("b", ""))
	p.kubectl(t, "", "delete", "cm", "b")
	p.kubectl(t, "", "create", "cm", "b", "--from-literal", "team=other")
	w.expect("ConfigMap/b", ".data.team", "other")
	w.mentions(w.push(configMap("a", "")).Warnings, "ConfigMap b", "kept")
	w.expect("ConfigMap", names, "a b")
}

func (p *controlPlane) refusedSecret(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.pushTo(api.Refused, "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: absent}}").Errors, `"absent" not found`)
}

func (p *controlPlane) healingTriesAgain(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""))
	p.kubectl(t, "", "patch", "cm/a", "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	p.kubectl(t, "", "delete", "cm/a", "--wait=false")
	w.expectDrift("missing unknown")
	w.pass(2 * time.Hour)
	w.expectDrift("missing unknown")
	p.kubectl(t, "", "patch", "cm/a", "--type", "merge", "-p", `{"metadata":{"finalizers":null}}`)
	w.pass(2 * time.Hour)
	w.expectDrift()
}

func (p *controlPlane) credentials(t *testing.T) {
	limited := p.as(t, "limited", `{apiGroups: [""], resources: [namespaces, configmaps], verbs: ["*"]}`)
	good, err := os.ReadFile(limited)
	w := newWorld(t, func(c *config.Config) { c.Target.Kubeconfig = p.withToken(t, limited, "expired") })
	w.must(err)
	w.mentions(w.pushTo(api.Unreachable, configMap("a", "")).Errors, "refuses the credential")
	w.must(os.WriteFile(limited, good, 0o600))
	w.sync(api.SyncRequest{}, api.Synced)
	w.mentions(w.pushTo(api.Refused, configMap("a", ""), service("ports: [{port: 80}]")).Errors, "app.yaml:4", "forbidden")
}

func (p *controlPlane) otherCluster(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), configMap("b", ""))
	if _, err := embedded.New(w.store); err == nil {
		t.Error("the embedded target took a cluster's state")
	}
	w.settings.Target.Kubeconfig = startControlPlane(t).kubeconfig
	w.restart()
	w.mentions(w.pushTo(api.Unreachable, configMap("a", "")).Errors, "the state folder belongs to")
}

func (p *controlPlane) restartInMidSync(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("old", ""))
	w.commit("app.yaml", strings.Join(configMaps(600), "\n---\n"))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { w.Engine.Run(ctx); close(stopped) }()
	defer func() { stop(); <-stopped }()

	configMaps := p.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if _, err := configMaps.Get(ctx, "c5", metav1.GetOptions{}); err == nil {
			break
		}
	}
	output(t, "", refcluster, "stop-api", p.folder)
	if !w.eventually(func() bool { return w.Status().Sources[0].State == api.Partial }) || w.View().Record(object.ConfigMap.Key("default", "old")) == nil {
		t.Fatalf("got %+v", w.Status().Sources[0])
	}
	output(t, "", refcluster, "start-api", p.folder)
	if !w.eventually(func() bool { return w.Status().Sources[0].State == api.Synced }) {
		t.Fatalf("got %+v", w.Status().Sources[0].Errors)
	}
	if got := strings.Fields(p.kubectl(t, "", "get", "cm", "-o", "name")); len(got) != 600 || w.Status().Sources[0].Objects != 600 {
		t.Errorf("the cluster has %d ConfigMaps", len(got))
	}
	w.must(configMaps.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
}
