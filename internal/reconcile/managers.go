package reconcile

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// managedFields is an object's record of which field manager wrote what.
type managedFields []metav1.ManagedFieldsEntry

// controlPlane has the field managers of Kubernetes' own components. A manager is named after
// its program, so a distribution that builds the components into one program has its own name.
var controlPlane = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "cloud-controller-manager", "clusterrole-aggregation-controller",
	"hyperkube", "k3s", "kubelite", "microshift",
}

// isController reports whether a field manager is a part of Kubernetes or, whatever its name, the one that keeps the object's status.
func (entries managedFields) isController(manager string) bool {
	return slices.Contains(controlPlane, manager) || !strings.HasPrefix(manager, "kubectl") &&
		slices.ContainsFunc(entries, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == manager && m.Subresource == "status" })
}

var bindingAnnotations = `^metadata\.annotations\[(pv|volume|volume\.beta)\.kubernetes\.io/` +
	`(bind-completed|bound-by-controller|provisioned-by|migrated-to|selected-node|storage-provisioner|storage-resizer)]$`

// assignedFields has, by kind, what the scheduler and the controllers assign to an object whose manifest leaves it open.
var assignedFields = map[object.GroupKind]*regexp.Regexp{
	object.Pod:                   regexp.MustCompile(`^spec\.nodeName$`),
	object.PersistentVolumeClaim: regexp.MustCompile(`^spec\.(volumeName|storageClassName)$|` + bindingAnnotations),
	object.PersistentVolume:      regexp.MustCompile(`^spec\.claimRef($|\.)|` + bindingAnnotations),
	object.DaemonSet:             regexp.MustCompile(`^metadata\.annotations\[deprecated\.daemonset\.template\.generation]$`),
}

// isAssigned reports whether a field is one that Kubernetes or a controller fills in, under any field manager.
func isAssigned(key object.Key, path fields.Path) bool {
	assigned := assignedFields[key.GroupKind()]
	return path.Overlaps(fields.Members("metadata", "finalizers")) || assigned != nil && assigned.MatchString(path.String())
}

// deliveryTools are the field managers of Argo CD, Flux and Helm.
var deliveryTools = []string{"argocd-controller", "kustomize-controller", "helm-controller", "helm"}

var trackingKeys = regexp.MustCompile(`^metadata\.(labels|annotations)\[(app\.kubernetes\.io/(instance|managed-by)|` +
	`(argocd\.argoproj\.io|[a-z]+\.toolkit\.fluxcd\.io|meta\.helm\.sh)/.*)]$`)

// isTracking reports whether a delivery tool set a field to find its objects again. Argo CD can be
// told to use any label, so while such a tool is in charge and syncd observes, each of its labels counts.
func isTracking(manager string, path fields.Path, observing bool) bool {
	return slices.Contains(deliveryTools, manager) &&
		(trackingKeys.MatchString(path.String()) || observing && fields.Members("metadata", "labels").Contains(path))
}

// atomicMaps matches the names of the maps that Kubernetes owns as a whole: selectors and references.
var atomicMaps = regexp.MustCompile(`([sS]elector|Ref)$`)

// owns reports whether an entry owns a field. Delivery tools apply many a map as {}, such as a
// Namespace's spec or a container's resources, and don't own what the server then puts into it.
func owns(entry metav1.ManagedFieldsEntry, path fields.Path) bool {
	owned, found := fields.ParseManaged(entry.FieldsV1).Owns(path)
	return found && (len(owned) == len(path) || !slices.Contains(deliveryTools, entry.Manager) || atomicMaps.MatchString(owned[len(owned)-1].Name))
}

// ownerOf returns the field manager that set a field last, preferring any other to syncd. It is empty for a field that nobody owns.
func (entries managedFields) ownerOf(path fields.Path) (owner metav1.ManagedFieldsEntry) {
	for _, m := range entries {
		if m.Subresource == "status" || !owns(m, path) {
			continue
		}
		if owner.Manager == "" || owner.Manager == object.FieldManager || m.Manager != object.FieldManager && owner.Time.Before(m.Time) {
			owner = m
		}
	}
	return owner
}

// writerSince names the one manager that has gained fields since an earlier state of
// the object. A removal has no owner, so this is the only trace of who made it.
func (entries managedFields) writerSince(before managedFields) (writer string) {
	for _, m := range entries {
		gained := !slices.ContainsFunc(before, func(was metav1.ManagedFieldsEntry) bool {
			return was.Manager == m.Manager && was.Subresource == m.Subresource && was.Time.Equal(m.Time) && was.FieldsV1.Size() >= m.FieldsV1.Size()
		})
		if gained && m.Subresource != "status" && m.Manager != object.FieldManager && !entries.isController(m.Manager) {
			if writer != "" {
				return ""
			}
			writer = m.Manager
		}
	}
	return writer
}
