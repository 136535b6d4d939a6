package dev.bobbin.executor.internal.task;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.task.TextInput;
import java.util.List;

/**
 * Names text input. Its list of splits travels as the broadcast with the same id, not with every
 * task.
 */
public record TextHandle(int id, int partitions) implements TextInput {
  public static final Codec<List<TextSplit>> SPLITS = Codecs.list(TextSplit.CODEC);
}
