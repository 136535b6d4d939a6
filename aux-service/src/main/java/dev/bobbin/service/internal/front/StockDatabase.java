package dev.bobbin.service.internal.front;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;

import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileUtil;
import org.fusesource.leveldbjni.JniDBFactory;
import org.iq80.leveldb.DB;
import org.iq80.leveldb.DBIterator;
import org.iq80.leveldb.Options;
import org.jspecify.annotations.Nullable;

/**
 * A database in which an engine's own service keeps its recovery state. The NodeManager has
 * LevelDB's library. RocksDB's has to come from Spark's JAR, on the service's class path.
 */
public record StockDatabase(Path folder) {
  /** Both libraries write this file anew whenever they open a database. */
  private static final String CURRENT = "CURRENT";

  private static final String LEVELDB = ".ldb";
  private static final String ROCKSDB = ".rdb";

  /** Returns the database that Spark has used last, since a site may have changed the backend. */
  public static Optional<StockDatabase> find(@Nullable Path recovery, String name) {
    if (recovery == null) {
      return Optional.empty();
    }
    return Stream.of(LEVELDB, ROCKSDB)
        .map(ending -> new StockDatabase(recovery.resolve(name + ending)))
        .filter(StockDatabase::exists)
        .max(comparingLong(StockDatabase::openedAt));
  }

  public boolean exists() {
    return Files.exists(folder.resolve(CURRENT));
  }

  public long openedAt() {
    return folder.resolve(CURRENT).toFile().lastModified();
  }

  /**
   * Returns the entries as text.
   *
   * @param copy a folder that is emptied before and deleted afterwards
   * @throws ReflectiveOperationException if the loader has no RocksDB
   */
  public Map<String, String> read(Path copy, ClassLoader loader)
      throws IOException, ReflectiveOperationException {
    Map<String, String> entries = new HashMap<>();
    BiConsumer<byte[], byte[]> sink =
        (key, value) -> entries.put(new String(key, UTF_8), new String(value, UTF_8));
    if (folder.toString().endsWith(LEVELDB)) {
      readLevelDb(copy, sink);
    } else {
      try (Closeable copied = copyTo(copy)) {
        readRocksDb(copy, loader, sink);
      }
    }
    return entries;
  }

  /** Passes on each key with its value. {@code copy} is as for {@link #read}. */
  public void readLevelDb(Path copy, BiConsumer<byte[], byte[]> sink) throws IOException {
    try (Closeable copied = copyTo(copy);
        DB database =
            JniDBFactory.factory.open(copy.toFile(), new Options().createIfMissing(false));
        DBIterator entries = database.iterator()) {
      entries.seekToFirst();
      entries.forEachRemaining(entry -> sink.accept(entry.getKey(), entry.getValue()));
    }
  }

  /** Makes a copy, because opening a database rewrites it. Closing the result deletes the copy. */
  private Closeable copyTo(Path copy) throws IOException {
    Closeable delete = () -> FileUtil.fullyDelete(copy.toFile());
    delete.close();
    Files.createDirectory(
        copy, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, Files::isRegularFile)) {
      for (Path file : files) {
        Files.copy(file, copy.resolve(file.getFileName()));
      }
      return delete;
    } catch (IOException | RuntimeException e) {
      delete.close();
      throw e;
    }
  }

  /** By reflection, since each of the service's names has its own class loader. */
  private static void readRocksDb(Path copy, ClassLoader loader, BiConsumer<byte[], byte[]> sink)
      throws IOException, ReflectiveOperationException {
    Class<?> rocks = Class.forName("org.rocksdb.RocksDB", true, loader);
    try {
      rocks.getMethod("loadLibrary").invoke(null);
      Object database = rocks.getMethod("openReadOnly", String.class).invoke(null, copy.toString());
      try {
        Object entries = call(database, "newIterator");
        try {
          for (call(entries, "seekToFirst");
              (Boolean) call(entries, "isValid");
              call(entries, "next")) {
            sink.accept((byte[]) call(entries, "key"), (byte[]) call(entries, "value"));
          }
          call(entries, "status");
        } finally {
          call(entries, "close");
        }
      } finally {
        call(database, "close");
      }
    } catch (InvocationTargetException e) {
      throw new IOException(String.valueOf(e.getCause()), e);
    }
  }

  private static Object call(Object target, String method) throws ReflectiveOperationException {
    return target.getClass().getMethod(method).invoke(target);
  }
}
