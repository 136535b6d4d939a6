package dev.bobbin.spark.internal.read;

import java.io.IOException;
import java.io.InputStream;

/** Decrypted and decompressed blocks that one deserializer can read. Damage fails the fetch. */
abstract class BlockStream extends InputStream {
  /** Throws the failure of the fetch, for damage that the caller has found in the records. */
  abstract RuntimeException damaged(IOException cause);
}
