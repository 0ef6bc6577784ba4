package doctor

import "slices"

// Kinds returns every kind of finding.
func Kinds() []Kind { return slices.Clone(worstFirst) }
