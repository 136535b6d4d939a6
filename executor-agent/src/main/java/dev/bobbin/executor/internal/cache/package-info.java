/** Cached blocks across memory, the node's disk and other containers. */
@NullMarked
package dev.bobbin.executor.internal.cache;

import org.jspecify.annotations.NullMarked;
