package standin

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

func quotaEntity(entities []entity) (parts kadm.ClientQuotaEntity) {
	for _, e := range entities {
		part := kadm.ClientQuotaEntityComponent{Type: e.quota}
		if e.id != "" {
			part.Name = &e.id
		}
		parts = append(parts, part)
	}
	return parts
}

func alterQuotasOrUser(s *session, entities []entity, added map[string]string, deleted []string) error {
	keys := slices.Concat(slices.Collect(maps.Keys(added)), deleted)
	switch quotas := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return strings.HasPrefix(key, "SCRAM-") }); {
	case len(quotas) == len(keys):
		return alterQuotas(s, quotaEntity(entities), added, deleted)
	case len(quotas) > 0:
		return errors.New("SCRAM credentials cannot be altered together with anything else")
	case len(entities) > 1 || entities[0].quota != admin.UserEntity || entities[0].id == "":
		return errors.New("only a named user has SCRAM credentials")
	}
	return alterUser(s, entities[0].id, added, deleted)
}

func alterQuotas(s *session, entity kadm.ClientQuotaEntity, added map[string]string, deleted []string) error {
	var changes []kadm.AlterClientQuotaOp
	for key, text := range added {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("the quota %s is not a number", key)
		}
		changes = append(changes, kadm.AlterClientQuotaOp{Key: key, Value: value})
	}
	existing, err := admin.QuotasOf(s.ctx, s.admin, entity)
	if err != nil {
		return err
	}
	for _, key := range deleted {
		if !slices.ContainsFunc(existing, func(v kadm.ClientQuotaValue) bool { return v.Key == key }) {
			return fmt.Errorf("the quota %s is not set, so it cannot be deleted", key)
		}
		changes = append(changes, kadm.AlterClientQuotaOp{Key: key, Remove: true})
	}
	return admin.AlterQuotas(s.ctx, s.admin, entity, changes)
}

func alterUser(s *session, user string, added map[string]string, deleted []string) error {
	var deletions []kadm.DeleteSCRAM
	for _, name := range deleted {
		mechanism, err := admin.ParseMechanism(name)
		if err != nil {
			return err
		} else if _, both := added[name]; both {
			return fmt.Errorf("%s is both added and deleted", name)
		}
		deletions = append(deletions, kadm.DeleteSCRAM{User: user, Mechanism: mechanism})
	}
	var upsertions []kadm.UpsertSCRAM
	for _, name := range slices.Sorted(maps.Keys(added)) {
		mechanism, err := admin.ParseMechanism(name)
		if err != nil {
			return err
		}
		credential, iterations := added[name], int64(0)
		if rest, counted := strings.CutPrefix(credential, "iterations="); counted {
			rest, credential, _ = strings.Cut(rest, ",")
			if iterations, err = strconv.ParseInt(rest, 10, 32); iterations == -1 {
				iterations = 0
			}
		}
		password, found := strings.CutPrefix(credential, "password=")
		if err != nil || !found || password == "" {
			return fmt.Errorf("%s is not [password=TEXT] or [iterations=N,password=TEXT]", name)
		}
		upsertions = append(upsertions, kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: int32(iterations), Password: password})
	}
	return admin.AlterCredentials(s.ctx, s.admin, deletions, upsertions)
}

func describeQuotasAndUsers(s *session, entities []entity) error {
	filter := admin.QuotaFilter(quotaEntity(entities))
	for i, e := range entities {
		if !e.chosen {
			filter[i].MatchType = kmsg.QuotasMatchTypeAny
		}
	}
	quotas, err := admin.Quotas(s.ctx, s.admin, true, filter)
	if err != nil {
		return err
	}
	for _, quota := range quotas {
		var parts, values []string
		for _, part := range quota.Entity {
			if kind := strings.Replace(part.Type, admin.UserEntity, "user-principal", 1); part.Name == nil {
				parts = append(parts, "the default "+kind)
			} else {
				parts = append(parts, kind+" '"+*part.Name+"'")
			}
		}
		for _, v := range quota.Values {
			values = append(values, v.Key+"="+javaDouble(v.Value))
		}
		fmt.Fprintln(s.out, terminal.Escape("Quota configs for "+strings.Join(parts, ", ")+" are "+strings.Join(values, ", ")))
	}
	switch e := entities[0]; {
	case len(entities) > 1 || e.quota != admin.UserEntity || e.chosen && e.id == "":
		return nil
	case e.chosen:
		return describeUsers(s, e.id)
	}
	return describeUsers(s)
}

func describeUsers(s *session, names ...string) error {
	users, err := admin.Users(s.ctx, s.admin, names...)
	for _, user := range users {
		var credentials []string
		for _, c := range user.CredInfos {
			credentials = append(credentials, fmt.Sprintf("%s=iterations=%d", c.Mechanism, c.Iterations))
		}
		fmt.Fprintf(s.out, "SCRAM credential configs for user-principal '%s' are %s\n", terminal.Escape(user.User), strings.Join(credentials, ", "))
	}
	return err
}

// javaDouble prints a positive number as Java does: 1024.0, but 1.048576E7.
func javaDouble(value float64) string {
	digits, suffix := strconv.FormatFloat(value, 'f', -1, 64), ""
	if value >= 1e7 || value < 1e-3 {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'E', -1, 64), "E")
		power, _ := strconv.Atoi(exponent)
		digits, suffix = mantissa, "E"+strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + suffix
}
