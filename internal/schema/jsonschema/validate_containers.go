package jsonschema

import "cmp"

func (v *validator) array(rules *arrayRules, items array, own evaluated) *misfit {
	if rules == nil || !v.spend(len(items)) {
		return nil
	}
	if m := rules.count.check(len(items), "items"); m != nil {
		return m
	}
	matches, seen := 0, set{}
	for i, item := range items {
		n := cmp.Or(rules.items, rules.additional)
		if i < len(rules.tuple) {
			n = rules.tuple[i]
		}
		if m := v.member(n, item, i, own); m != nil {
			return m
		}
		if rules.contains != nil && v.apply(rules.contains, item, nil) == nil {
			matches++
			if own != nil && rules.contains.resource.draft >= draft2020 {
				own[i] = true
			}
		}
		if rules.unique {
			key := v.identity(item)
			if seen[key] {
				return misfitf("repeats an earlier item").within(i)
			}
			seen[key] = true
		}
	}
	return rules.matches.check(matches, `items that fit "contains"`)
}

// member applies n, if there is one, to the item or the property at step.
func (v *validator) member(n *node, value, step any, own evaluated) *misfit {
	if n != nil && own != nil {
		own[step] = true
	}
	return v.apply(n, value, nil).within(step)
}

func (v *validator) object(rules *objectRules, properties object, own evaluated) *misfit {
	if rules == nil {
		return nil
	}
	if m := cmp.Or(rules.count.check(len(properties), "properties"), v.required(rules.required, properties)); m != nil {
		return m
	}
	for _, name := range v.names(properties) {
		if m := v.property(rules, name, properties[name], own); m != nil {
			return m
		}
		if m := cmp.Or(v.required(rules.dependentRequired[name], properties), v.apply(rules.dependentSchemas[name], properties, own)); m != nil {
			return m
		}
	}
	return nil
}

// names gives an object's names in order, so that a record always gets the same error.
func (v *validator) names(properties object) []string {
	names := sortedKeys(properties)
	for _, name := range names {
		v.spend(2 + len(name)/32)
	}
	return names
}

func (v *validator) required(names []string, properties object) *misfit {
	for _, name := range names {
		if _, present := properties[name]; !v.spend(1+len(name)/32) || !present {
			return misfitf("is required").within(name)
		}
	}
	return nil
}

func (v *validator) property(rules *objectRules, name string, value any, own evaluated) *misfit {
	if rules.names != nil && v.apply(rules.names, name, nil) != nil {
		return misfitf("has a name that is not allowed").within(name)
	}
	declared, known := rules.properties[name]
	if m := v.member(declared, value, name, own); m != nil {
		return m
	}
	for _, p := range rules.patterns {
		if v.err != nil {
			return misfitf("was not checked")
		}
		if v.match(p.pattern, name) {
			known = true
			if m := v.member(p.schema, value, name, own); m != nil {
				return m
			}
		}
	}
	if known {
		return nil
	}
	return v.member(rules.additional, value, name, own)
}

func (v *validator) unevaluated(n *node, value any, own evaluated) *misfit {
	if items, ok := value.(array); ok && n.arrays != nil && n.arrays.unevaluated != nil {
		for i, item := range items {
			if !own[i] {
				if m := v.member(n.arrays.unevaluated, item, i, own); m != nil {
					return m
				}
			}
		}
	}
	if properties, ok := value.(object); ok && n.objects != nil && n.objects.unevaluated != nil {
		for _, name := range v.names(properties) {
			if !own[name] {
				if m := v.member(n.objects.unevaluated, properties[name], name, own); m != nil {
					return m
				}
			}
		}
	}
	return nil
}
