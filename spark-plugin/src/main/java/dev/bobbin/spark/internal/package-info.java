/** What the writer and the reader share: access to Spark, and messages to nodes. */
@NullMarked
package dev.bobbin.spark.internal;

import org.jspecify.annotations.NullMarked;
