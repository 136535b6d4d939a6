package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.schedule.Lineage;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.CheckDigest;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;

/** Serves tasks' requests for the recipes of caches, and checks the digests of their partitions. */
public record LineageSession(Lineage lineage) implements Session {
  @Override
  public Reply serve(Request request) {
    Response.Builder response = Response.newBuilder();
    CheckDigest check = request.getCheckDigest();
    return Reply.of(
        switch (request.getBodyCase()) {
          case GET_RECIPE ->
              response.setRecipe(lineage.recipeOf(request.getGetRecipe().getCache()));
          case CHECK_DIGEST ->
              response.setSameDigest(
                  lineage.matchesDigest(check.getCache(), check.getPartition(), check.getDigest()));
          default -> throw Session.unsupported(request);
        });
  }
}
