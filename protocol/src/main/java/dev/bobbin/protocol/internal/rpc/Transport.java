package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.Threads;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.PoolArenaMetric;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;

/** The event loops and the buffer pool that one process's clients and servers share. */
public final class Transport implements AutoCloseable {
  /** The newest protocol version spoken here. */
  public static final int VERSION = 1;

  static final int OLDEST_VERSION = 1;

  /** The size of pooled buffers for block bytes. */
  static final int BUFFER_BYTES = 64 << 10;

  /** The most that is taken from a socket at once. */
  private static final int MAX_READ_BYTES = 256 << 10;

  private static final int PAGE_BYTES = 8 << 10;

  /** Chunks of 1 MiB, small enough for a container of 256 MiB. */
  private static final int CHUNK_ORDER = 7;

  private final boolean epoll = Epoll.isAvailable();
  private final EventLoopGroup loops;
  private final PooledByteBufAllocator allocator;

  public Transport(String name, int threads) {
    loops =
        new MultiThreadIoEventLoopGroup(
            threads,
            Threads.named(name),
            epoll ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    // No per-thread caches: buffers are filled on one thread and released on another.
    allocator = new PooledByteBufAllocator(true, 0, threads, PAGE_BYTES, CHUNK_ORDER, 0, 0, false);
  }

  /** Returns which system interface carries the sockets. */
  public String kind() {
    return epoll ? "epoll" : "nio";
  }

  /** Returns how many pooled buffers are in use. */
  public long buffersInUse() {
    return allocator.metric().directArenas().stream()
        .mapToLong(PoolArenaMetric::numActiveAllocations)
        .sum();
  }

  EventLoopGroup loops() {
    return loops;
  }

  ServerBootstrap server() {
    return new ServerBootstrap()
        .group(loops)
        .channel(epoll ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
        .option(ChannelOption.SO_REUSEADDR, true)
        .childOption(ChannelOption.ALLOCATOR, allocator)
        .childOption(ChannelOption.RECVBUF_ALLOCATOR, readBuffers())
        .childOption(ChannelOption.SO_KEEPALIVE, true)
        .childOption(ChannelOption.TCP_NODELAY, true);
  }

  Bootstrap client() {
    return new Bootstrap()
        .group(loops)
        .channel(epoll ? EpollSocketChannel.class : NioSocketChannel.class)
        .option(ChannelOption.ALLOCATOR, allocator)
        .option(ChannelOption.RECVBUF_ALLOCATOR, readBuffers())
        .option(ChannelOption.SO_KEEPALIVE, true)
        .option(ChannelOption.TCP_NODELAY, true);
  }

  private static AdaptiveRecvByteBufAllocator readBuffers() {
    return new AdaptiveRecvByteBufAllocator(256, 2 << 10, MAX_READ_BYTES);
  }

  @Override
  public void close() {
    loops.shutdownGracefully(0, 5, SECONDS).awaitUninterruptibly();
  }
}
