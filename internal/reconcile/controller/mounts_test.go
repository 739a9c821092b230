package controller_test

import (
	"fmt"
	"slices"
	"testing"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

const (
	wholeConfig = "configMap: {name: c}"
	restarts    = `syncd/restart-on-config-change: "true"`
)

func mounting(kind, annotations, volume, mount string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w, annotations: {%s}}, spec: {selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}},
  spec: {volumes: [{name: v, %s}], containers: [{name: c, image: v1, volumeMounts: [{name: v, mountPath: /v, %s}]}]}}}}`, kind, annotations, volume, mount)
}

func secret(data string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {" + data + "}}"
}

// replacesPods reports whether a change leaves other Pods than it found.
func (c *cluster) replacesPods(change func()) bool {
	before := c.list(object.Pod)
	change()
	return !slices.EqualFunc(before, c.list(object.Pod), func(a, b *state.Entry) bool { return a.UID == b.UID })
}

func TestAPodWaitsForWhatItMounts(t *testing.T) {
	for _, test := range []struct{ volume, present, missing string }{
		{wholeConfig, secret(""), config("")},
		{"secret: {secretName: s}", config(""), secret("")},
		{"configMap: {name: c, items: [{key: used, path: f}]}", config("other: x"), config("used: x")},
		{"projected: {sources: [{configMap: {name: c}}, {secret: {name: s, items: [{key: used, path: f}]}}]}", config(""), secret("used: x")},
	} {
		c := newCluster(t)
		c.write(test.present, mounting("Deployment", "", test.volume, ""))
		c.expectPods("v1?")
		c.write(test.missing)
		c.expectPods("v1")
	}
	for _, volume := range []string{"configMap: {name: c, optional: true}", "configMap: {name: kube-root-ca.crt}"} {
		c := newCluster(t)
		c.write(mounting("Deployment", "", volume, ""))
		c.expectPods("v1")
	}
}

func TestAChangeToMountedFiles(t *testing.T) {
	for _, test := range []struct {
		kind, annotations, volume, mount, change, pods string
		replaced                                       bool
	}{
		{"Deployment", "", wholeConfig, "", config("used: new"), "v1", false},
		{"Deployment", "", wholeConfig, "subPath: used", config("used: new"), "v1!", false},
		{"Deployment", "", wholeConfig, "subPath: used", config("used: old, other: new"), "v1", false},
		{"Deployment", restarts, wholeConfig, "", config("used: old, other: new"), "v1", true},
		{"Deployment", restarts, wholeConfig, "subPath: used", config("used: new"), "v1", true},
		{"Deployment", restarts, "configMap: {name: c, items: [{key: used, path: f}]}", "", config("used: old, other: new"), "v1", false},
		{"Deployment", restarts, "configMap: {name: c, items: [{key: used, path: f}]}", "", config(""), "v1!", false}, // a new Pod couldn't start
		{"Deployment", restarts, "projected: {sources: [{secret: {name: s, optional: true}}]}", "", secret("a: b"), "v1", true},
		{"ReplicaSet", restarts, wholeConfig, "", config("used: new"), "v1", true},
	} {
		c := newCluster(t)
		c.write(config("used: old"), mounting(test.kind, test.annotations, test.volume, test.mount))
		if got := c.replacesPods(func() { c.write(test.change) }); got != test.replaced {
			t.Errorf("%+v: replaced is %v", test, got)
		}
		c.expectPods(test.pods)
	}
}

// forgetMounts leaves the Pods' rows as the first release wrote them.
func (c *cluster) forgetMounts(also func(*state.WriteTxn)) {
	_ = c.store.Write(func(txn *state.WriteTxn) error { // a store in memory can't fail
		for id, started := range state.PodEnv.All(txn.Before, "") {
			started[0].Mounts = nil
			state.PodEnv.Put(txn, id, started)
		}
		also(txn)
		return nil
	})
}

func TestAnUpgradeRollsNothingAndTheNextChangeDoes(t *testing.T) {
	c := newCluster(t)
	c.write(config("used: old"), mounting("Deployment", restarts, wholeConfig, "subPath: used"))
	c.forgetMounts(func(*state.WriteTxn) {})
	if c.replacesPods(func() { c.do((*controller.Txn).RecordMounts) }) {
		t.Error("the upgrade rolled")
	}
	c.expectPods("v1")
	if !c.replacesPods(func() { c.write(config("used: new")) }) {
		t.Error("the first change after the upgrade rolled nothing")
	}
}

func TestAnUpgradeStopsASimulatedPodThatNeverCouldStart(t *testing.T) {
	c := newCluster(t)
	c.write(config(""), mounting("Deployment", "", wholeConfig, ""))
	c.forgetMounts(func(txn *state.WriteTxn) { txn.Delete(object.ConfigMap.Key("default", "c")) })
	c.do((*controller.Txn).RecordMounts)
	c.expectPods("v1?")
}

func TestUsersAreAllThePodsThatNeedASecret(t *testing.T) {
	needing := func(name, spec string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: c, image: v1}], " + spec + "}}"
	}
	c := newCluster(t)
	c.write("{apiVersion: v1, kind: ServiceAccount, metadata: {name: puller}, imagePullSecrets: [{name: s}]}",
		needing("account", "serviceAccountName: puller"),
		needing("driver", "volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: s}}}]"),
		needing("init", "initContainers: [{name: i, image: v1, envFrom: [{secretRef: {name: s}}]}]"),
		needing("pull", "serviceAccountName: puller, imagePullSecrets: [{name: s}]"),
		needing("own-login", "serviceAccountName: puller, imagePullSecrets: [{name: other}]"),
		needing("none", ""))
	var got []string
	for _, user := range c.store.Read().Users(object.Secret.Key("default", "s")) {
		got = append(got, user.Key.Name)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"account", "driver", "init", "pull"}) {
		t.Errorf("got %v", got)
	}
}
