package dev.bobbin.job.internal.follow;

import dev.bobbin.job.internal.schedule.Progress;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.FollowJob;
import dev.bobbin.protocol.internal.wire.JobEnd;
import dev.bobbin.protocol.internal.wire.JobEvent;
import dev.bobbin.protocol.internal.wire.JobEvents;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.StageProgress;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * The command line's client of an {@link EventLog}. Its API has no Protobuf type, since those are
 * relocated in the JAR that the command line runs on.
 */
public final class Follower implements AutoCloseable {
  /**
   * How a job ended.
   *
   * @param failure empty if it succeeded
   * @param page the storage page as one file, or empty
   */
  public record End(String failure, Map<String, Long> counters, List<String> advice, String page) {
    /** Returns the outcome of a job whose driver died before it could report one. */
    public static End of(String failure) {
      return new End(failure, Map.of(), List.of(), "");
    }
  }

  private final Transport transport;
  private final RpcClient client;
  private long nextEvent;

  public Follower(ApplicationId application, Secret secret, Configuration conf) {
    transport = new Transport("follow", 1, conf);
    Identity self = Identity.outsideClient(application);
    client = new RpcClient(transport, self, secret, Settings.NETWORK_TIMEOUT.get(conf));
  }

  /**
   * Waits briefly for events, passes them on, and returns the outcome if the job has ended. After a
   * {@link StatusException} it can be called again, and no event is lost or repeated.
   */
  public Optional<End> poll(Address master, Progress progress, OutputStream printed)
      throws IOException {
    for (JobEvent event : fetchEvents(master).getEventsList()) {
      nextEvent++;
      switch (event.getEventCase()) {
        case PROGRESS -> {
          StageProgress stage = event.getProgress();
          Duration elapsed = Duration.ofMillis(stage.getMillis());
          progress.tasksDone(stage.getStage(), stage.getDone(), stage.getTasks(), elapsed);
        }
        case PRINTED -> event.getPrinted().writeTo(printed);
        case NOTICE -> progress.notice(event.getNotice());
        case END -> {
          acknowledgeEnd(master);
          JobEnd end = event.getEnd();
          return Optional.of(
              new End(end.getFailure(), end.getCountersMap(), end.getAdviceList(), end.getPage()));
        }
        case EVENT_NOT_SET -> {}
      }
    }
    return Optional.empty();
  }

  /** Prepares for the driver of a new attempt, which numbers its events anew. */
  public void startNewAttempt() {
    nextEvent = 0;
  }

  private void acknowledgeEnd(Address master) {
    try {
      fetchEvents(master);
    } catch (StatusException masterHasExited) {
      // The master exits as soon as it has the acknowledgement, perhaps before it answers.
    }
  }

  private JobEvents fetchEvents(Address master) {
    FollowJob.Builder follow = FollowJob.newBuilder().setNextEvent(nextEvent);
    return client.call(master, Request.newBuilder().setFollowJob(follow)).getJobEvents();
  }

  @Override
  public void close() {
    client.close();
    transport.close();
  }
}
