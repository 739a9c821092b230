package sync_test

import (
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
)

func TestGeneratedValuesFollowTheirObjects(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].Apps = []string{"*/*"} })
	chart := func(folder, stage string) []string {
		return []string{folder + "/Chart.yaml", chartFile, folder + "/values.yaml", "stage: " + stage, folder + "/templates/c.yaml", passwordChart}
	}
	w.commit(chart("prod/db", "prod")...)
	w.sync(api.SyncRequest{}, api.Synced)
	password := w.get("ConfigMap/db-prod", ".data.password")
	w.commit(chart("staging/db", "staging")...)
	w.sync(api.SyncRequest{}, api.Synced)
	other := w.get("ConfigMap/db-staging", ".data.password")
	if other == password || len(other) != 16 {
		t.Fatalf("staging has %q, and production %q", other, password)
	}
	w.commit(append(chart("live/db", "prod"), "prod", "")...)
	w.sync(api.SyncRequest{}, api.Synced)
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.password", password+" "+other)
}

const secretChart = `{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Values.stage }}"}, stringData: {password: "{{ randAlpha 16 }}"}}`

func chartIn(folder, stage string) []string {
	return []string{folder + "/Chart.yaml", chartFile, folder + "/values.yaml", "stage: " + stage, folder + "/templates/s.yaml", secretChart,
		folder + "/templates/c.yaml", configMap(`"{{ .Release.Name }}-{{ .Values.stage }}"`, "")}
}

func (w *world) password(name string) string {
	w.Helper()
	secret, ok := w.View().Store.Secret("default", name)
	if !ok {
		w.Fatalf("there is no Secret %s", name)
	}
	return string(secret.Data["password"])
}

func TestOnlyItsOwnSecretGetsARemovedAppsPassword(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].Apps = []string{"*/*"} })
	w.commit(append(chartIn("staging/db", "staging"), "other/app/x.yaml", configMap("x", ""))...)
	w.sync(api.SyncRequest{}, api.Synced)
	password := w.password("staging")
	for _, files := range [][]string{{"staging", ""}, chartIn("prod/db", "prod"), chartIn("test/db", "staging")} {
		w.commit(files...)
		w.sync(api.SyncRequest{}, api.Synced)
	}
	if w.password("prod") == password || w.password("staging") != password {
		t.Errorf("staging had %s and has %s, and production has %s", password, w.password("staging"), w.password("prod"))
	}
}

func TestRenamingAChartsFolderIsHeldForItsPasswords(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit(chartIn("apps/db", "prod")...)
	w.sync(api.SyncRequest{}, api.Synced)
	password := w.password("prod")
	w.commit(append(chartIn("apps/pg", "prod"), "apps/db", "")...)
	result := w.sync(api.SyncRequest{}, api.Held)
	w.mentions(result.Errors, "Secret prod", "new passwords")
	w.mentions(result.Warnings, "until app apps/pg has taken it over")
	if w.expect("ConfigMap", names, "db-prod"); w.password("prod") != password {
		t.Error("the password has changed")
	}
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expectApps("pg synced")
	w.expect("ConfigMap", names, "pg-prod")
	if len(w.historyOf("db")) != 2 {
		t.Errorf("the removed app's history is %+v", w.historyOf("db"))
	}
}
