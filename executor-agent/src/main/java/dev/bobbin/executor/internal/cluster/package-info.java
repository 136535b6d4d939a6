/** A container's environment, and its clients for the master and the nodes' services. */
@NullMarked
package dev.bobbin.executor.internal.cluster;

import org.jspecify.annotations.NullMarked;
