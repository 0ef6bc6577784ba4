package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const javaSecurity = "org.apache.kafka.common.security."

// specialChecks hold the rules that a range or a choice cannot express.
var specialChecks = map[string]func(string) error{
	"compression.gzip.level":                  checkGzipLevel,
	"leader.replication.throttled.replicas":   checkThrottledReplicas,
	"follower.replication.throttled.replicas": checkThrottledReplicas,
	"share.auto.offset.reset":                 checkOffsetReset,
	"match":                                   checkClientPatterns,
	"klamm.topics":                            checkTopics,
	"authorizer.class.name": knownClass("org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"kafka.security.authorizer.AclAuthorizer", "kafka.security.auth.SimpleAclAuthorizer"),
	"replica.selector.class": knownClass("org.apache.kafka.common.replica.RackAwareReplicaSelector"),
	"sasl.server.callback.handler.class": knownClass(
		javaSecurity+"oauthbearer.OAuthBearerValidatorCallbackHandler",
		javaSecurity+"oauthbearer.secured.OAuthBearerValidatorCallbackHandler",
		javaSecurity+"oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler",
		javaSecurity+"authenticator.SaslServerCallbackHandler",
		javaSecurity+"plain.internals.PlainServerCallbackHandler",
		javaSecurity+"scram.internals.ScramServerCallbackHandler"),
	"sasl.login.callback.handler.class": knownClass(
		javaSecurity+"oauthbearer.OAuthBearerLoginCallbackHandler",
		javaSecurity+"oauthbearer.secured.OAuthBearerLoginCallbackHandler",
		javaSecurity+"oauthbearer.internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler"),
	"sasl.client.callback.handler.class": knownClass(
		javaSecurity+"authenticator.SaslClientCallbackHandler", javaSecurity+"kerberos.KerberosClientCallbackHandler",
		javaSecurity+"oauthbearer.internals.OAuthBearerSaslClientCallbackHandler"),
	"sasl.login.class": knownClass(javaSecurity+"authenticator.DefaultLogin", javaSecurity+"kerberos.KerberosLogin", javaSecurity+"oauthbearer.internals.OAuthBearerRefreshingLogin"),
	"sasl.oauthbearer.jwt.retriever.class": knownClass(javaSecurity+"oauthbearer.DefaultJwtRetriever",
		javaSecurity+"oauthbearer.ClientCredentialsJwtRetriever", javaSecurity+"oauthbearer.FileJwtRetriever"),
	"sasl.oauthbearer.jwt.validator.class": knownClass(javaSecurity+"oauthbearer.DefaultJwtValidator", javaSecurity+"oauthbearer.BrokerJwtValidator"),
	"ssl.engine.factory.class":             knownClass(javaSecurity+"ssl.DefaultSslEngineFactory", javaSecurity+"ssl.CommonNameLoggingSslEngineFactory"),
	"ssl.provider":                         knownClass("SunJSSE"),
	"group.consumer.assignors": knownClass("uniform", "range",
		"org.apache.kafka.coordinator.group.assignor.UniformAssignor", "org.apache.kafka.coordinator.group.assignor.RangeAssignor"),
	"group.share.assignors":                           knownClass("simple", "org.apache.kafka.coordinator.group.assignor.SimpleAssignor"),
	"group.streams.assignors":                         knownClass("sticky", "org.apache.kafka.coordinator.group.streams.assignor.StickyTaskAssignor"),
	"group.streams.topology.description.plugin.class": knownClass("org.apache.kafka.server.streams.InMemoryTopologyDescriptionPlugin"),
}

// knownClass admits the names of Kafka's own classes whose work Klamm does.
func knownClass(names ...string) func(string) error {
	return func(text string) error {
		for _, name := range split(text) {
			if !slices.Contains(names, name) {
				return fmt.Errorf("names %q, and Klamm runs no Java classes; it has %s built in", name, names[0])
			}
		}
		return nil
	}
}

func checkGzipLevel(text string) error {
	if text == "0" {
		return errors.New("must be from 1 to 9, or -1, not 0")
	}
	return nil
}

func checkThrottledReplicas(text string) error {
	if text == "*" {
		return nil
	}
	for _, item := range split(text) {
		partition, broker, _ := strings.Cut(item, ":")
		if item != "" && (!isDigits(partition) || !isDigits(broker)) {
			return fmt.Errorf("must be * or a list of PARTITION:BROKER, not %q", text)
		}
	}
	return nil
}

func checkClientPatterns(text string) error {
	selectors := []string{"client_id", "client_instance_id", "client_software_name", "client_software_version", "client_source_address", "client_source_port"}
	for _, item := range split(text) {
		selector, pattern, ok := strings.Cut(item, "=")
		if _, err := regexp.Compile(pattern); !ok || err != nil || !slices.Contains(selectors, trim(selector)) {
			return fmt.Errorf("has %q, which is not SELECTOR=PATTERN with one of %s", item, strings.Join(selectors, ", "))
		}
	}
	return nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var isoDuration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i)P(\d{1,9}D)?(T(\d{1,9}H)?(\d{1,9}M)?(\d{1,15}([.,]\d{0,9})?S)?)?$`)
})

// ResetDuration returns how far back a valid share.auto.offset.reset reaches, if it is by_duration.
func ResetDuration(reset string) (time.Duration, bool) {
	parts := isoDuration().FindStringSubmatch(strings.TrimPrefix(reset, "by_duration:"))
	if parts == nil {
		return 0, false
	}
	var seconds float64
	for group, unit := range map[int]float64{1: 24 * 60 * 60, 3: 60 * 60, 4: 60, 5: 1} {
		if part := parts[group]; part != "" {
			number, _ := strconv.ParseFloat(strings.Replace(part[:len(part)-1], ",", ".", 1), 64) // the pattern admits only numbers
			seconds += number * unit
		}
	}
	const century = 100 * 365 * 24 * 60 * 60 // reaches before any timestamp, and fits a Duration
	return time.Duration(min(seconds, century) * float64(time.Second)), true
}

func checkOffsetReset(text string) error {
	if text == "earliest" || text == "latest" {
		return nil
	}
	duration, ok := strings.CutPrefix(text, "by_duration:")
	if ok && isoDuration().MatchString(duration) && !strings.ContainsAny(duration[len(duration)-1:], "PpTt") {
		return nil
	}
	return fmt.Errorf("must be earliest, latest or by_duration:PnDTnHnMnS, not %q", text)
}
