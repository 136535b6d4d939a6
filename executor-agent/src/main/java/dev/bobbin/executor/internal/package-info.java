/** A container's storage, put together, and the server through which others reach it. */
@NullMarked
package dev.bobbin.executor.internal;

import org.jspecify.annotations.NullMarked;
