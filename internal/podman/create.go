package podman

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"syncd/internal/env"
	"syncd/internal/object"
)

const (
	serviceDomain = "svc.cluster.local"
	maxLogSize    = "10mb" // of one container
)

// inputsOf hashes all that can change in a Pod's containers. Hashing it another way would restart every one of them.
func inputsOf(pod *corev1.Pod, started []env.Container) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q", pod.UID, pod.Status.PodIP)
	for _, c := range started {
		fmt.Fprintf(h, "\n%q %q %q %q", c.Name, c.Image, texts(c.Command), texts(c.Args))
		for _, v := range c.Variables {
			fmt.Fprintf(h, " %q=%q", v.Name, v.Value.Value)
		}
	}
	return fmt.Sprintf("%.16x", h.Sum(nil))
}

func texts(values []env.Value) (words []string) {
	for _, value := range values {
		words = append(words, value.Value)
	}
	return words
}

// create makes the sandbox anew, with every container in it and none started.
func (w *worker) create(ctx context.Context, started []env.Container) error {
	playSpec := w.playSpec()
	for i, spec := range object.Containers(&w.pod.Spec) {
		c, err := w.playContainer(ctx, spec, started[i], playSpec)
		if err != nil {
			return err
		}
		playSpec.Spec.Containers = append(playSpec.Spec.Containers, c)
	}
	if w.sandbox.ID != "" { // the old one is removed only after the pulls, which may fail
		if err := w.terminate(ctx); err != nil {
			return err
		}
	}
	text, err := yaml.Marshal(playSpec)
	if err != nil {
		return errors.New("a variable or an argument holds a control character that Podman can't be given; mount the value as a file")
	}
	args := []string{"kube", "play", "--start=false", "--build=false", "--log-driver", "k8s-file", "--log-opt", "max-size=" + maxLogSize}
	if !w.pod.Spec.HostNetwork {
		args = append(args, "--network", w.runtime.networkName(), "--ip", w.pod.Status.PodIP, "--mac-address", hardwareAddress(w.pod.Status.PodIP))
	}
	w.runtime.creating.Lock()
	limited, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	play := podman(limited, append(args, "-")...)
	play.Stdin = bytes.NewReader(text)
	_, err = output(play)
	w.runtime.creating.Unlock()
	if err == nil {
		err = w.observe(ctx)
	}
	if err == nil {
		err = w.startSandbox(ctx, playSpec.Spec.Containers[0].Image)
	}
	return withoutSecrets(err, started)
}

// startSandbox starts the sandbox, and adds a container that is never started. Podman takes a played pod down once
// all its containers have ended, as after a crash, and one that has yet to start prevents that. It can't use
// the infra container's image, since from Podman 5.5 there is none.
func (w *worker) startSandbox(ctx context.Context, image string) error {
	err := runCommand(ctx, "create", "--pod", w.sandbox.ID, "--name", w.name+"_keeper", "--log-driver", "none", "--pull", "never",
		"--image-volume", "ignore", "--no-healthcheck", "--entrypoint", "/never-started", image)
	if err != nil {
		return err
	}
	return runCommand(ctx, "start", w.sandbox.InfraID)
}

