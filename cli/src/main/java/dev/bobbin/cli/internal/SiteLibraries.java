package dev.bobbin.cli.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The JARs and class folders of a class path such as {@code HADOOP_CLASSPATH}: connectors, codecs,
 * topology classes. The command's script loads them, and a job's containers get copies.
 */
record SiteLibraries(List<Path> entries) {
  static final SiteLibraries NONE = new SiteLibraries(List.of());

  /** What a folder is on a class path for. It may hold much else, as the current folder does. */
  private static final Pattern RESOURCE =
      Pattern.compile(".*\\.class|[^/]*\\.(xml|properties)|META-INF/services/[^/]+");

  private static final Pattern PACKAGE = Pattern.compile("\\p{javaJavaIdentifierPart}+|META-INF");

  /** Reads a class path as Java does: {@code dir/*} is its JARs, and what is missing is skipped. */
  static SiteLibraries of(String classPath) throws IOException {
    Set<Path> entries = new LinkedHashSet<>();
    for (String entry : classPath.split(":", -1)) {
      if (entry.equals("*") || entry.endsWith("/*")) {
        entries.addAll(jarsIn(Path.of(entry.substring(0, entry.length() - 1)).toAbsolutePath()));
      } else if (!entry.isEmpty()) {
        entries.add(Path.of(entry).toAbsolutePath());
      }
    }
    return new SiteLibraries(entries.stream().filter(Files::isReadable).toList());
  }

  private static List<Path> jarsIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder) || !Files.isReadable(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files.filter(file -> file.toString().matches("(?s).*\\.(jar|JAR)")).sorted().toList();
    }
  }

  /** Writes an entry as a JAR. */
  static void writeJar(Path entry, OutputStream out) throws IOException {
    if (Files.isDirectory(entry)) {
      JarOutputStream jar = new JarOutputStream(out, new Manifest());
      addFolder(entry, "", jar);
      jar.finish();
    } else {
      Files.copy(entry, out);
    }
  }

  private static void addFolder(Path folder, String prefix, JarOutputStream jar)
      throws IOException {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(folder, Files::isReadable)) {
      for (Path child : children) {
        String name = child.getFileName().toString();
        if (Files.isDirectory(child, LinkOption.NOFOLLOW_LINKS)
            && PACKAGE.matcher(name).matches()) {
          addFolder(child, prefix + name + "/", jar);
        } else if (Files.isRegularFile(child) && RESOURCE.matcher(prefix + name).matches()) {
          jar.putNextEntry(new JarEntry(prefix + name));
          Files.copy(child, jar);
        }
      }
    }
  }
}
