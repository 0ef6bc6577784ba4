package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Keyboard returns the descriptor of an input that a person types into.
func Keyboard(in io.Reader) (descriptor int, ok bool) {
	file, ok := in.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// Confirm asks a question, and reports whether the next line of input says yes.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) (bool, error) {
	fmt.Fprint(out, question)
	answer, err := interruptibly(ctx, func() (answer string, _ error) {
		_, err := fmt.Fscanln(in, &answer) // it reads no further than the line
		if errors.Is(err, io.EOF) {
			return "", errors.New("the input ended with no answer")
		} else if err != nil {
			return "no", nil // an empty line, or several words
		}
		return answer, nil
	})
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// AskSecret reads a line from a Keyboard without showing it.
func AskSecret(ctx context.Context, keyboard int, out io.Writer, prompt string) (string, error) {
	state, err := term.GetState(keyboard)
	if err != nil {
		return "", err
	}
	// After Ctrl-C the read goes on, and would leave the terminal without its echo.
	defer func() { _ = term.Restore(keyboard, state) }()
	defer fmt.Fprintln(out)
	fmt.Fprint(out, prompt)
	return interruptibly(ctx, func() (string, error) {
		secret, err := term.ReadPassword(keyboard)
		return string(secret), err
	})
}

// interruptibly gives up on a read when ctx ends, as it does at Ctrl-C.
func interruptibly(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", errors.New("interrupted")
	}
}
