package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"syncd/internal/app"
)

type releaseSpec struct {
	commonSpec
	Chart *struct {
		Metadata tuning    `json:"metadata"` // of the HelmChart that Flux makes
		Spec     chartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef         *reference        `json:"chartRef"`
	ReleaseName      string            `json:"releaseName"`
	StorageNamespace string            `json:"storageNamespace"`
	Values           json.RawMessage   `json:"values"`
	ValuesFrom       []valuesReference `json:"valuesFrom"`
	PostRenderers    []struct {
		Kustomize edits `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string `json:"postRenderStrategy"`
	DriftDetection     struct {
		Mode   string       `json:"mode"`
		Ignore []ignoreRule `json:"ignore"`
	} `json:"driftDetection"`
	Timeout string `json:"timeout"`
	Install struct {
		action
		CreateNamespace bool   `json:"createNamespace"`
		SkipCRDs        bool   `json:"skipCRDs"`
		Replace         tuning `json:"replace"`
	} `json:"install"`
	Upgrade struct {
		action
		PreserveValues          bool   `json:"preserveValues"`
		ChartNameChangeStrategy string `json:"chartNameChangeStrategy"`
		Force                   tuning `json:"force"` // Helm's, which sends whole objects and recreates none
		CleanupOnFail           tuning `json:"cleanupOnFail"`
	} `json:"upgrade"`
	Test struct {
		Enable         bool   `json:"enable"`
		Timeout        tuning `json:"timeout"`
		IgnoreFailures tuning `json:"ignoreFailures"`
		Filters        tuning `json:"filters"`
	} `json:"test"`
	Rollback struct {
		DisableHooks       bool   `json:"disableHooks"`
		Timeout            tuning `json:"timeout"`
		DisableWait        tuning `json:"disableWait"`
		DisableWaitForJobs tuning `json:"disableWaitForJobs"`
		Recreate           tuning `json:"recreate"` // Helm 4 has dropped it
		Force              tuning `json:"force"`
		CleanupOnFail      tuning `json:"cleanupOnFail"`
		ServerSideApply    tuning `json:"serverSideApply"`
	} `json:"rollback"`
	Uninstall struct {
		DisableHooks        bool   `json:"disableHooks"`
		DeletionPropagation string `json:"deletionPropagation"`
		Timeout             tuning `json:"timeout"`
		KeepHistory         tuning `json:"keepHistory"`
		DisableWait         tuning `json:"disableWait"`
	} `json:"uninstall"`
	MaxHistory       tuning `json:"maxHistory"`
	PersistentClient tuning `json:"persistentClient"`
	WaitStrategy     tuning `json:"waitStrategy"`
}

// action has the fields that install and upgrade share.
type action struct {
	CRDs                    string `json:"crds"`
	Timeout                 string `json:"timeout"`
	DisableWait             bool   `json:"disableWait"`
	DisableHooks            bool   `json:"disableHooks"`
	DisableSchemaValidation bool   `json:"disableSchemaValidation"`
	DisableTakeOwnership    bool   `json:"disableTakeOwnership"`
	Strategy                struct {
		Name          string `json:"name"`
		RetryInterval tuning `json:"retryInterval"`
	} `json:"strategy"`
	Remediation struct {
		Retries              int    `json:"retries"`
		RemediateLastFailure *bool  `json:"remediateLastFailure"`
		Strategy             string `json:"strategy"`
		IgnoreTestFailures   tuning `json:"ignoreTestFailures"`
	} `json:"remediation"`
	DisableWaitForJobs       tuning `json:"disableWaitForJobs"`
	DisableOpenAPIValidation tuning `json:"disableOpenAPIValidation"`
	ServerSideApply          tuning `json:"serverSideApply"`
}

// defaultTimeout is how long Flux waits for a release.
const defaultTimeout = "5m"

func (r *resolver) release() {
	spec, at := specOf[releaseSpec](r, r.pointer)
	r.common(spec.commonSpec, at)
	own := r.pointer.Key
	recipe := &app.ReleaseRecipe{
		Name: releaseName(spec, own.Name), Namespace: cmp.Or(spec.TargetNamespace, own.Namespace),
		Values: string(spec.Values), ValuesFrom: r.valuesFrom(spec.ValuesFrom, at),
		Metadata: spec.CommonMetadata, PostRenderStrategy: spec.PostRenderStrategy,
		SkipSchema: spec.Install.DisableSchemaValidation || spec.Upgrade.DisableSchemaValidation, NoHooksOn: spec.withoutHooks(),
	}
	r.oneOf(at.at("postRenderStrategy"), spec.PostRenderStrategy, "nohooks", "combined", "separate")
	for _, renderer := range spec.PostRenderers {
		recipe.PostRenderers = append(recipe.PostRenderers, renderer.Kustomize.inOrder())
	}
	r.Recipe.Release = recipe
	r.chart(spec, at)
	r.releaseRules(spec, at)
	r.rollBack(spec, at)
	r.unsupported(spec, at)
}

// releaseName cuts a name that is too long for Helm as Flux does, to 40 characters and a hash.
func releaseName(spec releaseSpec, name string) string {
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	name = cmp.Or(spec.ReleaseName, name)
	if len(name) > 53 {
		sum := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%.40s-%x", name, sum[:6])
	}
	return name
}

func (spec releaseSpec) withoutHooks() (occasions []app.Occasion) {
	disabled := []bool{spec.Install.DisableHooks, spec.Upgrade.DisableHooks, spec.Rollback.DisableHooks, spec.Uninstall.DisableHooks}
	for i, occasion := range []app.Occasion{app.Install, app.Upgrade, app.Rollback, app.Delete} {
		if disabled[i] {
			occasions = append(occasions, occasion)
		}
	}
	return occasions
}

func (r *resolver) releaseRules(spec releaseSpec, at place) {
	r.Rules.KeepOnRemoval = spec.Suspend || spec.Uninstall.DeletionPropagation == "orphan"
	r.Rules.Readiness.All = !spec.Install.DisableWait && !spec.Upgrade.DisableWait
	if spec.Install.CreateNamespace && spec.TargetNamespace != "" {
		r.Rules.Namespace = &app.NewNamespace{Name: spec.TargetNamespace}
	}

	r.oneOf(at.at("driftDetection.mode"), spec.DriftDetection.Mode, "enabled", "warn", "disabled")
	r.Rules.NoHeal = spec.DriftDetection.Mode != "enabled"
	r.ignore(spec.DriftDetection.Ignore, false)

	r.oneOf(at.at("install.crds"), spec.Install.CRDs, "Skip", "Create", "CreateReplace")
	r.oneOf(at.at("upgrade.crds"), spec.Upgrade.CRDs, "Skip", "Create", "CreateReplace")
	r.Rules.CRDs = app.CreateCRDs
	if spec.Upgrade.CRDs == "CreateReplace" {
		r.Rules.CRDs = app.ReplaceCRDs
	}
	skipsOnInstall := spec.Install.CRDs == "Skip" || spec.Install.CRDs == "" && spec.Install.SkipCRDs
	r.Recipe.Release.SkipCRDs = skipsOnInstall && cmp.Or(spec.Upgrade.CRDs, "Skip") == "Skip"
}

// rollBack has a failed upgrade rolled back if that is where Flux's retries would leave it.
func (r *resolver) rollBack(spec releaseSpec, at place) {
	remediation := spec.Upgrade.Remediation
	remediates := remediation.Retries != 0
	if remediation.RemediateLastFailure != nil && remediation.Retries >= 0 {
		remediates = *remediation.RemediateLastFailure
	}
	if !remediates || spec.Upgrade.Strategy.Name == "RetryOnFailure" {
		return
	}
	if remediation.Strategy == "uninstall" {
		r.notActedOn(at.at("upgrade.remediation.strategy"), "syncd does not uninstall a release whose upgrade fails; use rollback")
		return
	}
	from := at.at("timeout")
	if spec.Upgrade.Timeout != "" {
		from = at.at("upgrade.timeout")
	}
	timeout := cmp.Or(spec.Upgrade.Timeout, spec.Timeout, defaultTimeout)
	var err error
	r.Rules.RollBackAfter, err = time.ParseDuration(timeout)
	if err != nil && !app.Placeholder.MatchString(timeout) {
		r.refuse(from, "is not a duration; write it as 90s or 5m")
	}
}

// unsupported refuses or names the remaining fields.
func (r *resolver) unsupported(spec releaseSpec, at place) {
	const takesOver = "syncd takes over the objects that a release declares, and can't be kept from it; remove this"
	if spec.Install.DisableTakeOwnership {
		r.refuse(at.at("install.disableTakeOwnership"), takesOver)
	}
	if spec.Upgrade.DisableTakeOwnership {
		r.refuse(at.at("upgrade.disableTakeOwnership"), takesOver)
	}
	if spec.Upgrade.PreserveValues {
		r.refuse(at.at("upgrade.preserveValues"), "syncd renders from the declared values alone, and would drop those of earlier releases; declare them all, and remove this")
	}
	if spec.Upgrade.ChartNameChangeStrategy == "Reinstall" {
		r.notActedOn(at.at("upgrade.chartNameChangeStrategy"), "syncd upgrades in place when the chart's name changes")
	}
	if spec.Test.Enable {
		r.notActedOn(at.at("test.enable"), "syncd does not run Helm tests")
	}
	if spec.Uninstall.DeletionPropagation == "orphan" {
		r.notActedOn(at.at("uninstall.deletionPropagation"), "syncd can't delete an object and keep its Pods, so it keeps both when the release is removed")
	}
}

type valuesReference struct {
	dataReference
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Literal    bool   `json:"literal"`
}

func (r *resolver) valuesFrom(refs []valuesReference, at place) (all []app.FluxValues) {
	for i, ref := range refs {
		from, key := at.at("valuesFrom[%d]", i), cmp.Or(ref.ValuesKey, "values.yaml")
		declared, unknown := r.find(ref.dataReference, r.pointer.Key.Namespace, from)
		text, hasKey := dataOf(declared)[key]
		values := app.FluxValues{Text: text, TargetPath: ref.TargetPath, Literal: ref.Literal, Field: from.field}
		switch {
		case unknown != "":
			values.Text, values.Unknown = app.Unknown(key), true
		case declared == nil, !hasKey && ref.Optional:
			continue
		case !hasKey:
			r.refuse(from, "%s has no key %q; add it, or name another in valuesKey", declared.Key, key)
		case isEncrypted(declared, text):
			r.warn(from, "%s of %s is encrypted, so what it gives is unknown to a plan", key, declared.Key)
			values.Text, values.Unknown = placeholderFor(key, text), true
		case isSecret(declared, text):
			r.Recipe.Hidden = append(r.Recipe.Hidden, text)
		}
		if declared != nil && declared.Concealed && !values.Unknown && app.Placeholder.MatchString(text) {
			r.warn(from, "some values in %s of %s are unknown to a plan", key, declared.Key)
			r.Recipe.Concealed = true
		}
		r.Recipe.Concealed = r.Recipe.Concealed || values.Unknown
		all = append(all, values)
	}
	return all
}
