package dev.bobbin.service.internal.front.bobbin;

import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.service.internal.output.ShuffleStore;

/** Lets tests of the layers below serve a fetch without the rest of the front. */
public final class Fetches {
  private Fetches() {}

  public static Reply reply(ShuffleStore store, FetchShuffle request) {
    return new FetchReply(store, request);
  }
}
