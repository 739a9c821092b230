package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/state"
)

func (r *remote) historyCommand() *cobra.Command {
	var limit int
	var before uint64
	command := &cobra.Command{
		Use: "history [ID]", Short: "List revisions and changes made by hand, or show one in full",
		Example: "  syncd history\n  syncd history 42    what entry 42 changed, field by field",
		Args:    takes(0, 1), ValidArgsFunction: r.firstArgument(r.entryIDs),
	}
	r.sourceAndAppFlags(command)
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` entries")
	command.Flags().Uint64Var(&before, "before", 0, "list the entries older than `ID`")
	return r.command(command, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return r.showEntry(ctx, args[0])
		}
		history, err := r.History(ctx, r.source, r.app, before, limit)
		if err != nil {
			return err
		}
		return r.print(history, func(out io.Writer) {
			rows := table{{"ID", "WHEN", "TYPE", "SOURCE", "APP", "REVISION", "OUTCOME", "WHO", "WHY", "WHAT"}}
			for _, e := range history.Items {
				rows.add(strconv.FormatUint(e.ID, 10), ago(e.Time), string(e.Type), e.Source, e.App, api.Short(e.RevisionName()), string(e.Outcome),
					who(e), clipped(cmp.Or(e.Reason, firstLine(e.Message))), e.Summary)
			}
			rows.withoutEmpty("APP").print(out)
			if history.Before > 0 {
				fmt.Fprintf(out, "\nFor older entries, add --before %d\n", history.Before)
			}
		})
	})
}

func (r *remote) showEntry(ctx context.Context, arg string) error {
	id, err := strconv.ParseUint(arg, 10, 64)
	if err != nil {
		return fmt.Errorf("%q is not an entry's ID; 'syncd history' has them in its first column", arg)
	}
	e, err := r.HistoryEntry(ctx, id)
	if err != nil {
		return err
	}
	return r.print(e, func(out io.Writer) {
		fmt.Fprintf(out, "%d %s: %s\n", e.ID, e.Type, printable(e.Summary))
		for _, fact := range [][2]string{
			{"time", e.Time.Local().Format(time.DateTime)}, {"source", e.Source}, {"app", e.App}, {"revision", e.RevisionName()}, {"outcome", string(e.Outcome)},
			{"author", e.Author}, {"message", e.Message}, {"actor", e.Actor}, {"reason", e.Reason},
		} {
			for line := range strings.Lines(fact[1]) {
				printDetail(out, fact[0], strings.TrimSuffix(line, "\n"))
			}
		}
		for _, commit := range e.Commits {
			printDetail(out, "commit", fmt.Sprintf("%s by %s: %s", api.Short(commit.ID), commit.Author, firstLine(commit.Message)))
		}
		for _, in := range e.Inputs {
			printDetail(out, "input", fmt.Sprintf("%s %s, %s", strings.TrimSpace(in.URL+" "+in.Name), in.Got(), in.Digest))
		}
		for _, problem := range e.Problems {
			printDetail(out, "error", problem.String())
		}
		if e.Outcome == state.Held && len(e.Changes) > 0 {
			fmt.Fprintln(out, "What confirming it would do:")
		}
		printChanges(out, e.Changes)
	})
}

// who is a revision's author, though someone else may have asked for the sync, and otherwise the actor.
func who(e api.HistoryEntry) string {
	if e.Type == state.RevisionEntry {
		return cmp.Or(e.Author, e.Actor)
	}
	return e.Actor
}
