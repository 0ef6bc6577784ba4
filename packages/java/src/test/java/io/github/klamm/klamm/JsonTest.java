package io.github.klamm.klamm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Map;
import org.junit.jupiter.api.Test;

class JsonTest {
  @Test
  void anyTextSurvives() {
    String text = "\",\"error\":\"\\ $1 \n\t\0 é 🙂".repeat(10_000);
    assertEquals(text, Json.string(Json.write(Map.of("error", text)), "error"));
  }

  @Test
  void readsGosEscapes() {
    assertEquals("group \"a\\n\" <\n", Json.string("{\"error\":\"group \\\"a\\\\n\\\" \\u003c\\n\"}", "error"));
  }
}
