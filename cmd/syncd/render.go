package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/plan"
)

func renderCommand() *cobra.Command {
	var flags config.PlanFlags
	command := &cobra.Command{
		Use:   "render SOURCE",
		Short: "Print the objects that a source declares, with Secret values hidden",
		Long: `Render prints every object of every app as one YAML stream, without defaults. It
needs no daemon, and decrypts nothing. If an app would be refused, it prints the
others, writes the errors to standard error, and exits 1.`,
		Example: `  syncd render .
  syncd render . --apps 'apps/*' --ref origin/main`,
		Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			flags.Source = args[0]
			return withThrowawayStore(command.Context(), flags, func(setup plan.Setup, _ *config.Source, source config.Source) error {
				out := bufio.NewWriter(command.OutOrStdout())
				status, err := plan.Render(command.Context(), setup, source, out)
				if err = cmp.Or(err, out.Flush()); err != nil {
					return err
				}
				printLabelled(command.ErrOrStderr(), "warning", api.Distinct(status.Warnings))
				if printLabelled(command.ErrOrStderr(), "error", status.Errors); len(status.Errors) > 0 {
					return errReported
				}
				return nil
			})
		},
	}
	set := command.Flags()
	set.SortFlags = false
	set.StringVar(&flags.Ref, "ref", "", "render `REF`: a branch, tag or commit (default a folder as it is, or a remote's HEAD)")
	set.StringVar(&flags.Path, "path", "", "read only the folder `DIR` within the source")
	set.StringVar(&flags.Config, "config", "", "read settings from `FILE` (default ./config.toml, if it exists)")
	renderingFlags(command, &flags)
	return command
}

func printLabelled(out io.Writer, label string, notices []api.Notice) {
	for _, notice := range notices {
		text := notice.String()
		if notice.App != "" {
			text = "app " + notice.App + ": " + text
		}
		fmt.Fprintf(out, "%s: %s\n", label, printable(text))
	}
}
