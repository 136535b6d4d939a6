package dev.bobbin.job.internal.executor;

import dev.bobbin.codec.Codec;
import dev.bobbin.task.Broadcast;

/** Names a broadcast, and says how to decode it. */
public record BroadcastHandle<T>(int id, Codec<T> codec) implements Broadcast<T> {}
