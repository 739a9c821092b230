package podman

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// playArguments returns what `kube play` must be given for a process to get a command and
// args, which have been expanded already. From Podman 4.7 it expands $(NAME) and $$ itself.
func playArguments(ctx context.Context, command, args []string, from image) (playCommand, playArgs []string, err error) {
	fullCommand, fullArgs := withImageDefaults(command, args, from)
	if !slices.ContainsFunc(slices.Concat(fullCommand, fullArgs), func(word string) bool { return strings.Contains(word, "$") }) {
		return command, args, nil
	}
	if expands, err := expandsArguments(ctx); err != nil || !expands {
		return command, args, err
	}
	return escaped(fullCommand), escaped(fullArgs), nil
}

// withImageDefaults fills in the image's ENTRYPOINT and CMD, which Podman would expand too, and a kubelet doesn't.
func withImageDefaults(command, args []string, from image) (fullCommand, fullArgs []string) {
	if len(command) > 0 {
		return command, args
	}
	if len(args) > 0 {
		return from.Config.Entrypoint, args
	}
	return from.Config.Entrypoint, from.Config.Cmd
}

func escaped(words []string) (result []string) {
	for _, word := range words {
		result = append(result, strings.ReplaceAll(word, "$", "$$"))
	}
	return result
}

// expandsArguments asks each time, since Podman may be upgraded while syncd runs.
func expandsArguments(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	text, err := output(podman(ctx, "--version"))
	if err != nil {
		return false, err
	}
	var program string
	var major, minor int
	if _, err := fmt.Sscanf(string(text), "%s version %d.%d", &program, &major, &minor); err != nil {
		return false, fmt.Errorf("podman --version printed %.80q, which names no version", text)
	}
	return major > 4 || major == 4 && minor >= 7, nil
}
