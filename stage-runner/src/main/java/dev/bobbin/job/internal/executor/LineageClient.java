package dev.bobbin.job.internal.executor;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.protocol.internal.wire.CheckDigest;
import dev.bobbin.protocol.internal.wire.Digest;
import dev.bobbin.protocol.internal.wire.GetRecipe;
import dev.bobbin.protocol.internal.wire.Request;

/** Asks a job's driver about the caches that a task computes. */
record LineageClient(MasterClient master) {

  /** Returns the serialized code of a cache. */
  ByteString recipe(int cache) {
    GetRecipe.Builder get = GetRecipe.newBuilder().setCache(cache);
    return master.call(Request.newBuilder().setGetRecipe(get)).getRecipe();
  }

  /** Returns whether a partition has the same records as when it was first computed. */
  boolean matchesDigest(BlockId.Partition block, Digest digest) {
    CheckDigest.Builder check =
        CheckDigest.newBuilder()
            .setCache(block.dataset())
            .setPartition(block.partition())
            .setDigest(digest);
    return master.call(Request.newBuilder().setCheckDigest(check)).getSameDigest();
  }
}
