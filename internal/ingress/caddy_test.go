//go:build e2e

package ingress

import (
	"bytes"
	"os/exec"
	"testing"

	"syncd/internal/config"
	"syncd/internal/object"
)

// Validating loads every module and starts none, so no certificate authority is asked.
func TestCaddyTakesTheConfigurationForACME(t *testing.T) {
	table := Read(snapshotOf(t, ingressOf(t, "a", "tls: [{hosts: [shop.example.com]}], "+rules("Prefix", "/"))), true)
	folder := t.TempDir()
	settings := config.Podman{Address: "127.0.0.1", HTTPPort: 8080, HTTPSPort: 8443, ACMEEmail: "ops@example.com", ACMEDirectory: "https://127.0.0.1:1/directory"}
	command := exec.Command("caddy", "validate", "--config", "-")
	command.Env = []string{"HOME=" + folder}
	command.Stdin = bytes.NewReader(Caddy{Settings: settings, Socket: folder + "/socket", Folder: folder}.Configuration(table, func(object.Key) string { return "" }))
	said, err := command.CombinedOutput()
	if err != nil || !bytes.Contains(said, []byte("Valid configuration")) {
		t.Errorf("%v: %s", err, said)
	}
}
