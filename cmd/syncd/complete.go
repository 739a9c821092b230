package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/client"
	"syncd/internal/object"
	"syncd/internal/state"
)

const (
	completionTimeout = 3 * time.Second // the shell is frozen meanwhile
	completedEntries  = 100
)

// candidates asks the daemon for the words that may follow from what was typed.
type candidates func(ctx context.Context, typed string) ([]string, error)

func (r *remote) completion(lists ...candidates) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		if r.connect() == nil {
			for _, list := range lists {
				found, _ := list(ctx, typed) // a shell has nowhere to show an error
				words = append(words, found...)
			}
		}
		words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (r *remote) firstArgument(lists ...candidates) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return r.completion(lists...)(command, args, typed)
	}
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}

func described(word, description string) string {
	return cobra.CompletionWithDesc(word, printable(firstLine(description)))
}

// objectNames completes KIND/NAME, keeping the kind as it was typed. Objects of bareKind go without theirs.
func (r *remote) objectNames(bareKind string) candidates {
	return func(ctx context.Context, typed string) (words []string, err error) {
		kind, name, qualified := strings.Cut(typed, "/")
		if !qualified {
			kind = bareKind
		}
		objects, err := r.Search(ctx, kind, r.namespace, name)
		for _, o := range objects {
			switch {
			case r.namespace == "" && o.GetNamespace() != "" && o.GetNamespace() != object.DefaultNamespace:
			case qualified:
				words = append(words, kind+"/"+printable(o.GetName()))
			case bareKind != "":
				words = append(words, printable(o.GetName()))
			default:
				words = append(words, printable(strings.ToLower(o.GetKind())+"/"+o.GetName()))
			}
		}
		return words, err
	}
}

func (r *remote) namespaces(ctx context.Context, typed string) (words []string, err error) {
	objects, err := r.Search(ctx, object.Namespace.Kind, "", typed)
	for _, o := range objects {
		words = append(words, o.GetName())
	}
	return words, err
}

func (r *remote) sourceNames(ctx context.Context, _ string) (words []string, err error) {
	status, err := r.Status(ctx)
	for _, source := range status.Sources {
		words = append(words, source.Name)
	}
	return words, err
}

func (r *remote) appNames(ctx context.Context, typed string) (words []string, err error) {
	apps, err := r.Apps(ctx, client.AppFilter{Source: r.source, Search: typed})
	for _, app := range apps {
		words = append(words, described(printable(app.Name), string(app.State)))
	}
	return words, err
}

func (r *remote) heldRevisions(ctx context.Context, _ string) (words []string, err error) {
	apps, err := r.Apps(ctx, client.AppFilter{Source: r.source, Name: r.app, State: string(api.Held)})
	for _, app := range apps {
		words = append(words, described(api.Short(app.Rejected), app.Name))
	}
	return words, err
}

func (r *remote) overrideIDs(ctx context.Context, _ string) (words []string, err error) {
	overrides, err := r.Overrides(ctx)
	for _, o := range overrides {
		words = append(words, described(o.ID, o.Summary))
	}
	return words, err
}

func (r *remote) entryIDs(ctx context.Context, _ string) (words []string, err error) {
	history, err := r.History(ctx, r.source, r.app, 0, completedEntries)
	for _, e := range history.Items {
		words = append(words, described(strconv.FormatUint(e.ID, 10), e.Summary))
	}
	return words, err
}

func (r *remote) appliedRevisions(ctx context.Context, _ string) (words []string, err error) {
	history, err := r.History(ctx, r.source, r.app, 0, completedEntries)
	seen := map[string]bool{}
	for _, e := range history.Items {
		if e.Outcome == state.Applied && !seen[e.RevisionName()] {
			words, seen[e.RevisionName()] = append(words, described(api.Short(e.RevisionName()), strings.TrimSpace(ago(e.Time)+" "+e.Message))), true
		}
	}
	return words, err
}
