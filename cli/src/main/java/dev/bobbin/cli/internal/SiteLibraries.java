package dev.bobbin.cli.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The JARs and class folders of a class path such as {@code HADOOP_CLASSPATH}: connectors, codecs,
 * topology classes. The command loads them, and a job's containers get copies.
 *
 * @param unmatched the entries, as they were written, that name no file
 */
record SiteLibraries(List<Path> entries, List<String> unmatched) {
  static final SiteLibraries NONE = new SiteLibraries(List.of(), List.of());

  /** The files to ship from a class folder, which may hold much else, such as data or keys. */
  private static final Pattern RESOURCE =
      Pattern.compile(".*\\.class|[^/]*\\.(xml|properties)|META-INF/services/[^/]+");

  /** Site files, which are hidden in JARs: they would send an embedded run to a real cluster. */
  private static final Pattern CLUSTER_SETTINGS =
      Pattern.compile("[^/]*-(site|scheduler|policy)\\.xml");

  private static final Pattern PACKAGE = Pattern.compile("\\p{javaJavaIdentifierPart}+|META-INF");

  /**
   * Reads a class path as Java does: {@code dir/*} is its JARs, and what is missing is skipped. So
   * is a cluster's configuration folder, since only {@code HADOOP_CONF_DIR} chooses the cluster.
   */
  static SiteLibraries of(String classPath) throws IOException {
    Set<Path> entries = new LinkedHashSet<>();
    List<String> unmatched = new ArrayList<>();
    for (String entry : StringUtils.getStringCollection(classPath, ":")) {
      List<Path> found =
          entry.equals("*") || entry.endsWith("/*")
              ? jarsIn(Path.of(entry.substring(0, entry.length() - 1)).toAbsolutePath())
              : List.of(Path.of(entry).toAbsolutePath());
      if (found.stream().noneMatch(Files::isReadable)) {
        unmatched.add(entry);
      }
      found.stream()
          .filter(path -> Files.isReadable(path) && !Files.exists(path.resolve("core-site.xml")))
          .forEach(entries::add);
    }
    return new SiteLibraries(List.copyOf(entries), unmatched);
  }

  private static List<Path> jarsIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder) || !Files.isReadable(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files.filter(file -> file.toString().matches("(?s).*\\.(jar|JAR)")).sorted().toList();
    }
  }

  /**
   * Lets Hadoop find file systems and codecs here and in a job's JARs, for this configuration and
   * for the services that it looks up on this thread.
   */
  void loadInto(Configuration conf, List<Path> jobJars) throws IOException {
    List<URL> urls = new ArrayList<>();
    for (Path entry : Stream.concat(jobJars.stream(), entries.stream()).toList()) {
      urls.add(entry.toUri().toURL());
    }
    ClassLoader loader =
        new URLClassLoader(urls.toArray(URL[]::new), SiteLibraries.class.getClassLoader()) {
          @Override
          public @Nullable URL findResource(String name) {
            return CLUSTER_SETTINGS.matcher(name).matches() ? null : super.findResource(name);
          }
        };
    conf.setClassLoader(loader);
    Thread.currentThread().setContextClassLoader(loader);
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
