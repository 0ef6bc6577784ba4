package catalog

import (
	"reflect"
	"slices"
)

// restore brings back the versions, configs and modes of an earlier state. Later versions are only
// soft-deleted, so that an id which a serializer has cached still finds its schema, and never another.
func (s *State) restore(earlier *State) (plan Plan, err error) {
	if earlier == nil {
		return plan, Errorf(NotPermitted, "The leader of the registry's topic has changed; reset again")
	}
	for v := range s.inScope(globalContext) {
		if earlier.exactly(v.Subject, v.Number) == nil && !v.Deleted {
			deleted := *v
			deleted.Deleted = true
			plan.Records = append(plan.Records, deleted.record())
		}
	}
	for v := range earlier.inScope(globalContext) {
		if now := s.exactly(v.Subject, v.Number); now == nil || now.ID != v.ID || now.Deleted != v.Deleted {
			plan.Records = append(plan.Records, s.maxIDRecord(ContextOf(v.Subject)), v.record())
		}
	}
	scopes := slices.Concat(s.configs.Keys(), earlier.configs.Keys(), s.modes.Keys(), earlier.modes.Keys())
	slices.Sort(scopes)
	for _, scope := range slices.Compact(scopes) {
		config, _ := earlier.configs.Get(scope)
		if now, _ := s.configs.Get(scope); config == nil {
			plan.Records = append(plan.Records, s.unset(configKey, scope)...)
		} else if !reflect.DeepEqual(config, now) {
			plan.Records = append(plan.Records, record(key{Type: configKey, Subject: scope}, configValue{scope, *config}))
		}
		mode, _ := earlier.modes.Get(scope)
		if now, _ := s.modes.Get(scope); mode == "" {
			plan.Records = append(plan.Records, s.unset(modeKey, scope)...)
		} else if mode != now {
			plan.Records = append(plan.Records, record(key{Type: modeKey, Subject: scope}, modeValue{scope, mode}))
		}
	}
	return plan, nil
}
