package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
)

// verb makes a command that edits the object named by its first argument. Fill, which may be nil, reads the others.
func (r *remote) verb(command *cobra.Command, edit *api.Edit, fill func(args []string) error) *cobra.Command {
	r.objectFlags(command)
	if edit.Action != api.Restart && edit.Action != api.Run {
		r.ttlFlag(command)
	}
	if edit.Action == api.SetImage || edit.Action == api.SetEnv {
		command.Flags().StringVarP(&edit.Container, "container", "c", "", "change the container `NAME`, if there are several")
	}
	return r.command(command, func(ctx context.Context, args []string) error {
		selection, err := r.selection(args[0])
		if err == nil && fill != nil {
			err = fill(args[1:])
		}
		if err != nil {
			return err
		}
		edit.Kind, edit.Namespace, edit.Name = selection.Kind, selection.Namespace, selection.Name
		return r.submit(ctx, *edit)
	})
}

func (r *remote) objectFlags(command *cobra.Command) {
	command.ValidArgsFunction = r.firstArgument(r.objectNames(""))
	r.namespaceFlag(command)
	r.reasonFlag(command)
	r.previewFlags(command)
	r.confirmFlag(command)
}

// submit makes an edit. Only the preview tells whether it has a deadline, and so needs a reason.
func (r *remote) submit(ctx context.Context, edit api.Edit) error {
	edit.Reason, edit.TTL, edit.Confirm = r.reason, r.ttl, r.confirm
	return r.change(ctx, func(dryRun bool, digest string) (api.Effect, error) {
		edit.DryRun, edit.Digest = dryRun, digest
		return r.Override(ctx, edit)
	}, func(preview api.Effect) error {
		if preview.Expires.IsZero() {
			return nil
		}
		return r.checkReason()
	})
}

func (r *remote) scaleCommand() *cobra.Command {
	edit := &api.Edit{Action: api.Scale}
	return r.verb(&cobra.Command{
		Use: "scale KIND/NAME REPLICAS", Short: "Set the number of replicas", Args: takes(2, 2),
		Example: `  syncd override scale deploy/web 5 --ttl 30m --reason "traffic spike"`,
	}, edit, func(args []string) error {
		replicas, err := strconv.ParseUint(args[0], 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a number of replicas; write a whole number from 0", args[0])
		}
		edit.Replicas = new(int32(replicas))
		return nil
	})
}

func (r *remote) imageCommand() *cobra.Command {
	edit := &api.Edit{Action: api.SetImage}
	return r.verb(&cobra.Command{
		Use: "image KIND/NAME IMAGE", Short: "Set a container's image", Args: takes(2, 2),
		Example: `  syncd override image deploy/web nginx:1.27 --reason "try the fix"`,
	}, edit, func(args []string) error { edit.Image = args[0]; return nil })
}

func (r *remote) setEnvCommand() *cobra.Command {
	edit := &api.Edit{Action: api.SetEnv, Set: map[string]string{}}
	return r.verb(&cobra.Command{
		Use: "env KIND/NAME NAME=VALUE|NAME-...", Short: "Set or unset a container's variables", Args: takes(2, 1000),
		Example: `  syncd override env deploy/web DEBUG=1 CACHE- --reason "trace the timeouts"`,
	}, edit, func(args []string) error {
		for i, arg := range args {
			if name, value, set := strings.Cut(arg, "="); set && name != "" {
				edit.Set[name] = value
			} else if name, unset := strings.CutSuffix(arg, "-"); !set && unset && name != "" {
				edit.Unset = append(slices.DeleteFunc(edit.Unset, func(other string) bool { return other == name }), name)
				delete(edit.Set, name)
			} else { // not repeated, since it may be a password that lost its name
				return fmt.Errorf("variable %d is neither NAME=VALUE to set nor NAME- to unset", i+1)
			}
		}
		return nil
	})
}

func (r *remote) patchCommand() *cobra.Command {
	edit := &api.Edit{Action: api.Patch}
	return r.verb(&cobra.Command{
		Use: "patch KIND/NAME PATCH", Short: "Merge a patch, in JSON or YAML, into an object", Args: takes(2, 2),
		Example: `  syncd override patch cm/settings '{"data":{"MODE":"safe"}}' --reason "shed load"`,
	}, edit, func(args []string) (err error) {
		if edit.Patch, err = yaml.YAMLToJSON([]byte(args[0])); err != nil {
			return fmt.Errorf("the patch is neither JSON nor YAML: %w", err)
		}
		return nil
	})
}

func (r *remote) restartCommand() *cobra.Command {
	return r.verb(&cobra.Command{
		Use: "restart KIND/NAME", Short: "Replace a workload's Pods, once", Args: takes(1, 1), Example: "  syncd override restart deploy/web",
	}, &api.Edit{Action: api.Restart}, nil)
}

func (r *remote) runNowCommand() *cobra.Command {
	return r.verb(&cobra.Command{
		Use: "run cronjob/NAME", Short: "Run a CronJob now, once", Args: takes(1, 1), Example: `  syncd override run cronjob/backup --reason "before the upgrade"`,
	}, &api.Edit{Action: api.Run}, nil)
}

func (r *remote) deleteCommand() *cobra.Command {
	edit := &api.Edit{Action: api.Delete}
	command := &cobra.Command{
		Use: "delete KIND/NAME", Short: "Delete an object; a declared one is created again at the deadline", Args: takes(1, 1),
		Example: "  syncd override delete pod/web-5d8c7-x2x9k\n  syncd override delete deploy/web --orphan --reason \"keep its Pods to debug\"",
	}
	command.Flags().BoolVar(&edit.Orphan, "orphan", false, "leave what it owns in place")
	return r.verb(command, edit, nil)
}
