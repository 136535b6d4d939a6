package dev.bobbin.job.internal.executor;

import dev.bobbin.codec.Codec;
import dev.bobbin.task.Broadcast;

/** Identifies a broadcast, and holds its codec. */
public record BroadcastHandle<T>(int id, Codec<T> codec) implements Broadcast<T> {}
