package dev.bobbin.executor.internal.memory;

import java.util.function.Consumer;

/** A block that is being received as frames. Closing it before {@link #store} frees its memory. */
public final class IncomingBlock implements AutoCloseable {
  private final Reservation memory;
  private final BytesHolder bytes;
  private final Consumer<BytesHolder> insert;
  private boolean stored;

  IncomingBlock(Reservation memory, Consumer<BytesHolder> insert) {
    this.memory = memory;
    this.bytes = new BytesHolder(memory);
    this.insert = insert;
  }

  /** Appends frames. Returns false if there is no room, after which the block must be closed. */
  public boolean add(byte[] frames) {
    bytes.write(frames, 0, frames.length);
    return bytes.fits(0);
  }

  public void store() {
    insert.accept(bytes);
    stored = true;
  }

  @Override
  public void close() {
    if (!stored) {
      memory.close();
    }
  }
}
