package config

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
)

// PlanFlags is the command line of a plan.
type PlanFlags struct {
	Flags
	Base    string
	BaseRef string
	// Like names a configured source whose chart, path, apps, exclude and helm settings the plan takes.
	Like string
	// KubeVersion is that of the cluster that the plan is for.
	KubeVersion string
}

var releaseNumber = regexp.MustCompile(`^v?\d{1,4}\.\d{1,4}(\.\d{1,4}([-+][\w.+-]+)?)?$`)

// LoadPlan returns the settings of a plan, which have the embedded
// target, and the two sides to compare. Base is nil if none was asked for.
func LoadPlan(flags PlanFlags) (c *Config, base *Source, head Source, err error) {
	if flags.KubeVersion != "" && !releaseNumber.MatchString(flags.KubeVersion) {
		return nil, nil, head, fmt.Errorf("--kube-version is %q; write a version such as 1.36", flags.KubeVersion)
	}
	workDir, err := os.Getwd()
	if err != nil {
		return nil, nil, head, fmt.Errorf("finding the working folder: %w", err)
	}
	if c, err = readFile(flags.Flags, workDir, true); err != nil {
		return nil, nil, head, err
	}
	var like Source
	if flags.Like != "" {
		at := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == flags.Like })
		if at < 0 {
			return nil, nil, head, fmt.Errorf("--source: the configuration has no source %q; name its file with --config", flags.Like)
		}
		like = c.Sources[at]
	}
	flags.Path, flags.Chart = cmp.Or(flags.Path, like.Path), cmp.Or(flags.Chart, like.Chart)
	if len(flags.Apps) == 0 {
		flags.Apps = like.Apps
	}
	if err := c.apply(flags.Flags, workDir); err != nil {
		return nil, nil, head, err
	}
	head = c.Sources[0]
	head.Exclude, head.Helm, head.Jsonnet = like.Exclude, like.Helm, like.Jsonnet
	head.Follow, head.Destinations, head.Aliases = cmp.Or(head.Follow, like.Follow), like.Destinations, append(head.Aliases, like.Aliases...)
	if flags.Like != "" {
		head.Aliases = append(head.Aliases, like.URL)
	}
	head.Helm.Release, head.Helm.Namespace = cmp.Or(flags.Helm.Release, like.Helm.Release), cmp.Or(flags.Helm.Namespace, like.Helm.Namespace)
	head.addValues(workDir, flags.Helm.Values)
	c.Target = Target{Kind: Embedded, Runtime: c.Target.Runtime}
	if flags.Base != "" || flags.BaseRef != "" {
		base = new(head)
		base.URL, base.Ref = location(workDir, cmp.Or(flags.Base, flags.Source)), flags.BaseRef
		base.Helm.Optional = true
		head.ComparedWith.URL, head.ComparedWith.Ref, base.ComparedWith.URL, base.ComparedWith.Ref = base.URL, base.Ref, head.URL, head.Ref
		_, err = base.checkFetched()
		if err != nil {
			return nil, nil, head, fmt.Errorf("--base: --chart %w", err)
		}
	}
	return c, base, head, nil
}
