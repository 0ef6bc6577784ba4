package protobuf

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	// These register the files below google/protobuf.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/sourcecontextpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/typepb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

const metaFile = "confluent/meta.proto"

func isBuiltIn(name string) bool { return builtInText(name) != "" || wellKnownFile(name) != nil }

func wellKnownFile(name string) protoreflect.FileDescriptor {
	file, err := protoregistry.GlobalFiles.FindFileByPath(name)
	if err != nil || !strings.HasPrefix(name, "google/protobuf/") {
		return nil
	}
	return file
}

// builtInText declares the names and numbers of the other files that serializers import
// without a reference. As text they cost nothing until a schema imports them.
func builtInText(name string) string {
	const confluent, google = `syntax = "proto3"; package confluent`, `syntax = "proto3"; package google.type; `
	switch name {
	case metaFile:
		return confluent + `; import "google/protobuf/descriptor.proto";
			message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
			message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }` +
			metaOption("File", "file") + metaOption("Message", "message") + metaOption("Field", "field") +
			metaOption("Enum", "enum") + metaOption("EnumValue", "enum_value")
	case "confluent/types/decimal.proto", "confluent/types/variant.proto": // Confluent's clients other than Java have these paths too.
		return confluent + ".type; import public " + quote(strings.Replace(name, "types", "type", 1)) + ";"
	case "confluent/type/decimal.proto":
		return confluent + `.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	case "confluent/type/variant.proto":
		return confluent + `.type; message Variant { bytes metadata = 1; bytes value = 2; }`
	case "google/type/calendar_period.proto":
		return google + enumFromZero("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR")
	case "google/type/color.proto":
		return google + `import "google/protobuf/wrappers.proto";
			message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }`
	case "google/type/date.proto":
		return google + `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`
	case "google/type/datetime.proto":
		return google + `import "google/protobuf/duration.proto";
			message DateTime {
				int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
				oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
			}
			message TimeZone { string id = 1; string version = 2; }`
	case "google/type/dayofweek.proto":
		return google + enumFromZero("DayOfWeek", "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY")
	case "google/type/decimal.proto":
		return google + `message Decimal { string value = 1; }`
	case "google/type/expr.proto":
		return google + `message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }`
	case "google/type/fraction.proto":
		return google + `message Fraction { int64 numerator = 1; int64 denominator = 2; }`
	case "google/type/interval.proto":
		return google + `import "google/protobuf/timestamp.proto";
			message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }`
	case "google/type/latlng.proto":
		return google + `message LatLng { double latitude = 1; double longitude = 2; }`
	case "google/type/localized_text.proto":
		return google + `message LocalizedText { string text = 1; string language_code = 2; }`
	case "google/type/money.proto":
		return google + `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`
	case "google/type/month.proto":
		return google + enumFromZero("Month",
			"MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	case "google/type/phone_number.proto":
		return google + `message PhoneNumber {
				message ShortCode { string region_code = 1; string number = 2; }
				oneof kind { string e164_number = 1; ShortCode short_code = 2; }
				string extension = 3;
			}`
	case "google/type/postal_address.proto":
		return google + `message PostalAddress {
				int32 revision = 1; string region_code = 2; string language_code = 3; string postal_code = 4;
				string sorting_code = 5; string administrative_area = 6; string locality = 7; string sublocality = 8;
				repeated string address_lines = 9; repeated string recipients = 10; string organization = 11;
			}`
	case "google/type/quaternion.proto":
		return google + `message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }`
	case "google/type/timeofday.proto":
		return google + `message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`
	}
	return ""
}

func metaOption(element, prefix string) string {
	return "extend google.protobuf." + element + "Options { Meta " + prefix + "_meta = 1088; }"
}

func enumFromZero(name, constants string) string {
	text := "enum " + name + " {"
	for i, constant := range strings.Fields(constants) {
		text += constant + " = " + itoa(int32(i)) + ";"
	}
	return text + "}"
}
