/** A container's one memory budget, and the store of blocks that lives within it. */
@NullMarked
package dev.bobbin.executor.internal.memory;

import org.jspecify.annotations.NullMarked;
