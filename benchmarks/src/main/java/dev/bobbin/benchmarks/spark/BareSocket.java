package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.Blocks;
import dev.bobbin.benchmarks.work.Commands;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Serves the same ranges over a socket with no protocol, as a baseline. The server keeps the files
 * open and needs no index; it packs small ranges into large writes, and sends large ones by {@code
 * sendfile}.
 */
final class BareSocket {
  private static final int BUFFER_BYTES = 256 << 10;
  private static final int SENDFILE_BYTES = 32 << 10;
  private static final Map<Blocks, List<FileChannel>> FILES = new ConcurrentHashMap<>();

  private BareSocket() {}

  public static void main(String[] args) {
    Commands.serve(
        (command, arguments) ->
            command.equals("start")
                ? listen(arguments.get(0))
                : fetch(
                    Blocks.parse(arguments.get(0)),
                    Integer.parseInt(arguments.get(1)),
                    Integer.parseInt(arguments.get(2))));
  }

  private static long[] listen(String localDir) throws IOException {
    ServerSocketChannel listener =
        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    for (int thread = 0; thread < Blocks.THREADS; thread++) {
      new Thread(
              () -> {
                ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
                while (true) {
                  try (SocketChannel socket = listener.accept()) {
                    send(socket, localDir, buffer);
                  } catch (IOException e) {
                    throw new UncheckedIOException(e);
                  }
                }
              })
          .start();
    }
    return new long[] {listener.socket().getLocalPort()};
  }

  /** Sends the blocks of every reducer that the connected client thread runs. */
  private static void send(SocketChannel socket, String localDir, ByteBuffer buffer)
      throws IOException {
    DataInputStream request = new DataInputStream(socket.socket().getInputStream());
    Blocks blocks = Blocks.parse(request.readUTF());
    List<FileChannel> files =
        FILES.computeIfAbsent(
            blocks,
            same ->
                IntStream.range(0, blocks.maps())
                    .mapToObj(map -> open(SparkFetcher.file(localDir, blocks, map, "data")))
                    .toList());
    for (int reducer = request.readInt(); reducer < blocks.reducers(); reducer += Blocks.THREADS) {
      for (FileChannel file : files) {
        long end = (reducer + 1L) * blocks.bytes();
        for (long position = end - blocks.bytes(); position < end; ) {
          position +=
              blocks.bytes() >= SENDFILE_BYTES
                  ? file.transferTo(position, end - position, socket)
                  : file.read(buffer.limit(buffer.position() + (int) (end - position)), position);
        }
        if (buffer.position() == BUFFER_BYTES) {
          drain(buffer, socket);
        }
      }
    }
    drain(buffer, socket);
  }

  private static void drain(ByteBuffer buffer, SocketChannel socket) throws IOException {
    for (buffer.flip(); buffer.hasRemaining(); ) {
      socket.write(buffer);
    }
    buffer.clear();
  }

  private static FileChannel open(Path file) {
    try {
      return FileChannel.open(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long[] fetch(Blocks blocks, int stride, int port) throws Exception {
    return Commands.timed(
        Blocks.THREADS,
        Blocks.THREADS,
        first -> {
          try (SocketChannel socket =
              SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))) {
            DataOutputStream request = new DataOutputStream(socket.socket().getOutputStream());
            request.writeUTF(blocks.toString());
            request.writeInt(first);
            ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
            long digest = 0;
            for (int reducer = first; reducer < blocks.reducers(); reducer += Blocks.THREADS) {
              for (long left = (long) blocks.maps() * blocks.bytes();
                  left > 0;
                  left -= buffer.limit()) {
                for (buffer.clear().limit((int) Math.min(left, BUFFER_BYTES));
                    buffer.hasRemaining(); ) {
                  if (socket.read(buffer) < 0) {
                    throw new EOFException();
                  }
                }
                digest += Blocks.weight(reducer) * Blocks.sum(buffer, buffer.limit(), stride);
              }
            }
            return digest;
          }
        });
  }
}
