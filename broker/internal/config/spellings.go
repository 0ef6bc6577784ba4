package config

import (
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/properties"
)

// withoutOutvoted settles the settings on which a KAFKA_ and a KAFKA_CFG_ variable
// disagree. Each image reads one spelling, so the one that fewer settings use is
// taken for a leftover.
func (l *loader) withoutOutvoted(apache, bitnami []variable) (kept []variable) {
	most, fewest := apache, bitnami
	if countSettings(apache) < countSettings(bitnami) {
		most, fewest = bitnami, apache
	}
	tie := countSettings(most) == countSettings(fewest)
	type claim struct{ variable, value string }
	claims := map[string]claim{}
	for _, v := range most {
		if setting, value, ok := v.meaning(); ok {
			claims[setting] = claim{v.name, value}
		}
	}
	for _, v := range fewest {
		setting, value, ok := v.meaning()
		switch rival, claimed := claims[setting]; {
		case !ok || !claimed || rival.value == value:
			kept = append(kept, v)
		case tie:
			l.Fail("$"+v.name, "disagrees with %s, and as many settings start with %s as with %s alone; remove one of the two", rival.variable, bitnamiPrefix, apachePrefix)
		default:
			l.Warn("$"+v.name, "is ignored: it disagrees with %s, whose spelling most of the variables use; remove one of the two", rival.variable)
		}
	}
	return append(kept, most...)
}

// countSettings leaves out the variables that every image spells in the same way.
func countSettings(variables []variable) (count int) {
	for _, v := range variables {
		if _, _, ok := v.meaning(); ok && v.key != "cluster.id" || isRetired(v.key) {
			count++
		}
	}
	return count
}

// meaning returns what a variable sets, if anything, in a form that is the same
// for all of a setting's names and for all ways to write its value.
func (v variable) meaning() (setting, value string, ok bool) {
	k := brokerScope.find(v.key)
	if k == nil || len(v.entries) == 0 {
		return "", "", false
	}
	own := v.entries[0]
	if own.Severity != properties.Invalid && k.isLeftOut(own.Value) || v.key == "broker.id" && strings.HasPrefix(own.Value, "-") {
		return "", "", false
	}
	value, err := k.canonical(own.Value)
	if err != nil || own.Severity == properties.Invalid {
		value = v.text
	}
	switch v.key {
	case "broker.id":
		return "node.id", value, true
	case "log.dir":
		return "log.dirs", value, true
	}
	for inMillis, units := range fallbacks {
		for _, unit := range units {
			if count, err := strconv.ParseInt(value, 10, 32); err == nil && unit.name == v.key && unit.millis > 1 {
				return inMillis, strconv.FormatInt(max(count*unit.millis, -1), 10), true
			}
		}
	}
	return flatten(v.key), value, true
}
