package rig

import (
	"fmt"
	"path"
	"strings"

	"github.com/klamm/klamm/internal/testkit/nemesis"
)

// PlantedBugs returns the edits that plant every bug of package nemesis, each behind its switch.
func PlantedBugs() (edits []Edit) {
	for i, bug := range nemesis.PlantedBugs {
		clause := "package " + path.Base(path.Dir(bug.File)) + "\n"
		on := fmt.Sprintf("(planted%d.Getenv(%q) == %q)", i, nemesis.PlantedVariable, bug.Name)
		edits = append(edits,
			Edit{File: bug.File, Old: clause, New: fmt.Sprintf("%simport planted%d \"os\"\n", clause, i)},
			Edit{File: bug.File, Old: bug.Sound, New: strings.ReplaceAll(bug.Broken, "BUG", on)})
	}
	return edits
}
