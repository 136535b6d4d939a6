/** The wiring of a container's storage, and the server through which others reach it. */
@NullMarked
package dev.bobbin.executor.internal;

import org.jspecify.annotations.NullMarked;
