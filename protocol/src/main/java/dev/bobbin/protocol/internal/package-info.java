/** Values, limits and concurrency helpers that all modules share. */
@NullMarked
package dev.bobbin.protocol.internal;

import org.jspecify.annotations.NullMarked;
