/** Values that travel in pieces, and that each container decodes once. */
@NullMarked
package dev.bobbin.executor.internal.broadcast;

import org.jspecify.annotations.NullMarked;
