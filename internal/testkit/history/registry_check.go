package history

import (
	"slices"
	"time"
)

// registryChecker is the registry's part of a history, with its indexes.
type registryChecker struct {
	*checker
	// versions are all that any answer showed, and shown says when each first was.
	versions []SchemaVersion
	shown    map[SchemaVersion]time.Duration
	// deletions are those that took effect, or may have.
	deletions map[SchemaVersion][]SchemaWrite
}

func (c *checker) checkRegistry() {
	r := registryChecker{checker: c, shown: map[SchemaVersion]time.Duration{}, deletions: map[SchemaVersion][]SchemaWrite{}}
	for _, write := range c.Registry.Registrations {
		if write.Outcome == OK {
			r.show(write.SchemaVersion, write.End)
		}
	}
	for _, listing := range c.Registry.Listings {
		for _, version := range listing.Versions {
			r.show(version, listing.End)
		}
	}
	for _, write := range c.Registry.Deletions {
		if write.Outcome != Failed {
			r.deletions[write.SchemaVersion] = append(r.deletions[write.SchemaVersion], write)
		}
	}
	if tried := len(c.Registry.Registrations); tried > 0 && answered(c.Registry.Registrations) == 0 {
		c.found("unwritable", "the registry answered none of %d registrations", tried)
	}
	r.checkOrigins()
	r.checkUniqueness()
	r.checkListings()
	r.checkLookups()
}

func (r *registryChecker) show(version SchemaVersion, at time.Duration) {
	first, known := r.shown[version]
	if !known {
		r.versions = append(r.versions, version)
	}
	if !known || at < first {
		r.shown[version] = at
	}
}

// mayBeDeleted reports whether a deletion of the version had begun by some time.
func (r *registryChecker) mayBeDeleted(version SchemaVersion, by time.Duration, permanently bool) bool {
	return slices.ContainsFunc(r.deletions[version], func(d SchemaWrite) bool { return d.Start <= by && (d.Permanent || !permanently) })
}

// checkOrigins holds that every version comes from a registration.
func (r *registryChecker) checkOrigins() {
	sent := map[[2]string]bool{}
	for _, write := range r.Registry.Registrations {
		if write.Outcome != Failed {
			sent[[2]string{write.Subject, write.Schema}] = true
		}
	}
	for _, version := range r.versions {
		if !sent[[2]string{version.Subject, version.Schema}] {
			r.found("phantom-schema", "nobody registered %s", version)
		}
	}
}

// checkUniqueness holds that an id stands for one schema for ever. A schema has one id,
// and a version number one schema, until a permanent deletion frees them.
func (r *registryChecker) checkUniqueness() {
	freed := func(a, b SchemaVersion) bool {
		return r.mayBeDeleted(a, r.shown[b], true) || r.mayBeDeleted(b, r.shown[a], true)
	}
	conflicts := func(kind string, key func(SchemaVersion) any, conflict func(a, b SchemaVersion) bool) {
		earlier := map[any][]SchemaVersion{}
		for _, version := range r.versions {
			others := earlier[key(version)]
			if at := slices.IndexFunc(others, func(other SchemaVersion) bool { return conflict(other, version) }); at >= 0 {
				r.found(kind, "there is %s, and %s", others[at], version)
			}
			earlier[key(version)] = append(others, version)
		}
	}
	conflicts("reused-id", func(v SchemaVersion) any { return v.ID },
		func(a, b SchemaVersion) bool { return a.Schema != b.Schema })
	conflicts("duplicate-schema", func(v SchemaVersion) any { return v.Schema },
		func(a, b SchemaVersion) bool { return a.ID != b.ID && !freed(a, b) })
	conflicts("reused-version", func(v SchemaVersion) any { return SchemaVersion{Subject: v.Subject, Version: v.Version} },
		func(a, b SchemaVersion) bool { return a.Schema != b.Schema && !freed(a, b) })
}

// checkListings holds that a listing has all that was shown before it began, and nothing whose deletion was answered by then.
func (r *registryChecker) checkListings() {
	bySubject := map[string][]SchemaVersion{"": r.versions}
	for _, version := range r.versions {
		bySubject[version.Subject] = append(bySubject[version.Subject], version)
	}
	for _, listing := range r.Registry.Listings {
		listed := map[SchemaVersion]bool{}
		for _, version := range listing.Versions {
			listed[version] = true
			for _, deletion := range r.deletions[version] {
				if deletion.Outcome == OK && deletion.End < listing.Start && (deletion.Permanent || !listing.WithDeleted) {
					r.found("lost-deletion", "%s lists %s at %v, whose deletion was answered at %v", listing.Broker, version, listing.End, deletion.End)
				}
			}
		}
		for _, version := range bySubject[listing.Subject] {
			// A soft-deleted version goes for good if its schema is registered again, so any deletion will do.
			if !listed[version] && r.shown[version] < listing.Start && !r.mayBeDeleted(version, listing.End, false) {
				r.found("lost-schema", "%s lacks %s at %v, which was answered at %v", listing.Broker, version, listing.End, r.shown[version])
			}
		}
	}
}

// checkLookups holds that an id finds its schema, unless that was deleted permanently.
func (r *registryChecker) checkLookups() {
	byID := map[int][]SchemaVersion{}
	for _, version := range r.versions {
		byID[version.ID] = append(byID[version.ID], version)
	}
	for _, lookup := range r.Registry.Lookups {
		for _, version := range byID[lookup.ID] {
			switch {
			case lookup.Schema != "" && lookup.Schema != version.Schema:
				r.found("reused-id", "there is %s, and %s finds schema %s by that id at %v", version, lookup.Broker, lookup.Schema, lookup.End)
			case lookup.Schema == "" && r.shown[version] < lookup.Start && !r.mayBeDeleted(version, lookup.End, true):
				r.found("lost-schema", "%s does not find %s by its id at %v, which was answered at %v", lookup.Broker, version, lookup.End, r.shown[version])
			}
		}
	}
}
