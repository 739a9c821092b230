package object

// The Kubernetes whose kinds and rules these are.
const (
	KubernetesMajor   = "1"
	KubernetesMinor   = "34"
	KubernetesRelease = KubernetesMajor + "." + KubernetesMinor
	KubernetesVersion = KubernetesRelease + ".0"
)
