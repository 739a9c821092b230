package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"syncd/internal/inputtest"
)

// TestFetchedSources runs scripts against a Helm repository and a registry, each of which has the chart web.
func TestFetchedSources(t *testing.T) {
	repository, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
	publish := func(version string) {
		chart := map[string]string{
			"values.yaml":        "color: grey\nsize: s\n",
			"templates/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata: {version: v{{ .Chart.Version }}, color: {{ .Values.color }}, size: {{ .Values.size }} }\n",
		}
		repository.AddChart("web", version, chart)
		registry.PushChart("charts", "web", version, chart)
	}
	configMap := func(name, version string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {version: " + version + "}}"
	}
	push := func(tag, version string) string {
		return registry.PushArtifact("deploy", tag, map[string]string{
			"prod/a/a.yaml": configMap("a", version), "prod/a/broken.yaml": "kind: [", "prod/b/kustomization.yaml": "resources: [../../base]",
			"base/kustomization.yaml": "resources: [b.yaml]", "base/b.yaml": configMap("b", version),
		})
	}
	publish("1.0.0")
	publish("2.0.0")
	digest := push("latest", "one")
	runScriptsWith(t, "testdata/fetched", func(params *testscript.Params) {
		setup := params.Setup
		params.Setup = func(env *testscript.Env) error {
			env.Setenv("REPOSITORY", repository.URL)
			env.Setenv("REGISTRY", registry.URL)
			env.Setenv("DIGEST", digest)
			return setup(env)
		}
		params.Cmds["publish"] = func(_ *testscript.TestScript, _ bool, args []string) { publish(args[0]) }
		params.Cmds["push"] = func(_ *testscript.TestScript, _ bool, args []string) { push(args[0], args[1]) }
		params.Cmds["outage"] = func(_ *testscript.TestScript, over bool, _ []string) { repository.SetDown(!over) }
		params.Cmds["login"] = func(_ *testscript.TestScript, _ bool, args []string) { registry.RequireLogin(args[0], args[1]) }
	})
}
