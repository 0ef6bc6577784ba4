package bootstrap

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// parseCredential reads MECHANISM=[KEY=VALUE,...]. Its errors quote nothing, since any part may be a piece of a password.
func parseCredential(text string) (metadata.Credential, error) {
	mechanism, list, _ := strings.Cut(strings.TrimSpace(text), "=")
	list, opens := strings.CutPrefix(list, "[")
	list, closes := strings.CutSuffix(list, "]")
	if !opens || !closes {
		return metadata.Credential{}, errors.New("it is not of the form SCRAM-SHA-256=[name=NAME,password=PASSWORD]")
	}
	fields := map[string]string{}
	for field := range strings.SplitSeq(list, ",") {
		key, value, hasValue := strings.Cut(field, "=")
		key = strings.TrimSpace(key)
		if !hasValue || key != "name" && key != "password" && key != "salt" && key != "saltedpassword" && key != "iterations" {
			return metadata.Credential{}, errors.New("its fields are name, password, salt, saltedpassword and iterations, each as KEY=VALUE, and no value can hold a comma")
		}
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		fields[key] = value
	}

	iterations, iterationsErr := strconv.ParseInt(cmp.Or(fields["iterations"], "4096"), 10, 32)
	salt, saltErr := base64.StdEncoding.DecodeString(fields["salt"])
	salted, saltedErr := base64.StdEncoding.DecodeString(fields["saltedpassword"])
	switch {
	case iterationsErr != nil:
		return metadata.Credential{}, errors.New("iterations is not a number")
	case saltErr != nil || saltedErr != nil:
		return metadata.Credential{}, errors.New("salt and saltedpassword are in base64")
	case fields["password"] == "" && (len(salt) == 0 || len(salted) == 0):
		return metadata.Credential{}, errors.New("it needs a password, or a salt and a saltedpassword")
	}
	given := kmsg.AlterUserSCRAMCredentialsRequestUpsertion{Name: fields["name"], Iterations: int32(iterations), Salt: salt, SaltedPassword: salted}
	return sasl.DeriveCredential(mechanism, given, fields["password"])
}
