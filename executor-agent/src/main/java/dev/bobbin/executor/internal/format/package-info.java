/** Encoders for records, and the checksummed, compressed frames that hold their bytes. */
@NullMarked
package dev.bobbin.executor.internal.format;

import org.jspecify.annotations.NullMarked;
