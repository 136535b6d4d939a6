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

/** Answers one container's requests from the master's state. */
record MasterSession(MasterServer server, ExecutorId executor) implements Session {
  @Override
  public Reply serve(Request request) throws IOException {
    MasterState state = server.state();
    Response.Builder response = Response.newBuilder();
    switch (request.getBodyCase()) {
      case REGISTER_EXECUTOR -> {
        RegisterExecutor details = request.getRegisterExecutor();
        if (details.getNodeHttpPort() > 0) {
          server
              .history()
              .logsAt(
                  executor, new Address(details.getNode().getHost(), details.getNodeHttpPort()));
        }
        return new Reply.Answer(
            server
                .register(
                    new Member(
                        executor,
                        Address.of(details.getExecutor()),
                        NodeId.of(details.getNode()),
                        details.getTaskSlots()))
                .thenApply(registered -> response));
      }
      case UNREGISTER_EXECUTOR -> server.lose(executor);
      case HEARTBEAT -> response.setHeartbeatAck(state.heartbeat(executor, request.getHeartbeat()));
      case LOCATE_BLOCK ->
          response.setHolders(
              state.locate(
                  executor,
                  BlockId.parse(request.getLocateBlock().getBlock()),
                  request.getLocateBlock().getClaim()));
      case PLACE_REPLICA ->
          response.setHolders(
              state.placeReplica(executor, request.getPlaceReplica(), server.driver()));
      case SUSPECT_NODE -> {
        return new Reply.Answer(
            server
                .probe(Address.of(request.getSuspectNode().getNode()))
                .thenApply(
                    there ->
                        response.setReachability(Reachability.newBuilder().setReachable(there))));
      }
      case GET_STATUS -> response.setUsage(state.usage());
      case OFFER_MAP_OUTPUT ->
          response.setMapOutputVerdict(
              MapOutputVerdict.newBuilder()
                  .setChosen(state.commit(executor, request.getOfferMapOutput())));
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
}
