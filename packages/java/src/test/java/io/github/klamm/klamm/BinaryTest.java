package io.github.klamm.klamm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BinaryTest {
  @TempDir Path cache;

  @Test
  void unpacksOnceAndForThisUserAlone() throws IOException {
    Path binary = Binary.unpack("test-platform", cache);
    assertEquals(cache.resolve("0123abcd/klamm"), binary);
    assertEquals("stands in for the binary\n", Files.readString(binary));
    assertEquals("rwx------", PosixFilePermissions.toString(Files.getPosixFilePermissions(binary)));
    assertEquals(List.of("klamm"), List.of(binary.getParent().toFile().list()));

    Files.setLastModifiedTime(binary, FileTime.fromMillis(0));
    assertEquals(FileTime.fromMillis(0), Files.getLastModifiedTime(Binary.unpack("test-platform", cache)));
  }

  @Test
  void aMissingJarIsNamed() {
    String message = assertThrows(KlammException.class, () -> Binary.unpack("linux-riscv64", cache)).getMessage();
    assertTrue(message.contains(":klamm-linux-riscv64"), message);
  }

  @Test
  void platformsHaveGosNames() {
    assertEquals("linux-amd64", Binary.platform("Linux", "amd64"));
    assertEquals("darwin-amd64", Binary.platform("Mac OS X", "x86_64"));
    assertEquals("windows-arm64", Binary.platform("Windows Server 2025", "aarch64"));
  }
}
