package web_test

import (
	"strings"
	"testing"
)

const twoClusters = `---
{apiVersion: a.example/v1, kind: Cluster, metadata: {name: db}, spec: {size: 1}}
---
{apiVersion: b.example/v1, kind: Cluster, metadata: {name: db}, spec: {size: 1}}
---
{apiVersion: b.example/v1, kind: Gadget, metadata: {name: one}}`

func TestKindsOfOneNameAreToldApart(t *testing.T) {
	s := newSite(t)
	s.land(manifest + twoClusters)
	for _, group := range []string{"a.example", "b.example"} {
		query, label := "kind=Cluster&namespace=default&name=db&group="+group, "Cluster."+group+" db"
		s.shows(s.send(200, "GET", "/object?"+query, ""), "<title>"+label, "<h1>"+label+"</h1>")
		s.shows(s.send(200, "GET", "/objects?kind=Cluster", ""), "<td>Cluster."+group+"</td>")
		s.shows(s.send(201, "POST", "/v1/overrides", `{"kind":"Cluster.`+group+`","name":"db","patch":{"spec":{"size":2}}}`), `"summary":"patched `+label)
	}
	s.shows(s.pageOf("Gadget", "one"), "<h1>Gadget one</h1>")

	s.send(200, "POST", "/signin", "token="+token)
	s.shows(s.send(200, "GET", "/change?action=edit&kind=Cluster&namespace=default&name=db&group=a.example", ""), "<title>Edit Cluster.a.example db")
}

func TestARevertTakesTheEndOfAnAppsName(t *testing.T) {
	s := newSite(t)
	s.repo.Write(".shop/all.yaml", strings.ReplaceAll(manifest, "web", "shop"))
	s.land(manifest + `---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop, namespace: flux-system},
  spec: {interval: 1h, prune: true, path: ./.shop, targetNamespace: default, sourceRef: {kind: GitRepository, name: flux-system}}}`)
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":2}`)

	for path, body := range map[string]string{"/v1/revert": `{"app":"shop"}`, "/v1/sync?app=shop&revert=true": "{}"} {
		s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"shop","action":"scale","replicas":2}`)
		s.send(200, "POST", path, body)
		left := s.reporter.Overrides()
		if len(left) != 1 || left[0].Name != "web" {
			t.Fatalf("%s should leave only the other app's override, and leaves %v", path, left)
		}
	}
}

func TestAHealthLineNamesTheGroupOfAnAmbiguousKind(t *testing.T) {
	s := newSite(t)
	s.land(manifest + twoClusters)
	s.send(201, "POST", "/v1/overrides", `{"action":"delete","kind":"Cluster.b.example","name":"db"}`)
	unhealthy := s.reporter.Status().Sources[0].Unhealthy
	if len(unhealthy) != 1 || !strings.HasPrefix(unhealthy[0].String(), "Cluster.b.example db is ") {
		t.Errorf("got %v", unhealthy)
	}
	s.shows(s.send(200, "GET", "/", ""), ">Cluster.b.example db</a> <span")
}
