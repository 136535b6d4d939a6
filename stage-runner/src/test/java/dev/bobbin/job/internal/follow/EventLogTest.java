package dev.bobbin.job.internal.follow;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.FollowJob;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;

class EventLogTest {
  private static final Follower.End END =
      new Follower.End("", Map.of("spills", 3L), List.of("advice"), "page");

  private static final byte[] OUTPUT = randomBytes(5 << 20, 1);

  private final ByteArrayOutputStream containerLog = new ByteArrayOutputStream();

  @Test
  void aNoticeAfterTheEndDoesNotKeepTheDriverWaiting() throws Exception {
    EventLog log =
        new EventLog(
            true, () -> true, Duration.ZERO, new PrintStream(containerLog), System::nanoTime);
    CompletableFuture<Void> driver = CompletableFuture.runAsync(() -> log.end(END));
    await().until(() -> follow(log, 0).get().getJobEvents().getEventsCount() == 1);

    log.notice("An executor was replaced");
    follow(log, 1).get();

    assertThat(driver).succeedsWithin(Duration.ofSeconds(30));
  }

  private static CompletableFuture<Response.Builder> follow(EventLog log, int nextEvent) {
    Request request =
        Request.newBuilder().setFollowJob(FollowJob.newBuilder().setNextEvent(nextEvent)).build();
    return ((Reply.Answer) log.serve(request)).response();
  }

  @Test
  void aSlowFollowerGetsEveryByteOnceThoughItsConnectionBreaks() throws Exception {
    EventLog log =
        new EventLog(
            true, () -> true, Duration.ZERO, new PrintStream(containerLog), System::nanoTime);
    Secret secret = Secret.random();
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    try (Transport transport = new Transport("test", 1, new Configuration(false));
        RpcServer server =
            new RpcServer(
                transport,
                "test",
                new InetSocketAddress(LOOPBACK, 0),
                ServerLimits.inContainer(1),
                Authenticator.forAttempt(Ids.container(1, 1, 1), secret, caller -> log));
        Follower follower = new Follower(Ids.application(1), secret, new Configuration(false))) {
      CompletableFuture<Void> driver =
          CompletableFuture.runAsync(
              () -> {
                log.print(OUTPUT);
                log.end(END);
              });
      Optional<Follower.End> end = Optional.empty();
      for (int polls = 0; end.isEmpty(); polls++) {
        assertThat(driver).isNotDone();
        if (polls % 3 == 1) {
          server.disconnect(caller -> true);
        }
        try {
          end = follower.poll(new Address(LOOPBACK, server.port()), log, printed);
        } catch (StatusException e) {
          assertThat(e.status()).isEqualTo(Status.UNAVAILABLE);
        }
      }
      driver.get(30, SECONDS);
      assertThat(end).contains(END);
    }
    assertThat(printed.toByteArray()).isEqualTo(OUTPUT);
    assertThat(containerLog.size()).isZero();
  }

  @Test
  void aDisconnectedFollowerIsWaitedForUntilTheTimeout() {
    AtomicLong nanos = new AtomicLong();
    Duration timeout = Duration.ofHours(1);
    EventLog log =
        new EventLog(true, () -> false, timeout, new PrintStream(containerLog), nanos::get);
    log.print(new byte[] {42});
    nanos.set(timeout.toNanos() - 1);
    CompletableFuture<Void> driver = CompletableFuture.runAsync(() -> log.end(END));
    await().until(() -> follow(log, 0).get().getJobEvents().getEventsCount() == 2);
    assertThat(driver).isNotDone();

    nanos.addAndGet(timeout.toNanos());

    assertThat(driver).succeedsWithin(Duration.ofSeconds(30));
    assertThat(containerLog.toByteArray()).containsExactly(42);
    assertThatThrownBy(
            () -> log.serve(Request.newBuilder().setFollowJob(FollowJob.newBuilder()).build()))
        .hasMessageContaining("no longer being followed");
  }

  @Test
  void outputGoesToTheContainersLogOnceTheFollowerIsGone() {
    EventLog log =
        new EventLog(
            true, () -> false, Duration.ZERO, new PrintStream(containerLog), System::nanoTime);
    log.print(OUTPUT);
    log.end(END);
    assertThat(containerLog.toByteArray()).isEqualTo(OUTPUT);
  }
}
