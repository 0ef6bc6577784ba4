package io.github.klamm.klamm;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;

/** Finds the binary, which a platform's jar holds beside its SHA-256 digest. */
final class Binary {
  private Binary() {}

  static Path path() {
    String chosen = System.getenv().getOrDefault("KLAMM_BINARY", "");
    if (!chosen.isEmpty()) {
      return Path.of(chosen);
    }
    // Not the temporary directory: there, another user could put a program under the name that this one runs.
    String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    Path root = cache.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(cache);
    return unpack(platform(System.getProperty("os.name"), System.getProperty("os.arch")), root.resolve("klamm"));
  }

  /** Returns Go's names for the system and the processor, as the jars have them. */
  static String platform(String osName, String osArch) {
    String os = osName.toLowerCase(Locale.ROOT).split(" ")[0];
    String arch = switch (osArch) {
      case "x86_64" -> "amd64";
      case "aarch64" -> "arm64";
      default -> osArch;
    };
    return (os.equals("mac") ? "darwin" : os) + "-" + arch;
  }

  /** Copies the binary into the cache, unless it is there. Other JVMs may be doing the same. */
  static synchronized Path unpack(String platform, Path cache) {
    String name = platform.startsWith("windows") ? "klamm.exe" : "klamm";
    try (InputStream digest = open(platform, "sha256")) {
      Path binary = cache.resolve(new String(digest.readAllBytes(), US_ASCII).strip()).resolve(name);
      if (!Files.isExecutable(binary)) {
        copy(platform, name, binary);
      }
      return binary;
    } catch (IOException e) {
      throw new KlammException("cannot unpack klamm into " + cache + "; set XDG_CACHE_HOME to a directory that you can write", e);
    }
  }

  private static void copy(String platform, String name, Path binary) throws IOException {
    Path partial = Files.createTempFile(Files.createDirectories(binary.getParent()), name, ".partial");
    try {
      try (InputStream in = open(platform, name); FileOutputStream out = new FileOutputStream(partial.toFile())) {
        in.transferTo(out);
        out.getFD().sync();
      }
      partial.toFile().setExecutable(true);
      Files.move(partial, binary, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      // Windows does not replace a program that another JVM has unpacked and started meanwhile.
      if (!Files.isExecutable(binary)) {
        throw e;
      }
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static InputStream open(String platform, String name) {
    InputStream in = Binary.class.getResourceAsStream("/META-INF/klamm/" + platform + "/" + name);
    if (in == null) {
      throw new KlammException("klamm's binary is not on the class path; add the dependency io.github.klamm:klamm-" + platform);
    }
    return in;
  }
}
