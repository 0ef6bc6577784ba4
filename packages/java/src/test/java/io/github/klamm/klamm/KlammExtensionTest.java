package io.github.klamm.klamm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.extension.RegisterExtension;

class KlammExtensionTest {
  static final Set<Long> SHARED = new HashSet<>();
  static final Set<Long> OWN = new HashSet<>();

  @AfterAll
  static void eachClusterEndedWithItsScope() {
    assertEquals(1, SHARED.size());
    assertEquals(2, OWN.size());
    assertFalse(SHARED.stream().anyMatch(KlammExtensionTest::alive));
    assertFalse(OWN.stream().anyMatch(KlammExtensionTest::alive));
  }

  static boolean alive(long pid) {
    return ProcessHandle.of(pid).isPresent();
  }

  @Nested
  class InAStaticField {
    @RegisterExtension static KlammExtension extension = new KlammExtension(Klamm.builder().brokers(2));

    @RepeatedTest(2)
    void testsShareACluster(Klamm klamm) {
      assertSame(extension.get(), klamm);
      assertEquals(2, klamm.bootstrapServers().split(",").length);
      SHARED.add(klamm.pid());
    }
  }

  @Nested
  class InAnInstanceField {
    @RegisterExtension KlammExtension extension = new KlammExtension();

    @RepeatedTest(2)
    void eachTestHasItsOwn(Klamm klamm) {
      assertTrue(alive(klamm.pid()));
      OWN.add(klamm.pid());
    }
  }
}
