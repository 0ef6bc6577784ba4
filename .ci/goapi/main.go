// Goapi holds a module's exported Go API against a baseline, with apidiff.
//
//	goapi [-renew] MODULE-DIR BASELINE
//
// It fails on an incompatible change. Otherwise, with -renew, it rewrites the
// baseline. It is a module of its own so that users do not download apidiff.
//
// The apidiff command compares one package at a time, and takes a type from any
// other at its name, so it would miss a change behind an alias for an internal
// type. Here the whole API is first written out as one package; see [outline].
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/exp/apidiff"
)

func main() {
	renew := flag.Bool("renew", false, "rewrite the baseline, unless that would break it")
	if flag.Parse(); flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: goapi [-renew] MODULE-DIR BASELINE")
		os.Exit(2)
	}
	if err := hold(flag.Arg(0), flag.Arg(1), *renew); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func hold(dir, baseline string, renew bool) error {
	m, err := loadModule(dir)
	if err != nil {
		return err
	}
	present, err := outlineOf(m)
	if err != nil {
		return err
	}
	promised, err := os.ReadFile(baseline)
	if renew && errors.Is(err, fs.ErrNotExist) {
		promised = present
	} else if err != nil {
		return err
	}
	if err := compare(m, promised, present); err != nil || !renew {
		return err
	}
	return os.WriteFile(baseline, present, 0o644)
}

func compare(m *module, promised, present []byte) error {
	before, err := typeCheck(m, "the baseline", promised)
	if err != nil {
		return err
	}
	after, err := typeCheck(m, "the present API", present)
	if err != nil {
		return err
	}
	var broken []string
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	if len(broken) > 0 {
		return fmt.Errorf("these changes to the Go API would break programs:\n  %s", strings.Join(broken, "\n  "))
	}
	return nil
}

func typeCheck(m *module, name string, source []byte) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: m, IgnoreFuncBodies: true}
	return config.Check("api", files, []*ast.File{file}, nil)
}
