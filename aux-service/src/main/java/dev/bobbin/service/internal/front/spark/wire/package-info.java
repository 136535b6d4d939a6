/** The frames and fields of Spark's protocol. */
@NullMarked
package dev.bobbin.service.internal.front.spark.wire;

import org.jspecify.annotations.NullMarked;
