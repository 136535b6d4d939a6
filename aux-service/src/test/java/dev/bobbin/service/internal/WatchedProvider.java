package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.bytesUnder;
import static dev.bobbin.service.internal.WatchedFileSystem.unwrap;

import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.AccessMode;
import java.nio.file.CopyOption;
import java.nio.file.DirectoryStream;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.LinkOption;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.FileAttributeView;
import java.nio.file.attribute.FileStoreAttributeView;
import java.nio.file.spi.FileSystemProvider;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The operations of a {@link WatchedFileSystem}. */
final class WatchedProvider extends FileSystemProvider {
  private final FileSystemProvider real = FileSystems.getDefault().provider();
  private final WatchedFileSystem owner;

  WatchedProvider(WatchedFileSystem owner) {
    this.owner = owner;
  }

  /** A file for reading is not wrapped, because {@code sendfile} needs its descriptor. */
  @Override
  public FileChannel newFileChannel(
      Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    boolean writes = options.contains(StandardOpenOption.WRITE);
    FileChannel file =
        real.newFileChannel(
            owner.before(writes ? Operation.CREATE : Operation.OPEN_TO_READ, path),
            options,
            attributes);
    return writes
        ? new WatchedChannel(
            file,
            () -> owner.before(Operation.WRITE, path),
            () -> owner.before(Operation.FORCE, path))
        : file;
  }

  @Override
  public SeekableByteChannel newByteChannel(
      Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    return newFileChannel(path, options, attributes);
  }

  @Override
  public DirectoryStream<Path> newDirectoryStream(
      Path folder, DirectoryStream.Filter<? super Path> filter) throws IOException {
    List<Path> entries = new ArrayList<>();
    try (DirectoryStream<Path> listed =
        real.newDirectoryStream(
            owner.before(Operation.LIST, folder), entry -> filter.accept(owner.wrap(entry)))) {
      listed.forEach(entry -> entries.add(owner.wrap(entry)));
    }
    return new DirectoryStream<>() {
      @Override
      public Iterator<Path> iterator() {
        return entries.iterator();
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public void createDirectory(Path folder, FileAttribute<?>... attributes) throws IOException {
    real.createDirectory(owner.before(Operation.CREATE, folder), attributes);
  }

  @Override
  public void delete(Path path) throws IOException {
    real.delete(owner.before(Operation.DELETE, path));
  }

  @Override
  public void move(Path source, Path target, CopyOption... options) throws IOException {
    real.move(unwrap(source), owner.before(Operation.RENAME, target), options);
  }

  @Override
  public FileStore getFileStore(Path path) {
    Path localDir = unwrap(path).getParent();
    return new FileStore() {
      @Override
      public long getTotalSpace() {
        return owner.diskSizes.getOrDefault(localDir, Long.MAX_VALUE / 1000);
      }

      @Override
      public long getUsableSpace() {
        return getTotalSpace() - (owner.diskSizes.containsKey(localDir) ? bytesUnder(localDir) : 0);
      }

      @Override
      public long getUnallocatedSpace() {
        return getUsableSpace();
      }

      @Override
      public String name() {
        return localDir.toString();
      }

      @Override
      public String type() {
        return getScheme();
      }

      @Override
      public boolean isReadOnly() {
        return false;
      }

      @Override
      public boolean supportsFileAttributeView(Class<? extends FileAttributeView> type) {
        return false;
      }

      @Override
      public boolean supportsFileAttributeView(String name) {
        return false;
      }

      @Override
      public <V extends FileStoreAttributeView> V getFileStoreAttributeView(Class<V> type) {
        throw new UnsupportedOperationException();
      }

      @Override
      public Object getAttribute(String attribute) {
        throw new UnsupportedOperationException();
      }
    };
  }

  @Override
  public void checkAccess(Path path, AccessMode... modes) throws IOException {
    owner.lookUpHook.before(Operation.LOOK_UP, unwrap(path));
    real.checkAccess(unwrap(path), modes);
  }

  @Override
  public <A extends BasicFileAttributes> A readAttributes(
      Path path, Class<A> type, LinkOption... options) throws IOException {
    owner.lookUpHook.before(Operation.LOOK_UP, unwrap(path));
    return real.readAttributes(unwrap(path), type, options);
  }

  @Override
  public String getScheme() {
    return "watched";
  }

  @Override
  public Map<String, Object> readAttributes(Path path, String attributes, LinkOption... options) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileSystem newFileSystem(URI uri, Map<String, ?> environment) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileSystem getFileSystem(URI uri) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Path getPath(URI uri) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void copy(Path source, Path target, CopyOption... options) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean isSameFile(Path path, Path other) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean isHidden(Path path) {
    throw new UnsupportedOperationException();
  }

  @Override
  public <V extends FileAttributeView> V getFileAttributeView(
      Path path, Class<V> type, LinkOption... options) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void setAttribute(Path path, String attribute, Object value, LinkOption... options) {
    throw new UnsupportedOperationException();
  }
}
