package config

// Target says what holds the objects and what runs them.
type Target struct {
	Kind       TargetKind `toml:"kind"`
	Runtime    Runtime    `toml:"runtime"`
	Kubeconfig string     `toml:"kubeconfig"` // empty for client-go's usual rules, then in-cluster credentials
	Context    string     `toml:"context"`    // empty for the kubeconfig's current context
	Observe    bool       `toml:"-"`          // drift is reported, and nothing is written to the cluster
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

type targetSection struct {
	Target
	Mode string `toml:"mode"`
}

func (given targetSection) check(t section) Target {
	target := given.Target
	choice(t, "kind", "target", target.Kind, Embedded, Kubernetes)
	if choice(t, "runtime", "runtime", target.Runtime, NoRuntime, PodmanRuntime); target.Runtime != NoRuntime && target.Kind == Kubernetes {
		t.refuse("runtime", "a cluster runs its own Pods; remove this key, or set kind = \"embedded\"")
	}
	if target.Kubeconfig != "" {
		target.Kubeconfig = absolute(t.dir, target.Kubeconfig)
	}
	choice(t, "mode", "mode", given.Mode, "apply", "observe")
	target.Observe = given.Mode == "observe"
	if target.Kind != Embedded {
		return target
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
	return target
}
