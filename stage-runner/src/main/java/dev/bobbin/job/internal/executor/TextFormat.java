package dev.bobbin.job.internal.executor;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeys;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Chooses the codecs with which a job's text files are split and read. Hadoop reads no file if any
 * codec in {@code io.compression.codecs} cannot be loaded. Here only that codec's files fail.
 */
public final class TextFormat {
  private static final String CODECS_KEY = CommonConfigurationKeys.IO_COMPRESSION_CODECS_KEY;

  /** The key under which the command lists its codecs, as {@code extension=class}. */
  private static final String EXPECTED_KEY = "bobbin-internal.codec-endings";

  /** These extensions never mean plain text, even if the site lists no codec for them. */
  private static final List<String> ALWAYS_COMPRESSED =
      List.of(".lzo", ".lzo_deflate", ".4mc", ".4mz", ".xz");

  /** The extensions of codecs, by their class's short name, where they differ from that name. */
  private static final Map<String, List<String>> EXTENSIONS =
      Map.of(
          "lzo", List.of(".lzo_deflate", ".lzo"),
          "lzop", List.of(".lzo"),
          "fourmc", List.of(".4mc"),
          "fourmz", List.of(".4mz"),
          "brotli", List.of(".br"),
          "gzip", List.of(".gz"),
          "bzip2", List.of(".bz2"),
          "zstandard", List.of(".zst"),
          "zstd", List.of(".zst"));

  private final JobConf conf;
  private final CompressionCodecFactory codecs;

  /** The missing codec for each extension that cannot be read, as text for an error message. */
  private final Map<String, String> unreadable = new HashMap<>();

  public TextFormat(Configuration job) {
    conf = new JobConf(job);
    ALWAYS_COMPRESSED.forEach(
        extension -> unreadable.put(extension, "a codec for " + extension + " in " + CODECS_KEY));
    for (String expected : job.getTrimmedStringCollection(EXPECTED_KEY)) {
      String[] parts = expected.split("=", 2);
      unreadable.put(parts[0], "the codec " + parts[1] + ", which only the command has");
    }
    List<String> usable = new ArrayList<>();
    for (String name : job.getTrimmedStringCollection(CODECS_KEY)) {
      try {
        ReflectionUtils.newInstance(
            job.getClassByName(name).asSubclass(CompressionCodec.class), job);
        usable.add(name);
      } catch (ClassNotFoundException | LinkageError | RuntimeException e) {
        String reason = "the codec " + name + ", which cannot be loaded (" + e + ")";
        extensionsOf(name).forEach(extension -> unreadable.put(extension, reason));
      }
    }
    // Of two codecs for one extension, Hadoop takes the later.
    StrictCodecs.ALL.forEach(codec -> usable.add(codec.getName()));
    conf.set(CODECS_KEY, String.join(",", usable));
    codecs = new CompressionCodecFactory(conf);
  }

  /** Guesses a codec's extensions from its name, since its class cannot be loaded to ask. */
  private static List<String> extensionsOf(String codecClass) {
    String name =
        codecClass
            .replaceFirst(".*[.$]", "")
            .toLowerCase(Locale.ROOT)
            .replaceFirst("(medium|high|ultra)?(compression)?codec$", "");
    return EXTENSIONS.getOrDefault(name, List.of("." + name));
  }

  /**
   * Records this process's codecs in a job's configuration. A codec may register itself without
   * being listed, and a container that lacks it could otherwise not tell.
   */
  public void recordCodecsIn(Configuration job) {
    List<String> entries = new ArrayList<>();
    for (Class<? extends CompressionCodec> type : CompressionCodecFactory.getCodecClasses(conf)) {
      String extension = ReflectionUtils.newInstance(type, conf).getDefaultExtension();
      entries.add(extension + "=" + type.getName());
    }
    job.setStrings(EXPECTED_KEY, entries.toArray(String[]::new));
  }

  /** Returns the configuration for Hadoop's {@code TextInputFormat}. */
  public JobConf conf() {
    return conf;
  }

  boolean isCompressed(Path file) {
    return codecs.getCodec(file) != null;
  }

  /** Refuses a file whose codec is missing, which Hadoop would take for plain text. */
  public void checkReadable(Path file) {
    for (Map.Entry<String, String> missing : unreadable.entrySet()) {
      if (file.getName().endsWith(missing.getKey()) && !isCompressed(file)) {
        throw new IllegalArgumentException(
            "Cannot read %s: it needs %s. Add the codec's JAR to %s."
                .formatted(file, missing.getValue(), FileSystems.classPathToFix(conf)));
      }
    }
  }
}
