/** A container's memory budget, and the store of cached blocks that draws on it. */
@NullMarked
package dev.bobbin.executor.internal.memory;

import org.jspecify.annotations.NullMarked;
