package dev.bobbin.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.protocol.internal.settings.Settings;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SiteLibrariesTest {
  @TempDir Path folder;

  @Test
  void aClassPathIsReadAsJavaReadsIt() throws IOException {
    create("lib/b.jar", "lib/a.jar", "lib/notes.txt", "lib/deep/c.jar", "one.jar");

    SiteLibraries libraries =
        SiteLibraries.of(
            ":@/one.jar::@/lib/*:@/gone:@/gone/*:@/one.jar:".replace("@", folder.toString()));

    assertThat(libraries.entries())
        .containsExactly(
            folder.resolve("one.jar"), folder.resolve("lib/a.jar"), folder.resolve("lib/b.jar"));
    assertThat(libraries.unmatched()).containsExactly(folder + "/gone", folder + "/gone/*");
  }

  @Test
  void onlyClassesAndSettingsAreShippedFromAFolder() throws IOException {
    create(
        "com/site/Codec.class",
        "site.xml",
        "META-INF/services/org.example.Codec",
        "alice.keytab",
        "data/big.xml",
        ".ssh/Odd.class");
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    SiteLibraries.writeJar(folder, bytes);

    List<String> names = new ArrayList<>();
    try (JarInputStream jar = new JarInputStream(new ByteArrayInputStream(bytes.toByteArray()))) {
      for (JarEntry entry; (entry = jar.getNextJarEntry()) != null; ) {
        names.add(entry.getName());
      }
    }
    assertThat(names)
        .containsExactlyInAnyOrder(
            "com/site/Codec.class", "site.xml", "META-INF/services/org.example.Codec");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/a/$(id)", "/a`id`", "/a\"b", "/a/${x}", "/a/$", "lib/*", "/a::/b", "/a:"})
  void aClassPathOnNodesThatAShellWouldRunOrMisreadIsRefused(String text) {
    assertThatThrownBy(() -> Settings.CLASS_PATH_ON_NODES.parse("it", text))
        .hasMessageContaining("it must be");
  }

  private void create(String... names) throws IOException {
    for (String name : names) {
      Files.createDirectories(folder.resolve(name).getParent());
      Files.writeString(folder.resolve(name), name);
    }
  }
}
