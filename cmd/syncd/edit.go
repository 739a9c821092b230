package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/client"
	"syncd/internal/object"
)

func (r *remote) createCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use: "create -f FILE", Short: "Create an object that no source declares", Args: takes(0, 0),
		Example: "  syncd override create -f debug-pod.yaml",
	}
	r.reasonFlag(command)
	r.previewFlags(command)
	command.Flags().StringVarP(&file, "file", "f", "", "read one manifest from `FILE`, or from standard input for -")
	cobra.CheckErr(command.MarkFlagRequired("file"))
	return r.command(command, func(ctx context.Context, _ []string) error {
		return r.submitFile(ctx, api.Edit{Action: api.Create}, file)
	})
}

func (r *remote) editCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use: "edit KIND/NAME", Short: "Edit an object's YAML in $EDITOR", Args: takes(1, 1),
		Example: "  syncd override edit deploy/web --reason \"raise the memory limit\"\n  syncd override edit deploy/web -f web.yaml --reason \"raise the memory limit\"",
	}
	r.objectFlags(command)
	r.ttlFlag(command)
	command.Flags().StringVarP(&file, "file", "f", "", "read the edited object from `FILE`, or from standard input for -")
	return r.command(command, func(ctx context.Context, args []string) error {
		selection, err := r.selection(args[0])
		if err = cmp.Or(err, r.checkReason(), r.checkTTL()); err != nil {
			return err
		}
		edit := api.Edit{Action: api.Replace, Kind: selection.Kind, Namespace: selection.Namespace, Name: selection.Name}
		if file != "" {
			return r.submitFile(ctx, edit, file)
		}
		live, err := r.Object(ctx, selection)
		if err != nil {
			return err
		}
		return r.editLive(ctx, edit, live)
	})
}

func (r *remote) submitFile(ctx context.Context, edit api.Edit, file string) error {
	read := os.ReadFile
	if file == "-" {
		read = func(string) ([]byte, error) { return io.ReadAll(os.Stdin) }
	}
	content, err := read(file)
	if err != nil {
		return err
	}
	edit.Manifest = string(content)
	return r.submit(ctx, edit)
}

// editLive removes its draft only if that holds no change, or the change was made.
func (r *remote) editLive(ctx context.Context, edit api.Edit, live client.Object) error {
	unstructured.RemoveNestedField(live.Object, "status")
	unstructured.RemoveNestedField(live.Object, "metadata", "annotations", object.LastAppliedAnnotation)
	if len(live.GetAnnotations()) == 0 {
		live.SetAnnotations(nil)
	}
	original, err := yaml.Marshal(live.Object)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp("", "syncd-edit-*.yaml")
	if err != nil {
		return err
	}
	_, err = draft.Write(original)
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = openEditor(draft.Name())
	}
	typed, unreadable := os.ReadFile(draft.Name())
	if unreadable == nil && string(typed) == string(original) {
		return errors.Join(cmp.Or(err, errors.New("the file was left as it was, so nothing was changed")), os.Remove(draft.Name()))
	}
	if err = cmp.Or(err, unreadable); err == nil {
		edit.Manifest, edit.ResourceVersion = string(typed), live.GetResourceVersion()
		err = r.submit(ctx, edit)
	}
	if err == nil && !r.dryRun {
		return os.Remove(draft.Name())
	}
	fmt.Fprintf(os.Stderr, "Your edit is kept. To send it again, add -f %s\n", draft.Name())
	return err
}

// openEditor goes through the shell, as git does, since $EDITOR may hold arguments and quotes.
func openEditor(path string) error {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), "vi")
	command := exec.Command("sh", "-c", editor+` "$1"`, "sh", path)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("the editor %q failed: %w; set EDITOR, or use -f FILE", editor, err)
	}
	return nil
}
