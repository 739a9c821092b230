package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
)

// Version returns the API server's major and minor version, such as "1.35". It is
// empty for a server that doesn't tell. The answer is kept until the connection is
// made again or a watch is resumed, as happens when the server is upgraded.
func (t *Target) Version(ctx context.Context) (string, error) {
	c, err := t.connect(ctx)
	if err != nil {
		return "", err
	}
	if known := c.version.Load(); known != nil {
		return *known, nil
	}
	body, err := c.rest.Get().AbsPath("/version").Timeout(requestTimeout).Do(ctx).Raw()
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		t.resetClient(c, err)
		return "", fmt.Errorf("asking for the cluster's version: %w", explain(err))
	}
	release := releaseOf(body)
	c.version.Store(&release)
	return release, nil
}

func (t *Target) forgetVersion() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.client != nil {
		t.client.version.Store(nil)
	}
}

// majorMinor leaves out what vendors add, as in "1.35+" and "v1.35.2-eks-4f4795d".
var majorMinor = regexp.MustCompile(`^v?(\d+\.\d+)`)

// releaseOf reads the reply of /version. A server that emulates an earlier release serves that release's APIs.
func releaseOf(reply []byte) string {
	var info version.Info
	if json.Unmarshal(reply, &info) != nil {
		return ""
	}
	for _, text := range []string{info.EmulationMajor + "." + info.EmulationMinor, info.Major + "." + info.Minor, info.GitVersion} {
		if match := majorMinor.FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}
