package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.MapOutputVerdict;
import dev.bobbin.protocol.internal.wire.Reachability;
import dev.bobbin.protocol.internal.wire.RegisterExecutor;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** Answers one container's requests from the master's state. */
record MasterSession(MasterServer server, ExecutorId executor) implements Session {
  @Override
  public Reply serve(Request request) throws IOException {
    MasterState state = server.state();
    Response.Builder response = Response.newBuilder();
    switch (request.getBodyCase()) {
      case REGISTER_EXECUTOR -> {
        return new Reply.Answer(
            register(request.getRegisterExecutor()).thenApply(done -> response));
      }
      case UNREGISTER_EXECUTOR -> server.lose(executor);
      case HEARTBEAT -> response.setHeartbeatAck(state.heartbeat(executor, request.getHeartbeat()));
      case LOCATE_BLOCK -> {
        BlockId block = BlockId.parse(request.getLocateBlock().getBlock());
        response.setHolders(state.locate(executor, block, request.getLocateBlock().getClaim()));
      }
      case PLACE_REPLICA ->
          response.setHolders(
              state.placeReplica(executor, request.getPlaceReplica(), server.driver()));
      case SUSPECT_NODE -> {
        Address suspect = Address.of(request.getSuspectNode().getNode());
        return new Reply.Answer(server.probe(suspect).thenApply(MasterSession::reachability));
      }
      case GET_STATUS -> response.setUsage(state.usage());
      case OFFER_MAP_OUTPUT -> {
        boolean chosen = state.commit(executor, request.getOfferMapOutput());
        response.setMapOutputVerdict(MapOutputVerdict.newBuilder().setChosen(chosen));
      }
      case REPLICATE_MAP_OUTPUT -> {
        return new Reply.Answer(server.replicate(executor, request.getReplicateMapOutput()));
      }
      case LOCATE_SHUFFLE -> {
        return Reply.sharing(state.locateShuffle(request.getLocateShuffle().getShuffle()));
      }
      case WITHDRAW_MAP_OUTPUTS -> state.dropCopies(executor, request.getWithdrawMapOutputs());
      default -> {
        state.checkMember(executor);
        return server.tasks().serve(request);
      }
    }
    return Reply.of(response);
  }

  private CompletableFuture<?> register(RegisterExecutor details) {
    NodeId node = NodeId.of(details.getNode());
    if (details.getNodeHttpPort() > 0) {
      server.history().setLogServer(executor, new Address(node.host(), details.getNodeHttpPort()));
    }
    Address address = Address.of(details.getExecutor());
    Member member = new Member(executor, address, node, details.getTaskSlots());
    return server.register(member, details.getNodeManagerPort());
  }

  private static Response.Builder reachability(boolean reachable) {
    return Response.newBuilder().setReachability(Reachability.newBuilder().setReachable(reachable));
  }
}
