package io.github.klamm.klamm;

import java.util.Collection;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The flat objects of Klamm's API. The JDK has no JSON, and a library could clash with the version that the application uses. */
final class Json {
  private static final Pattern ESCAPE = Pattern.compile("\\\\(u....|.)");

  private Json() {}

  static String write(Object value) {
    if (value instanceof Map<?, ?> fields) {
      return fields.entrySet().stream().map(f -> write(f.getKey()) + ":" + write(f.getValue())).collect(Collectors.joining(",", "{", "}"));
    }
    if (value instanceof Collection<?> items) {
      return items.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
    }
    if (value instanceof String text) {
      return text.chars()
          .mapToObj(c -> c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", c) : String.valueOf((char) c))
          .collect(Collectors.joining("", "\"", "\""));
    }
    return value.toString();
  }

  static String string(String object, String name) {
    String escaped = field(object, name, "\"((?:[^\"\\\\]++|\\\\.)*+)\"");
    return ESCAPE.matcher(escaped).replaceAll(escape -> Matcher.quoteReplacement(unescape(escape)));
  }

  static int integer(String object, String name) {
    return Integer.parseInt(field(object, name, "(-?\\d+)"));
  }

  private static String field(String object, String name, String value) {
    Matcher field = Pattern.compile("[{,]\\s*\"" + name + "\":\\s*" + value).matcher(object);
    if (!field.find()) {
      throw new KlammException("klamm's answer has no " + name + ": " + object);
    }
    return field.group(1);
  }

  private static String unescape(MatchResult escape) {
    String code = escape.group(1);
    return switch (code.charAt(0)) {
      case 'u' -> String.valueOf((char) Integer.parseInt(code.substring(1), 16));
      case 'b' -> "\b";
      case 'f' -> "\f";
      case 'n' -> "\n";
      case 'r' -> "\r";
      case 't' -> "\t";
      default -> code;
    };
  }
}
