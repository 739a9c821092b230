package config

// Target says what holds the objects and what runs them.
type Target struct {
	Kind       TargetKind
	Runtime    Runtime
	Kubeconfig string // empty for client-go's usual rules, then in-cluster credentials
	Context    string // empty for the kubeconfig's current context
	Observe    bool   // drift is reported, and nothing is written to the cluster
}

// TargetKind is what holds the objects.
type TargetKind string

// Runtime is what runs the embedded store's Pods.
type Runtime string

// The targets and the runtimes.
const (
	Embedded   TargetKind = "embedded"
	Kubernetes TargetKind = "kubernetes"

	NoRuntime     Runtime = "none"
	PodmanRuntime Runtime = "podman"
)

func (target *Target) read(t *table, dir string) {
	choice(t, "kind", "target", &target.Kind, Embedded, Kubernetes)
	if choice(t, "runtime", "runtime", &target.Runtime, NoRuntime, PodmanRuntime); target.Runtime != NoRuntime && target.Kind == Kubernetes {
		t.refuse("runtime", "a cluster runs its own Pods; remove this key, or set kind = \"embedded\"")
	}
	if t.text("kubeconfig", &target.Kubeconfig); target.Kubeconfig != "" {
		target.Kubeconfig = absolute(dir, target.Kubeconfig)
	}
	t.text("context", &target.Context)
	mode := "apply"
	choice(t, "mode", "mode", &mode, "apply", "observe")
	target.Observe = mode == "observe"
	if target.Kind != Embedded {
		return
	}
	const remedy = `needs a cluster; set kind = "kubernetes" in [target], or remove it`
	if target.Kubeconfig != "" {
		t.refuse("kubeconfig", remedy)
	}
	if target.Context != "" {
		t.refuse("context", remedy)
	}
	if target.Observe {
		t.refuse("mode", `"observe" `+remedy)
	}
}
