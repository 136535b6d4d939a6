/** Records as bytes: encoders, and the checksummed, compressed frames that hold them. */
@NullMarked
package dev.bobbin.executor.internal.format;

import org.jspecify.annotations.NullMarked;
