package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/object"
)

func (r *remote) envCommand() *cobra.Command {
	var container string
	command := &cobra.Command{
		Use: "env POD|KIND/NAME", Short: "Show a Pod's variables, and where each value comes from",
		Example: "  syncd env deploy/web            its newest Pod\n  syncd env db -n shop -c backup  one container of a Pod",
		Args:    takes(1, 1), ValidArgsFunction: r.firstArgument(r.objectNames(object.Pod.Kind)),
	}
	r.namespaceFlag(command)
	command.Flags().StringVarP(&container, "container", "c", "", "only the container `NAME`")
	return r.command(command, func(ctx context.Context, args []string) error {
		if !strings.Contains(args[0], "/") {
			args[0] = "Pod/" + args[0]
		}
		selection, err := r.selection(args[0])
		if err != nil {
			return err
		}
		pod, err := r.PodOf(ctx, selection)
		if err != nil {
			return err
		}
		key := object.Pod.Key(pod.GetNamespace(), pod.GetName())
		containers, err := r.Env(ctx, key.Namespace, key.Name)
		if err != nil {
			return err
		}
		containers = slices.DeleteFunc(containers, func(c api.ContainerEnv) bool { return container != "" && c.Name != container })
		if len(containers) == 0 {
			return fmt.Errorf("%s has no container %q; leave out -c to see them all", key, container)
		}
		return r.print(map[string]any{"namespace": key.Namespace, "pod": key.Name, "containers": containers}, func(out io.Writer) {
			for i, c := range containers {
				if i > 0 {
					fmt.Fprintln(out)
				}
				printContainer(out, key, c)
			}
		})
	})
}

func printContainer(out io.Writer, pod object.Key, c api.ContainerEnv) {
	role := "container"
	if c.Init {
		role = "init container"
	}
	fmt.Fprintf(out, "%s, %s %s (%s)\n", pod, role, c.Name, printable(c.Image))
	rows := table{{"NAME", "VALUE", "FROM"}}
	for _, v := range c.Variables {
		rows.add(v.Name, cmp.Or(v.Value.Value, `""`), cmp.Or(v.From, string(v.Origin)))
		for _, shadow := range v.Shadows {
			rows.add("  shadows", cmp.Or(shadow.Value, `""`), cmp.Or(shadow.From, string(shadow.Origin)))
		}
	}
	if len(c.Variables) > 0 {
		rows.print(out)
	} else {
		fmt.Fprintln(out, "No variables.")
	}
	printWords(out, "command", c.Command)
	printWords(out, "args", c.Args)
	for _, file := range c.Files {
		printDetail(out, "file", file.Path+": "+cmp.Or(file.Error, file.From))
	}
	for _, change := range c.Changes {
		printDetail(out, "stale", fmt.Sprintf("a restart changes %s: %s -> %s", change.Name, quoted(change.Old), quoted(change.New)))
	}
	for _, path := range c.StaleMounts {
		printDetail(out, "stale", path+" has changed since the container started")
	}
	if c.Error != "" {
		printDetail(out, "error", c.Error)
	}
	if c.ImageError != "" {
		printDetail(out, "warning", "the image's ENV is unknown: "+c.ImageError)
	}
}

func printWords(out io.Writer, label string, values []env.Value) {
	var words []string
	for _, value := range values {
		words = append(words, quoted(&value))
	}
	if words != nil {
		printDetail(out, label, strings.Join(words, " "))
	}
}

func quoted(value *env.Value) string {
	if value == nil {
		return "(none)"
	}
	return strconv.Quote(value.Value)
}