// playSpec returns the Pod for `podman kube play`, as yet without containers. It is built
// from nothing, so that no field or annotation reaches Podman unless it is named here.
func (w *worker) playSpec() *corev1.Pod {
	spec := &w.pod.Spec
	playSpec := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: object.Pod.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: w.name, Labels: map[string]string{
			ownerLabel: w.runtime.owner, objectLabel: w.key.ID(), uidLabel: string(w.pod.UID), addressLabel: w.pod.Status.PodIP, inputsLabel: w.inputs,
			volumesLabel: w.volumes.placement(w.runtime, w.pod), stopLabel: stopPlan(w.pod), graceLabel: fmt.Sprint(int(gracePeriod(w.pod).Seconds())), excludeLabel: strings.Join(exclusions(w.pod, w.runtime.store.Read()), " "),
		}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, HostAliases: spec.HostAliases, ShareProcessNamespace: spec.ShareProcessNamespace,
			HostNetwork: spec.HostNetwork, HostPID: spec.HostPID, HostIPC: spec.HostIPC,
		},
	}
	if !spec.HostNetwork {
		playSpec.Spec.Hostname = cmp.Or(spec.Hostname, strings.TrimRight(w.pod.Name[:min(len(w.pod.Name), 63)], "-."))
		if spec.Subdomain != "" { // as with a kubelet, a Pod knows its own full name before it is ready
			own := corev1.HostAlias{IP: w.pod.Status.PodIP, Hostnames: []string{playSpec.Spec.Hostname + "." + serviceName(spec.Subdomain, w.pod.Namespace)}}
			playSpec.Spec.HostAliases = append(slices.Clip(spec.HostAliases), own)
		}
		playSpec.Spec.DNSConfig = &corev1.PodDNSConfig{
			Searches: []string{w.pod.Namespace + "." + serviceDomain, serviceDomain, "cluster.local"},
			Options:  []corev1.PodDNSConfigOption{{Name: "ndots", Value: new("3")}},
		}
	}
	if security := spec.SecurityContext; security != nil {
		playSpec.Spec.SecurityContext = &corev1.PodSecurityContext{SupplementalGroups: security.SupplementalGroups}
		if security.FSGroup != nil {
			playSpec.Spec.SecurityContext.SupplementalGroups = append(slices.Clip(security.SupplementalGroups), *security.FSGroup)
		}
	}
	return playSpec
}

// playContainer also adds the container's volumes to the Pod.
func (w *worker) playContainer(ctx context.Context, spec corev1.Container, started env.Container, playSpec *corev1.Pod) (c corev1.Container, err error) {
	misconfigured := func(format string, args ...any) error {
		return &startError{reason: "CreateContainerConfigError", message: fmt.Sprintf(format, args...), container: spec.Name}
	}
	c = corev1.Container{
		Name: spec.Name, ImagePullPolicy: corev1.PullNever, WorkingDir: spec.WorkingDir,
		Stdin: spec.Stdin, TTY: spec.TTY, Resources: corev1.ResourceRequirements{Limits: spec.Resources.Limits},
	}
	for _, v := range started.Variables {
		if v.IsBinary() {
			return c, misconfigured("the variable %s is not text; mount the value as a file", v.Name)
		}
		c.Env = append(c.Env, corev1.EnvVar{Name: v.Name, Value: v.Value.Value})
	}
	found, err := w.pull(ctx, spec, started.Image)
	if err != nil {
		return c, err
	}
	c.Image = found.ID
	if c.Command, c.Args, err = playArguments(ctx, texts(started.Command), texts(started.Args), found); err != nil {
		return c, err
	}

	own, shared := cmp.Or(spec.SecurityContext, &corev1.SecurityContext{}), cmp.Or(w.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	c.SecurityContext = &corev1.SecurityContext{
		RunAsUser: cmp.Or(own.RunAsUser, shared.RunAsUser), RunAsGroup: cmp.Or(own.RunAsGroup, shared.RunAsGroup), Privileged: own.Privileged,
		Capabilities: own.Capabilities, ReadOnlyRootFilesystem: own.ReadOnlyRootFilesystem, AllowPrivilegeEscalation: own.AllowPrivilegeEscalation,
	}
	user, _, _ := strings.Cut(found.Config.User, ":")
	if id, err := strconv.ParseInt(user, 10, 64); err == nil && c.SecurityContext.RunAsUser == nil && c.SecurityContext.RunAsGroup != nil {
		c.SecurityContext.RunAsUser = &id // given a group alone, Podman takes root for the user
	}
	if id := c.SecurityContext.RunAsUser; id != nil {
		user = fmt.Sprint(*id)
	}
	if id, _ := strconv.Atoi(user); id == 0 && ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) {
		return c, misconfigured("it has runAsNonRoot, and its user is root or has no number; set runAsUser")
	}

	for _, mount := range spec.VolumeMounts {
		source, readOnly, err := w.volumes.source(w.pod, mount)
		if err != nil {
			return c, misconfigured("volume %s: %v", mount.Name, err)
		}
		name := fmt.Sprint("volume-", len(playSpec.Spec.Volumes))
		playSpec.Spec.Volumes = append(playSpec.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: mount.MountPath, ReadOnly: readOnly})
	}
	return c, nil
}
