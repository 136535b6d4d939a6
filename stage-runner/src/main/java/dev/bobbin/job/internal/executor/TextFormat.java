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
 * How a job's text files are split and read. Hadoop reads no file at all if one codec in {@code
 * io.compression.codecs} cannot be loaded; here that costs only the files with its ending.
 */
public final class TextFormat {
  private static final String CODECS_KEY = CommonConfigurationKeys.IO_COMPRESSION_CODECS_KEY;

  /** Where the command lists its codecs, as {@code ending=class}. It is not a setting. */
  private static final String EXPECTED_KEY = "bobbin-internal.codec-endings";

  /** No text file is named so, whatever a site lists. */
  private static final List<String> ALWAYS_COMPRESSED =
      List.of(".lzo", ".lzo_deflate", ".4mc", ".4mz", ".xz");

  /** The endings of codecs, by their class's name, where they differ from that name. */
  private static final Map<String, List<String>> ENDINGS =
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

  /** For each ending of a codec that cannot be loaded, the reason. */
  private final Map<String, String> unreadable = new HashMap<>();

  public TextFormat(Configuration job) {
    conf = new JobConf(job);
    ALWAYS_COMPRESSED.forEach(
        ending -> unreadable.put(ending, "a codec for " + ending + " in " + CODECS_KEY));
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
        endingsOf(name).forEach(ending -> unreadable.put(ending, reason));
      }
    }
    // Of two codecs for one ending, Hadoop takes the later.
    StrictCodecs.ALL.forEach(codec -> usable.add(codec.getName()));
    conf.set(CODECS_KEY, String.join(",", usable));
    codecs = new CompressionCodecFactory(conf);
  }

  /** Only the missing class knows its ending for certain. Its name nearly always tells. */
  private static List<String> endingsOf(String codecClass) {
    String name =
        codecClass
            .replaceFirst(".*[.$]", "")
            .toLowerCase(Locale.ROOT)
            .replaceFirst("(medium|high|ultra)?(compression)?codec$", "");
    return ENDINGS.getOrDefault(name, List.of("." + name));
  }

  /**
   * Notes this process's codecs in a job's configuration. A codec may register itself and be listed
   * nowhere, and a container that lacks it would then not know that it does.
   */
  public void recordCodecsIn(Configuration job) {
    job.setStrings(
        EXPECTED_KEY,
        CompressionCodecFactory.getCodecClasses(conf).stream()
            .map(
                type ->
                    ReflectionUtils.newInstance(type, conf).getDefaultExtension()
                        + "="
                        + type.getName())
            .toArray(String[]::new));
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
    unreadable.forEach(
        (ending, reason) -> {
          if (file.getName().endsWith(ending) && codecs.getCodec(file) == null) {
            throw new IllegalArgumentException(
                "Cannot read %s: it needs %s. Add the codec's JAR to %s."
                    .formatted(file, reason, FileSystems.classPathToFix(conf)));
          }
        });
  }
}
