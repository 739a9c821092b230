package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/plan"
	"syncd/internal/state"
)

func planCommand() *cobra.Command {
	var flags config.PlanFlags
	var output string
	var exitCode bool
	command := &cobra.Command{
		Use:   "plan SOURCE",
		Short: "Show what a revision would do, with no daemon, cluster or credentials",
		Long: `Plan applies the base to a throwaway store, applies SOURCE over it with the
daemon's own engine and controllers, and shows what happened. Without a base it
checks SOURCE. It exits 0, or 1 if any app would be refused or the
source declares no objects.`,
		Example: `  syncd plan .                               check this folder
  syncd plan . --base-ref origin/main        what would my edits do?
  syncd plan . --path clusters/prod --base-ref origin/main
  syncd plan . --ref feature --base-ref main --path apps --output markdown
  syncd plan https://charts.example.com --chart web --ref 2.0.0 --base-ref 1.4.2`,
		Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if !slices.Contains([]string{"text", "markdown", "json"}, output) {
				return fmt.Errorf("--output is %q; write text, markdown or json", output)
			}
			flags.Source = args[0]
			report, err := makePlan(command.Context(), flags)
			if err == nil {
				err = printPlan(command.OutOrStdout(), report, output)
			}
			switch {
			case err != nil:
				return err
			case len(report.Errors) > 0:
				return errReported
			case exitCode && report.Differs():
				return errDiffers
			}
			return nil
		},
	}
	set := command.Flags()
	set.SortFlags = false
	set.StringVar(&flags.Base, "base", "", "compare with `SOURCE`")
	set.StringVar(&flags.BaseRef, "base-ref", "", "compare with `REF`, of the base or else of SOURCE")
	set.StringVar(&flags.Ref, "ref", "", "plan `REF`: a branch, tag or commit (default a folder as it is, or a remote's HEAD)")
	set.StringVar(&flags.Path, "path", "", "read only the folder `DIR` within both")
	set.StringVarP(&output, "output", "o", "text", "print `FORMAT`: text, markdown or json")
	set.BoolVar(&exitCode, "exit-code", false, "exit 2 if an object changes or, without a base, if there is a warning")
	set.StringVar(&flags.Config, "config", "", "read prune limits and ignore rules from `FILE` (default ./config.toml, if it exists)")
	renderingFlags(command, &flags)
	return command
}

// renderingFlags adds the flags that plan and render share.
func renderingFlags(command *cobra.Command, flags *config.PlanFlags) {
	set := command.Flags()
	set.StringArrayVar(&flags.Apps, "apps", nil, "make an app of each folder that matches `GLOB`, from the path; may be repeated")
	set.StringVar(&flags.Like, "source", "", "take chart, path, apps, exclude, Helm and Jsonnet settings from the configured source `NAME`")
	set.StringVar(&flags.KubeVersion, "kube-version", "", "assume a cluster of Kubernetes `V`, such as 1.36 (default "+object.KubernetesRelease+")")
	pointerFlags(command, &flags.Flags)
	chartFlags(command, &flags.Flags)
}

// pointerFlags adds the flags that say how Flux's and Argo CD's pointers are followed.
func pointerFlags(command *cobra.Command, flags *config.Flags) {
	set := command.Flags()
	set.StringArrayVar(&flags.Aliases, "alias", nil, "take `URL` in a pointer of Flux or Argo CD for this source; may be repeated")
	set.BoolFunc("follow", "make an app of each pointer, or with --follow=false treat it as a plain object (default true, but for a cluster in apply mode)", func(text string) error {
		follow, err := strconv.ParseBool(text)
		flags.Follow = &follow
		return err
	})
}

// chartFlags adds the flags that say which chart is rendered, and how.
func chartFlags(command *cobra.Command, flags *config.Flags) {
	set := command.Flags()
	set.StringVar(&flags.Chart, "chart", "", "take the chart `NAME` of the Helm repository or registry at SOURCE; --ref is its version or a range")
	set.StringArrayVar(&flags.Helm.Values, "values", nil, "render a chart with the values in `FILE`, from the chart's folder, or with --chart from this one; may be repeated")
	set.StringVar(&flags.Helm.Release, "release", "", "render a chart as the release `NAME` (default the chart's name)")
	set.StringVar(&flags.Helm.Namespace, "namespace", "", "render a chart into `NAMESPACE`")
}

func makePlan(ctx context.Context, flags config.PlanFlags) (report *plan.Report, err error) {
	err = withThrowawayStore(ctx, flags, func(setup plan.Setup, base *config.Source, head config.Source) error {
		rehearsal, err := plan.Rehearse(ctx, setup, base, head)
		if err == nil {
			report = plan.New(rehearsal, base != nil)
		}
		return err
	})
	return report, err
}

// withThrowawayStore calls use with the settings that the flags give, and an empty target that needs no state folder.
func withThrowawayStore(ctx context.Context, flags config.PlanFlags, use func(setup plan.Setup, base *config.Source, head config.Source) error) error {
	settings, base, head, err := config.LoadPlan(flags)
	if err != nil {
		return err
	}
	if settings.State, err = os.MkdirTemp("", "syncd-plan-"); err != nil { // for a remote's git cache
		return err
	}
	defer os.RemoveAll(settings.State)
	store := state.InMemory()
	if err := store.Write(func(txn *state.WriteTxn) error { txn.SetRelease(object.Release(flags.KubeVersion)); return nil }); err != nil {
		return err
	}
	target, err := simulator(settings, store)
	if err != nil {
		return err
	}
	target.Preview = true
	setup := plan.Setup{Settings: *settings, Target: target}
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		setup.Terminal = os.Stderr
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	go planPace.keep(ctx, func() bool { return true })
	return use(setup, base, head)
}

func printPlan(out io.Writer, report *plan.Report, output string) (err error) {
	switch output {
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	case "markdown":
		_, err = io.WriteString(out, report.Markdown())
	default:
		forced := cmp.Or(os.Getenv("CLICOLOR_FORCE"), "0") != "0"
		_, err = io.WriteString(out, report.Text(os.Getenv("NO_COLOR") == "" && (forced || term.IsTerminal(int(os.Stdout.Fd())))))
	}
	return err
}
