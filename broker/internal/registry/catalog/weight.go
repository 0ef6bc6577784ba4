package catalog

// What things weigh in memory beside the bytes of their texts.
const (
	versionBytes = 768
	// entryBytes is a reference, a config or a mode.
	entryBytes = 256
	// decodedCopies counts JSON that is held as maps and lists.
	decodedCopies = 8
)

// Bytes returns about how much memory the state holds, apart from the schemas that are kept parsed.
func (s *State) Bytes() int64 { return int64(s.bytes) }

// LimitCache lowers the bound on the text of the schemas that are kept parsed. It must be called before the state is used.
func (s *State) LimitCache(bytes int64) { s.parser.limit = int(min(bytes, cacheBytes)) }

// Adds reports whether a change can add to the state's memory without end.
func (c Change) Adds() bool {
	return c.Action == Register || (c.Action == SetConfig || c.Action == SetMode) && c.Subject != ""
}

func (v *Version) weight() int {
	bytes := versionBytes + len(v.Subject) + len(v.Text)
	for _, reference := range v.References {
		bytes += entryBytes + len(reference.Name) + len(reference.Subject)
	}
	if v.Metadata != nil {
		bytes += decodedCopies * len(encode(v.Metadata))
	}
	if v.RuleSet != nil {
		bytes += decodedCopies * len(encode(v.RuleSet))
	}
	return bytes
}

// settingsWeight returns the weight of a subject's own config and mode.
func (s *State) settingsWeight(subject string) (bytes int) {
	if config, ok := s.configs.Get(subject); ok {
		bytes += entryBytes + len(subject) + decodedCopies*len(encode(config))
	}
	if _, ok := s.modes.Get(subject); ok {
		bytes += entryBytes + len(subject)
	}
	return bytes
}
