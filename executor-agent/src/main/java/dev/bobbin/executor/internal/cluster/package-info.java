/**
 * A container's view of the rest of the application: where it runs, its master, and the nodes'
 * services.
 */
@NullMarked
package dev.bobbin.executor.internal.cluster;

import org.jspecify.annotations.NullMarked;
