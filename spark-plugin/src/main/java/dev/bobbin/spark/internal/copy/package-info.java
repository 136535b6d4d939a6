/** Has map outputs copied between nodes, as replicas and off draining nodes. */
@NullMarked
package dev.bobbin.spark.internal.copy;

import org.jspecify.annotations.NullMarked;
