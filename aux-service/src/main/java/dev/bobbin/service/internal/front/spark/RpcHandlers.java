package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.front.spark.auth.Handshake;
import dev.bobbin.service.internal.front.spark.wire.ClientFrame;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Handles Spark's RPCs. Every request starts with its kind and its application. */
final class RpcHandlers {
  private static final int OPEN_BLOCKS = 0;
  private static final int REGISTER_EXECUTOR = 2;
  private static final int STREAM_HANDLE = 3;
  private static final int REMOVE_BLOCKS = 7;
  private static final int FETCH_SHUFFLE_BLOCKS = 9;
  private static final int GET_LOCAL_DIRS = 10;

  private static final int PUSH_BLOCK = 12;
  private static final int FINALIZE_MERGE = 13;
  private static final int MERGE_STATUSES = 14;
  private static final int DIAGNOSE = 16;
  private static final int PUSH_RESULT = 18;

  /** Bobbin's own RPC, for its plugin. The number is far from those that Spark may take next. */
  private static final int FETCH_BUNDLE = 66;

  private static final Set<Integer> SERVED =
      Set.of(
          OPEN_BLOCKS,
          REGISTER_EXECUTOR,
          REMOVE_BLOCKS,
          FETCH_SHUFFLE_BLOCKS,
          GET_LOCAL_DIRS,
          PUSH_BLOCK,
          FINALIZE_MERGE,
          DIAGNOSE,
          FETCH_BUNDLE);

  /**
   * The response "this one block was not merged". An executor logs nothing for it, and still tells
   * its driver when it has pushed everything. After "too late" it would not, and the driver would
   * wait.
   */
  private static final int PUSH_COLLISION = 2;

  private final FlowControl flow;
  private final SparkApplications applications;
  private final Streams streams;
  private volatile String lastApplication = "";

  RpcHandlers(FlowControl flow, SparkApplications applications, Streams streams) {
    this.flow = flow;
    this.applications = applications;
    this.streams = streams;
  }

  static boolean isRegistration(ClientFrame request) {
    return request instanceof ClientFrame.Rpc rpc && kindOf(rpc.fields()) == REGISTER_EXECUTOR;
  }

  private static int kindOf(Fields request) {
    return request.remaining() == 0 ? -1 : request.readByte();
  }

  /**
   * Returns the connection's application. Without authentication, that is the one that its last
   * request named.
   */
  String application() {
    Identity caller = flow.caller();
    return caller != null ? caller.application() : lastApplication;
  }

  /**
   * Starts an RPC, or returns null if it has to wait because the server is at its limit of streams.
   */
  @Nullable RpcWork start(ClientFrame.Rpc rpc) {
    Fields request = rpc.fields();
    int kind = kindOf(request);
    if (!SERVED.contains(kind)) {
      throw StatusException.invalid(
          Handshake.startsWith(kind)
              ? "This service expects no handshake. Set spark.authenticate alike for the NodeManagers and the application."
              : "This service does not answer requests of kind "
                  + kind
                  + ", and has no merged blocks");
    }
    SparkApplication application = applicationNamed(request.readString());
    return switch (kind) {
      case REGISTER_EXECUTOR -> {
        applications.register(SparkRecords.Registration.read(application.id(), request));
        yield Message::new;
      }
      case FETCH_SHUFFLE_BLOCKS ->
          open(application.executor(request.readString()), new BlockList.ByNumber(request), rpc);
      case OPEN_BLOCKS ->
          open(application.executor(request.readString()), new BlockList.ByName(request), rpc);
      case FETCH_BUNDLE ->
          Bundle.start(application, new BundleRequest(request), rpc.bytes(), streams);
      case REMOVE_BLOCKS -> new Removal(application.executor(request.readString()), request);
      case DIAGNOSE -> Diagnosis.start(application.executor(request.readString()), request);
      case GET_LOCAL_DIRS -> LocalDirs.start(flow, application, request);
      case PUSH_BLOCK -> () -> declinePush(request);
      default -> () -> nothingMerged(request);
    };
  }

  private SparkApplication applicationNamed(String id) {
    Identity caller = flow.caller();
    if (caller != null && !caller.application().equals(id)) {
      throw new StatusException(
          Status.UNAUTHENTICATED, "A client of " + caller.application() + " may not act for " + id);
    }
    SparkApplication application = applications.get(id);
    lastApplication = application.id();
    return application;
  }

  private @Nullable RpcWork open(SparkExecutor executor, BlockList blocks, ClientFrame.Rpc rpc) {
    Streams.Stream stream =
        streams.open(executor.application(), new SingleBlocks(executor, blocks), rpc.bytes());
    return stream == null
        ? null
        : () ->
            new Message().putByte(STREAM_HANDLE).putLong(stream.issueId()).putInt(blocks.size());
  }

  private static Message declinePush(Fields request) {
    request.skip(Integer.BYTES);
    String block =
        "shufflePush_"
            + request.readInt()
            + "_"
            + request.readInt()
            + "_"
            + request.readInt()
            + "_"
            + request.readInt();
    return new Message().putByte(PUSH_RESULT).putByte(PUSH_COLLISION).putString(block);
  }

  private static Message nothingMerged(Fields request) {
    request.skip(Integer.BYTES);
    return new Message()
        .putByte(MERGE_STATUSES)
        .putInt(request.readInt())
        .putInt(request.readInt())
        .putInt(0)
        .putInt(0)
        .putInt(0);
  }
}
