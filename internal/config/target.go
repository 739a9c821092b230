package config

func (target *Target) read(t *table, dir string) {
	if t.text("kind", &target.Kind); target.Kind != "embedded" && target.Kind != "kubernetes" {
		t.refuse("kind", "%q is not a target; write \"embedded\" or \"kubernetes\"", target.Kind)
	}
	if t.text("runtime", &target.Runtime); target.Runtime != "none" && target.Runtime != "podman" {
		t.refuse("runtime", "%q is not a runtime; write \"none\" or \"podman\"", target.Runtime)
	} else if target.Runtime != "none" && target.Kind == "kubernetes" {
		t.refuse("runtime", "a cluster runs its own Pods; remove this key, or set kind = \"embedded\"")
	}
	if t.text("kubeconfig", &target.Kubeconfig); target.Kubeconfig != "" {
		target.Kubeconfig = absolute(dir, target.Kubeconfig)
	}
	t.text("context", &target.Context)
	mode := "apply"
	if t.text("mode", &mode); mode != "apply" && mode != "observe" {
		t.refuse("mode", "%q is not a mode; write \"apply\" or \"observe\"", mode)
	}
	target.Observe = mode == "observe"
	if target.Kind != "embedded" {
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
