package dev.bobbin.job.internal.executor;

import com.google.protobuf.ByteString;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.wire.Digest;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the driver sends with each task of a stage.
 *
 * @param output null unless the stage writes the job's output
 */
public record StageCode(Recipe<?> recipe, List<Shuffle<?, ?>> writes, @Nullable OutputParts output)
    implements Serializable {
  private static final Codec<Object> RESULTS = Codecs.kryo();

  public ByteString serialize() {
    ByteString.Output bytes = ByteString.newOutput();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(this);
    } catch (NotSerializableException e) {
      throw new IllegalArgumentException(
          "The code of '%s' captures a %s, which is not serializable. Copy what the task needs into local variables first, or broadcast it."
              .formatted(recipe.name(), e.getMessage()),
          e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String what = "What the code of '" + recipe.name() + "' captures";
    return withinLimit(bytes, what, "Broadcast large values instead.");
  }

  static StageCode deserialize(ByteString bytes) throws IOException, ClassNotFoundException {
    try (ObjectInputStream in = new ObjectInputStream(bytes.newInput())) {
      return (StageCode) in.readObject();
    }
  }

  static ByteString encodeResult(Object result) {
    ByteString.Output bytes = ByteString.newOutput();
    ArrayEncoder encoder = new ArrayEncoder(bytes);
    RESULTS.encode(result, encoder);
    encoder.flush();
    return withinLimit(
        bytes, "The task's result", "Write large results to the output or to a shuffle.");
  }

  static Digest digestOfResult(Object result) {
    DigestEncoder digest = new DigestEncoder(false);
    digest.addRecord(0, result, RESULTS);
    return digest.digest();
  }

  public static Object decodeResult(ByteString bytes) {
    return new ArrayDecoder(bytes.newInput()).decodeAll(RESULTS);
  }

  private static ByteString withinLimit(ByteString.Output bytes, String what, String advice) {
    if (bytes.size() > ProtocolLimits.MAX_TASK_BYTES) {
      throw new IllegalArgumentException(
          "%s takes %,d bytes, and the limit is %,d. %s"
              .formatted(what, bytes.size(), ProtocolLimits.MAX_TASK_BYTES, advice));
    }
    return bytes.toByteString();
  }
}
