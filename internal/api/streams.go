package api

import "io"

// Streams connects a command in a container to whoever asked for it. Those that were not asked for are nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Sizes is set if the command gets a terminal, and brings the terminal's size whenever that changes.
	Sizes <-chan TerminalSize
}

// TerminalSize is in characters.
type TerminalSize struct{ Width, Height uint16 }
